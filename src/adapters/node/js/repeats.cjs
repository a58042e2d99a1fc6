// Tells a new pass of a breakpoint from V8's second look at it, which follows when its very first operation throws.
//
// Nothing runs in between, so that look finds the same variables. A pass that does too pauses, and the adapter sees which
// of the two it is.
'use strict';

const { isProxy } = require('node:util/types');
const { isObject } = require('./values.cjs');

const { is, isExtensible } = Object;

/** From Node 23 on, V8 hides the exception of a statement whose conditions were false without running them again. */
const runsAgainAtThrow = Number.parseInt(process.versions.node, 10) < 23;
/** An operation that has worked this often in a row with the same variables is trusted to go on doing so. */
const ENOUGH_PASSES = 20;

/**
 * What stands for each object, so that none is kept alive. Freezing one makes it another.
 * @type {WeakMap<object, {extensible: symbol, closed: symbol}>}
 */
const tokens = new WeakMap();
/** @type {unknown[]} */
let last = [];
let repeats = 0;
/** How many of the repeats the adapter has found to be passes. */
let passes = 0;

/** @param {any} value */
function tokenOf(value) {
  if (!isObject(value)) return value;
  const pair = tokens.get(value) ?? { extensible: Symbol(), closed: Symbol() };
  tokens.set(value, pair);
  return isProxy(value) || isExtensible(value) ? pair.extensible : pair.closed;
}

module.exports = Object.freeze({
  runsAgainAtThrow,

  /** @type {(site: number, ...variables: unknown[]) => boolean} */
  isPass(...siteAndVariables) {
    if (!runsAgainAtThrow) return true;
    const now = siteAndVariables.map(tokenOf);
    if (now.some((token, at) => !is(token, last[at]))) {
      [last, repeats, passes] = [now, 0, 0];
      return true;
    }
    if (passes === repeats && passes >= ENOUGH_PASSES) return true;
    repeats += 1;
    return false;
  },

  /** The pause was a pass. */
  notePass() {
    passes = Math.min(passes + 1, repeats);
  },
});
