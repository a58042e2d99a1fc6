const fs = require("node:fs");

class Point {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
}

function add(a, b) { // @head
  const result = a + b; // @add
  return result; // @return
}

function squares(passes) {
  let total = 0;
  let last = 0;
  for (let i = 0; i < passes; i++) {
    const square = i * i % 1000; // @square
    total = add(total, square); // @call
    last = total; // @after
  }
  console.log(`total=${last}`);
}

function values() {
  let count = 42;
  const ratio = 2.5;
  const name = "héllo";
  const numbers = [10, 20, 30];
  const point = new Point(31, 47);
  if (count < 0) { // @values
    console.log(ratio, name, numbers, point); // @dead
  }
  console.log(`count=${count}`);
}

function crash(code) {
  throw new Error(`bad code ${code}`); // @crash
}

function spin() {
  let ticks = 0;
  console.log(`pid=${process.pid}`);
  while (ticks < 60000) {
    ticks += 1; // @tick
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  }
}

function main(mode) {
  if (mode === "squares") {
    squares(Number(process.argv[3]));
  } else if (mode === "values") {
    values();
  } else if (mode === "crash") {
    crash(13);
  } else if (mode === "spin") {
    spin();
  } else if (mode === "greet") {
    const line = Buffer.alloc(64);
    console.log(`hello ${line.toString("utf8", 0, fs.readSync(0, line)).trim()}`);
  } else if (mode === "output") {
    process.stdout.write("one\nhéllo 世界\nno newline");
    process.stderr.write("two\n");
  } else {
    process.exit(7);
  }
}

main(process.argv[2]);
