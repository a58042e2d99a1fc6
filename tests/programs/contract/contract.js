class Node {
  constructor(value) {
    this.value = value;
    this.next = this;
  }
}

function add(a, b) { // @head result
  var result = a + b;
  return result;
}

function rules() {
  let total = 0;
  for (let i = 0; i < 9; i++) {
    const flag = i === 5 ? [] : [NaN, "", 0n][i % 3];
    total = add(total, i); // @shared
  }
  if (total < 0) {
    console.log("negative"); // @dead
  }
  console.log(`total=${total}`);
}

function values(count) {
  const text = 'q"\n' + "é".repeat(5) + "x".repeat(19992);
  const numbers = Array.from({ length: 1000 }, (_, index) => 1000 + index);
  const table = new Map(Array.from({ length: 1000 }, (_, key) => [key, key + 5000]));
  const ring = new Node(7);
  const texts = [text];
  const result = count + numbers.length; // @values
  return result;
}

function spin(limit) {
  let ticks = 0;
  while (ticks < limit) {
    ticks += 1; // @tick
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  }
}

if (process.argv[2] === "rules") {
  rules();
} else {
  const limit = values(59000);
  spin(limit);
}
