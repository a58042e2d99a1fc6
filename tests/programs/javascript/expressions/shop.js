let checkouts = 0;

class Cart {
  constructor(price) {
    this.price = price;
  }
  total(count) {
    if (count < 0) throw new RangeError('negative');
    return this.price * count; // @total
  }
}

function discount(price, percent) {
  const rate = Math.floor(percent / 100); // @rate
  return price * rate;
}

function firstOver(prices, limit) {
  for (const price of prices) {
    if (price > limit) return price;
  }
}

function checkout(price, percent, count) {
  checkouts += 1;
  const cart = new Cart(price);
  const sum = cart.total(count);
  return sum - discount(sum, percent) + 5;
}

function safely(count) {
  try {
    return checkout(1, 0, count);
  } catch {
    return 'refused';
  }
}

async function quote(price) {
  return discount(price, 200);
}

function countDown(n) {
  while (n > 1) n -= 1;
  return n;
}

function spin() {
  for (;;) Math.random();
}

const deep = (n) => deep(n + 1) + 1;

module.exports = { checkout, countDown, deep, firstOver, quote, safely, spin, seen: () => checkouts };
