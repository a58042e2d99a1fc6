const tick = () => new Promise((resolve) => setImmediate(resolve));

function mutate(list, { key = 'k' } = {}, ...rest) {
  list.push(key, ...rest);
}
function find(list) {
  for (const item of list) if (item > 1) return item * 10;
}
function overridden() {
  try {
    return 1;
  } finally {
    return 2;
  }
}
function broken(value) {
  return value.missing.field;
}
function* squares(count) {
  for (let n = 1; n <= count; n++) yield leaf(n * n);
  return 'end';
}
function leaf(n) {
  return n;
}
async function slow(n) {
  await tick();
  return leaf(n);
}
async function handsOn(n) {
  return slow(n);
}
async function rejects() {
  await tick();
  throw new RangeError('late');
}
async function recovers() {
  try {
    await rejects();
  } catch {
    return leaf('caught');
  }
}
async function thenable() {
  return { then: (resolve) => resolve('adopted') };
}
function promised() {
  return tick().then(() => 'kept');
}
async function sums(source) {
  let sum = 0;
  for await (const n of source) sum += leaf(n);
  return sum;
}

mutate([1], {}, 2);
find([1, 2, 3]);
overridden();
try {
  broken({});
} catch {}
[...squares(2)];
await Promise.all([handsOn('a'), recovers()]);
await thenable();
await promised();
await sums([7]);
