let balance = 100;

function discount(price, percent) {
  let cut = price * percent / 100; // cut
  if (percent > 50) { // branch
    cut = price;
  }
  const result = price - cut; // result
  return result;
}

function total(count) {
  let acc = 0;
  for (let i = 0; i < count; i++) {
    acc += i; // add
  }
  return acc;
}

function fact(n) {
  if (n <= 1) return 1;
  const rest = fact(n - 1);
  return n * rest;
}

function spend(amount) {
  if (amount === 3) {
    balance = balance - 30; // write
  }
  return amount;
}

function main() {
  const price = discount(200, Number(process.argv[2]));
  const acc = total(60);
  const product = fact(4);
  for (let amount = 0; amount < 5; amount++) {
    spend(amount); // spend
  }
  console.log(`${price} ${acc} ${product} ${balance}`);
}

main();
