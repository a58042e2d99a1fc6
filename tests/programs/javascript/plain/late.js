const loaded = "late";
module.exports = loaded; // @late
