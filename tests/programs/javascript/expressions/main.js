const shop = require('./shop.js');

function risky(count) {
  const state = { isOpen: true };
  try {
    const asked = count;
    shop.checkout(1, 0, asked); // @risky
  } catch {
    state.isOpen = false; // @caught
  }
  return state;
}

function main() {
  const order = { lines: [200] };
  let got = 0; // @start
  got = shop.checkout(order.lines[0], 10, 1); // @call
  console.log('got', got); // @print
  console.log(risky(-1), shop.seen());
  shop.checkout(1, 0, -2);
}

main();
