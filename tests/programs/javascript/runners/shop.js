exports.discount = function discount(price, percent) {
  if (percent < 20) return (price * percent) / 100;
  return price * Math.floor(percent / 100); // @bug
};
