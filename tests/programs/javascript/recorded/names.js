// Each function is called with 1 and then 2, and returns its own number plus that.
exports.exported = function (n) { return 100 + n; };
function Old() {}
Old.prototype.method = function (n) { return 200 + n; };
Old.prototype.aliased = function inner(n) { return 300 + n; };
const tools = { total(n) { return 400 + n; }, 'a-b': (n) => 500 + n };
class Cart {
  field = (n) => 600 + n;
  get size() { return 700 + this.n; }
  total(n) { return this.#hidden(n) - 100; }
  #hidden(n) { return 900 + n; }
  catch(n) { return 1000 + n; }
}
const total = (n) => 1100 + n;
const [unnamed] = [function (n) { return 1200 + n; }];
function looping(n) {
  while (n < 1300) n += 1300;
  return n;
}

for (const n of [1, 2]) {
  const cart = Object.assign(new Cart(), { n });
  const functions = [exports.exported, Old.prototype.method, Old.prototype.aliased, tools.total, tools['a-b'], cart.field];
  for (const each of [...functions, cart.catch, total, unnamed, looping]) each(n);
  cart.total(cart.size - 700);
}
