class Cart {
  constructor(price, percent) {
    this.price = price;
    this.percent = percent;
  }

  total() {
    if (this.percent === 0) return this.price;
    return this.price - discount(this.price, this.percent);
  }
}

function rate(percent) {
  return Math.min(percent, 90); // @rate
}

function discount(price, percent) {
  if (percent < 20) {
    return Math.floor((price * rate(percent)) / 100);
  }
  return price * Math.floor(rate(percent) / 100); // @bug
}

function shipping(weight) {
  if (weight < 0) {
    throw new RangeError('negative weight'); // @raise
  }
  return 5;
}

exports.checkout = (price, percent, weight) => new Cart(price, percent).total() + shipping(weight);
