exports.total = function total(prices, discount) {
  const sum = prices.reduce((a, b) => a + b, 0);
  if (discount > sum) {
    throw new RangeError("discount too large"); // @range
  }
  return sum - discount / 2; // @total
};
