exports.twice = (number) => number * 2;
