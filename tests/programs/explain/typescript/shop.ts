interface Priced {
  total(): number;
}

class Cart implements Priced {
  constructor(private price: number, private percent: number) {}

  total(): number {
    if (this.percent === 0) return this.price;
    return this.price - discount(this.price, this.percent);
  }
}

function rate(percent: number): number {
  return Math.min(percent, 90); // @rate
}

function discount(price: number, percent: number): number {
  if (percent < 20) {
    return Math.floor((price * rate(percent)) / 100);
  }
  return price * Math.floor(rate(percent) / 100); // @bug
}

function shipping(weight: number): number {
  if (weight < 0) {
    throw new RangeError('negative weight'); // @raise
  }
  return 5;
}

export const checkout = (price: number, percent: number, weight: number) =>
  new Cart(price, percent).total() + shipping(weight);
