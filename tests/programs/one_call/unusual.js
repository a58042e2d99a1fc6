function* squares(count) {
  for (let i = 0; i < count; i++) {
    const square = i * i;
    yield square;
  }
}

async function fetch(name) {
  const first = name.toUpperCase();
  await new Promise((done) => setTimeout(done, 10));
  const second = first + "!";
  return second;
}

function parse(text) {
  const digits = text.trim();
  return BigInt(digits);
}

function tolerant(text) {
  let number;
  try {
    number = parse(text);
  } catch {
    number = -1;
  }
  return number;
}

async function main() {
  console.log([...squares(3)], await Promise.all([fetch("a"), fetch("b")]), tolerant(" x "));
}

main();
