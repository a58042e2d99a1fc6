// Prints what adding code to a script could change.
const { Worker } = require('node:worker_threads');

function strict() {
  'use strict'
  return this
}
function clashing() {
  var twice = 1
  function twice() {}
  return twice
}
function labelled(rows) {
  let seen = ''
  outer: for (const row of rows)
    for (const cell of row)
      if (cell < 0) continue outer
      else if (cell > 9) break outer
      else seen += cell
  do seen += '!'; while (seen.length < 5)
  switch (seen.length) { case 5: case 6: seen += 'a'; default: seen += 'b' }
  return seen, `${seen ? seen && 'x' : 'y'}${seen}`
}
class Base { constructor(n) { if (n) return; this.none = true } }
class Derived extends Base { constructor() { const make = () => super(0); make() } }
const curried = a => b => ({ sum: a/b || (a ?? b) })
function* pairs() { yield
  yield* [1] }
const inWorker = (n) => { if (n > 1) return n * 2 }
function deep() { return deep() + 1 }
function line() { return /:(\d+):\d+/.exec(new Error().stack)[1] }

console.log(strict(), clashing(), labelled([[1, -1], [2, 10]]), new Derived(), curried(0)(1), [...pairs()], line());
console.log(String(curried), String(curried(1)), String(Derived), String(Function.prototype.toString));
console.log(Object.keys(globalThis).filter((name) => name.includes('mcp')));
try { deep(); } catch (error) { console.log(error.name); }
new Worker(`require('node:worker_threads').parentPort.postMessage((${inWorker})(2))`, { eval: true }).on('message', console.log);
