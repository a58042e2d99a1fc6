exports.unused = function () {
  return 1; // @unused
};
