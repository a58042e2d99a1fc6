function values() {
  const o = { inner: { depth: 2 }, list: [1, 2] };
  const big = Array.from({ length: 100_000 }, (_, i) => i * 2);
  const wide = Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`key${1000 + i}`, i]));
  const s = "x".repeat(100_000) + "end";
  return [o, big, wide, s]; // @values
}

values();
