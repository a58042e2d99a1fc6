// Applies breakpoints' rules inside the program. The conditions that `conditions.rs` writes call it, step by step.
'use strict';

const { callSites } = require('./callers.cjs');
const { newestCallOf, runningGenerator } = require('./calls.cjs');
const { nanoseconds, skipPass } = require('./clocks.cjs');
const { countPass } = require('./collector.cjs');
const { emit } = require('./notices.cjs');
const { failure, preview } = require('./previews.cjs');

/** @typedef {{key: number | null, count: number, failed: boolean}} Tally */

/**
 * The calls under way of functions that open with a loop, where V8 has no place that runs only once.
 * @type {Set<string>}
 */
const calls = new Set();
/**
 * The breakpoints that such a call has passed, by its generator or promise.
 * @type {WeakMap<object, number[]>}
 */
const started = new WeakMap();

/** @type {(call: object, id: number) => boolean} */
function isFirstPass(call, id) {
  const ids = started.get(call) ?? [];
  if (ids.includes(id)) return false;
  started.set(call, [...ids, id]);
  return true;
}

/**
 * Tells a call from the others under way by the places of its callers.
 * @param {number} id
 */
function callKey(id) {
  // Above the call itself are `enters` or `leaves`, and the condition, which V8 runs as an `eval`.
  const sites = callSites(callKey, Infinity).slice(1);
  const call = sites.findIndex((site) => !site.isEval());
  return `${id}:${sites.slice(call + 1).map((site) => site.getPosition())}`;
}

/** @type {Map<number, Tally>} */
const tallies = new Map();
/**
 * The tally of the breakpoint that is being judged, and what has been read for it.
 * @type {Tally}
 */
let tally = { key: null, count: 0, failed: false };
/** @type {({value: string} | {error: string})[]} */
let readings = [];
/** @type {bigint | undefined} */
let reachedAt;
/** Whether the condition that is running has found a breakpoint that stops. */
let stops = false;
/**
 * The breakpoints that have stopped the program since the adapter last asked.
 * @type {number[]}
 */
let stopped = [];
/**
 * Statements that run instead of those in a site's condition, by the site's number.
 * @type {Record<number, string>}
 */
const replacements = Object.create(null);
/**
 * The statements of the sites whose condition is only a call of `recordAll`.
 * @type {Map<number, string>}
 */
const fallbacks = new Map();

module.exports = Object.freeze({
  replacements,
  /** @type {(site: number, statements: string) => void} */
  replace(site, statements) {
    replacements[site] = statements;
  },
  /** @type {(site: number, statements: string) => void} */
  setFallback: (site, statements) => void fallbacks.set(site, statements),
  /** @type {(site: number) => string} */
  fallback: (site) => `const __mcp=__mcpDebugger.rules;${replacements[site] ?? fallbacks.get(site)};__mcp.verdict()`,

  /**
   * A whole pass of a breakpoint that only records. It throws to have the `fallback` run instead.
   * @type {(site: number, id: number, key: number | null, ...values: unknown[]) => boolean}
   */
  recordAll(site, id, key, ...values) {
    if (site in replacements) throw replacements;
    const rules = module.exports;
    rules.reach(id, key);
    values.forEach(rules.read);
    rules.count(null);
    rules.record();
    return rules.verdict();
  },

  /**
   * Whether an expression compiles wherever it is put. A private name, for one, does so only inside its class.
   * @param {string} text
   */
  compilesAnywhere(text) {
    try {
      // Text that closes one kind of bracket and opens it again does not get past the other.
      new Function(`(${text}\n)`);
      new Function(`[${text}\n]`);
      return !/\b(new\s*\.|arguments\b)/.test(text);
    } catch {
      return false;
    }
  },

  /**
   * Whether this pass of a function's opening loop is the first of its call.
   * @param {number} id
   */
  enters(id) {
    const call = callKey(id);
    if (calls.has(call)) return false;
    calls.add(call);
    return true;
  },
  /** @type {(id: number) => boolean} */
  entersGenerator: (id) => isFirstPass(runningGenerator() ?? {}, id),
  /** @type {(id: number) => boolean} */
  entersAsync(id) {
    // Above the call itself is the condition, which V8 runs as an `eval`.
    const promise = newestCallOf(callSites(module.exports.entersAsync, 4).find((site) => !site.isEval()));
    return promise !== undefined && isFirstPass(promise, id);
  },
  /** @param {number} id */
  leaves(id) {
    calls.delete(callKey(id));
  },

  /** @type {(id: number, key: number | null) => true} */
  reach(id, key) {
    const known = tallies.get(key ?? -id);
    tally = known ?? { key, count: 0, failed: false };
    readings = [];
    reachedAt ??= nanoseconds();
    if (known) return true;
    tallies.set(key ?? -id, tally);
    if (key !== null) emit('mcpFact', { key, fact: 'reached' });
    return true;
  },
  /** @param {unknown} thrown */
  conditionFailed(thrown) {
    if (!tally.failed && tally.key !== null) emit('mcpFact', { key: tally.key, fact: 'conditionError', error: failure(thrown) });
    tally.failed = true;
  },
  /** @param {{only?: number, from?: number, every?: number} | null} hitCondition */
  count(hitCondition) {
    tally.count += 1;
    const { count } = tally;
    const { only = count, from = count, every = 1 } = hitCondition ?? {};
    return count === only && count >= from && count % every === 0;
  },
  /** @param {unknown} value */
  read: (value) => readings.push({ value: preview(value) }),
  /** @param {unknown} thrown */
  readFailed: (thrown) => readings.push({ error: failure(thrown) }),
  record() {
    emit('mcpRecord', { key: tally.key, values: readings });
  },
  /** @param {number} id */
  stop(id) {
    stops = true;
    stopped.push(id);
  },
  verdict() {
    countPass();
    skipPass(reachedAt ?? nanoseconds(), tally);
    reachedAt = undefined;
    const verdict = stops;
    stops = false;
    return verdict;
  },
  takeStopped() {
    const ids = stopped;
    stopped = [];
    return ids;
  },
});
