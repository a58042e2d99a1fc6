// Reads a traced call's locals from its breakpoints' conditions, where `trace/shortcuts.rs` has found that to be enough.
'use strict';

const { callSites } = require('./callers.cjs');
const { nanoseconds, skipPass } = require('./clocks.cjs');
const { countPass } = require('./collector.cjs');
const { emit } = require('./notices.cjs');
const variables = require('./variables.cjs');

/** Values that are slow to read are left to the server, which lowers their budget as time passes. */
const QUICK_MS = 2;
const MOST_OVERRUN_MS = 200;

/** @typedef {Parameters<typeof variables.scope>[0]} Listing */
/** @typedef {Parameters<typeof variables.keep>[0]} Keeping */

/** @type {Map<number, {listing: Listing, keeping: Keeping}>} */
const places = new Map();
/** How deep the stack is in a condition of the traced call. */
let depth = 0;
/** How many more passes may go by without a pause. */
let room = 0;
let budget = 0;
/**
 * A place that comes twice in a row may be V8's second look at a statement that has thrown.
 * @type {number | null}
 */
let lastPlace = null;
let overrunMs = 0;

module.exports = Object.freeze({
  /**
   * The names that a condition has to read from each scope, or null if one hides another.
   * @type {(place: number, listing: Listing, keeping: Keeping, ...scopes: object[]) => string[][] | null}
   */
  learn(place, listing, keeping, ...scopes) {
    places.set(place, { listing, keeping });
    const names = scopes.map((scope, at) => {
      const isOfFile = at >= scopes.length - listing.fileScopes;
      return Object.getOwnPropertyNames(scope).filter((name) => !isOfFile || listing.mentioned.includes(name));
    });
    return new Set(names.flat()).size === names.flat().length ? names : null;
  },

  /**
   * For an evaluation in the traced call's frame.
   * @type {(passes: number, contentBudget: number, place: number | null) => void}
   */
  open(passes, contentBudget, place) {
    depth = callSites(module.exports.open, Infinity).length;
    [room, budget, lastPlace] = [passes, contentBudget, place];
  },
  close() {
    room = 0;
  },

  /**
   * True if the program has to pause.
   * @type {(place: number, scopes: object[], self: unknown, read?: (name: string) => unknown) => boolean}
   */
  pass(place, scopes, self, read) {
    const known = places.get(place);
    if (!known || room <= 0 || overrunMs > MOST_OVERRUN_MS || place === lastPlace) return true;
    if (callSites(module.exports.pass, depth + 1).length !== depth) return true;
    [room, lastPlace] = [room - 1, place];
    const began = nanoseconds();
    const locals = variables.scope({ ...known.listing, budget }, undefined, ...scopes, self);
    overrunMs += Math.max(Number(nanoseconds() - began) / 1e6 - QUICK_MS, 0);
    emit('passed', { place, locals });
    variables.keep(known.keeping, undefined, self, read, ...scopes);
    variables.forget();
    countPass();
    skipPass(began, known);
    return false;
  },
});
