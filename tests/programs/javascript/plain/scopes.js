const limit = 100;
const unmentioned = "never read";
let reads = 0;

class Account {
  #balance = 250;
  owner = "Ada";
  show() {
    return this.#balance; // @method
  }
}

function previews() {
  const object = { a: 1, nested: { b: [true, null] }, "two words": "it's" };
  const map = new Map([["k", { v: 1 }]]);
  const set = new Set([1, "two"]);
  const error = new RangeError("too far");
  const promises = [Promise.resolve(7), new Promise(() => {})];
  const lazy = { get costly() { return ++reads; } };
  const proxy = new Proxy({ x: 1 }, { get: () => ++reads, ownKeys: () => [`${++reads}`] });
  const account = new Account();
  const odd = [-0, 10n, NaN, Symbol("s"), new Date(0), Buffer.from([1, 2]), "\ud800"];
  const match = /(?<last>b)/.exec("ab");
  const module = Object.assign(new Map(), { max: 3 });
  const __keys = map.keys();
  const loop = { name: "loop" };
  loop.self = loop;
  account.show(); // @previews
  return [object, map, set, error, promises, lazy, proxy, odd, loop];
}

function makeScaler(factor) {
  return (items) => {
    for (const item of items) {
      try {
        throw new Error("planted");
      } catch (caught) {
        const factor2 = factor * 2;
        console.log(item * factor2 < limit, caught.message); // @catch
      }
    }
  };
}

function big() {
  const text = "ab".repeat(5_000_000) + "END";
  const many = Array.from({ length: 1_000_000 }, (_, index) => index * 2);
  return text.length + many.length; // @big
}

function deep(level) {
  return level === 900
    ? big() // @deep
    : deep(level + 1);
}

makeScaler(3)([5]);
previews();
deep(0);
console.log(`reads=${reads}`, unmentioned.length);
