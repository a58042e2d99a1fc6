// The ways in which a call can go. Tests name its lines by number.
let count = 0;
function bump(n) { count += n; return count; }
function find(xs) {
  for (const x of xs) {
    if (x > 1) return (xs = x) * 10; // @found
  }
}
function cleans() {
  let c = 0; // @cleans
  try {
    return ++c; // @tries
  } finally {
    c = 5; // @finally
  }
}
function delegates(xs) {
  for (const x of xs) return bump(x);
}
function pops(xs) {
  for (const x of xs) return xs.pop();
}
function blocks(xs) {
  let y = 1;
  for (const x of xs) {
    let y = x * x; // @declares
    y++;
  }
  return y;
}
function tolerates() {
  try { JSON.parse('{'); } catch {}
}
function fails(xs) {
  tolerates();
  for (const x of xs) {
    throw new RangeError(`bad ${x}`); // @throws
  }
}
function catches() {
  let r = 0;
  try {
    fails([1]);
  } catch {
    r = 1; // @caught
  }
  return r;
}
function deep() {
  const xs = Array.from({ length: 500 }, (_, i) => i);
  const o = { a: { b: { c: { d: 1 } } }, m: new Map([['k', [[0]]]]), s: 'x'.repeat(999) };
  xs[400] = -1;
  o.a.b.c.d = 2;
  o.m.get('k')[0][0] = 3;
  o.s = `${o.s.slice(1)}y`;
}
function* counts(i) {
  try {
    yield* [7];
    while (true) yield i++;
  } finally {
    i = -1;
  }
}
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
async function rejects(n) {
  await sleep(n);
  throw new TypeError(`no ${n}`);
}
async function task(n) {
  await sleep(10 - n);
  try {
    await rejects(n);
  } catch {
    n += 100;
  }
  for (const x of [n]) return await Promise.resolve(x);
}
async function* streams() {
  yield 1;
  await sleep(1);
  return 2;
}
async function main() {
  const found = find([1, 2, 3]);
  cleans(); // @after
  [[3], [4]].map(delegates);
  pops([1, 2]);
  blocks([2, 3]);
  catches();
  deep();
  const other = counts(50);
  for (const n of counts(0)) if (other.next() && n === 1) break;
  await Promise.all([task(1), task(2), task(3)]);
  for await (const n of streams()) count += n + found;
}
main();
