function lines() {
  for (let number = 0; number < 200000; number++) console.log(`line ${number}`);
}

function deep(depth = 900) {
  if (depth === 0) {
    const bottom = "reached";
    return bottom; // @bottom
  }
  return deep(depth - 1);
}

function values() {
  const numbers = Array.from({ length: 1000000 }, (_, number) => number);
  const text = numbers.map((number) => `${String(number).padStart(9, "0")},`).join("");
  const small = 7;
  return [text, numbers, small, forever]; // @values
}

function forever() {
  for (;;);
}

({ lines, deep, values })[process.argv[2]]();
