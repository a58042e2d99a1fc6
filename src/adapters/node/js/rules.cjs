// Applies breakpoints' rules inside the program. The conditions that `sites.rs` writes call it, step by step.
'use strict';

const { failure, preview } = require('./values.cjs');

const RECORDED_STRING_CHARS = 1024;
const SWEEP_EVERY = 250;
const { stringify } = JSON;

/** @type {(name: string) => ((text: string) => void) | undefined} */
function takeGlobal(name) {
  const found = Reflect.get(globalThis, name);
  Reflect.deleteProperty(globalThis, name);
  return found;
}

/** Sends a notice in order with the inspector's own events. */
const notify = takeGlobal('__mcpDebuggerNotify') ?? (() => {});
const write = takeGlobal('__mcpDebuggerWrite');

/** @type {(event: string, body: object) => void} */
function emit(event, body) {
  const payload = stringify({ event, body });
  if (write) write(stringify({ method: 'Runtime.bindingCalled', params: { payload } }));
  else notify(payload);
}

let unswept = 0;
/** @type {(() => void) | undefined} */
let collect;

/**
 * Each run of a condition leaves an entry in a weak table of V8's, all under one hash, so every pass is slower than
 * the last until a full collection. The larger the heap, the more that costs and the longer it is put off.
 */
function sweep() {
  if ((unswept += 1) % SWEEP_EVERY !== 0) return;
  try {
    const v8 = require('node:v8');
    if (unswept ** 2 < v8.getHeapStatistics().used_heap_size / 10) return;
    unswept = 0;
    const fetch = () => require('node:vm').runInNewContext('globalThis.gc');
    if (!(collect ??= fetch())) {
      v8.setFlagsFromString('--expose-gc');
      collect = fetch();
      v8.setFlagsFromString('--no-expose-gc');
    }
    collect?.();
  } catch {
    // Only speed is lost.
  }
}

/**
 * The calls under way of functions that open with a loop, where V8 has no place that runs only once.
 * @type {Set<string>}
 */
const calls = new Set();

/**
 * Tells a call from the others under way by the places of its callers.
 * @param {number} id
 */
function callKey(id) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = Infinity;
    // The first four frames are this function, its caller, the breakpoint's condition and the call itself.
    Error.prepareStackTrace = (_, sites) => sites.slice(4).map((site) => site.getPosition());
    return `${id}:${new Error().stack}`;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** @type {Map<number, {key: number | null, count: number, failed: boolean}>} */
const tallies = new Map();
/** The tally of the breakpoint that is being judged, and what has been read for it. */
let tally = { key: /** @type {number | null} */ (null), count: 0, failed: false };
/** @type {({value: string} | {error: string})[]} */
let readings = [];
/** @type {number[]} The breakpoints that stop the program on this pass, and those that did on the last. */
let stopping = [];
/** @type {number[]} */
let stoppers = [];

module.exports = Object.freeze({
  notify,

  /**
   * The expressions that compile wherever they are put. A private name, for one, does so only inside its class.
   * @param {string[]} expressions
   */
  compileAnywhere: (expressions) =>
    expressions.filter((text) => {
      try {
        // Text that closes one kind of bracket and opens it again does not get past the other.
        new Function(`(${text}\n)`);
        new Function(`[${text}\n]`);
        return !/\b(new\s*\.|arguments\b)/.test(text);
      } catch {
        return false;
      }
    }),

  /**
   * Whether this pass of a function's opening loop is the first of its call.
   * @param {number} id
   */
  enters(id) {
    const call = callKey(id);
    return !calls.has(call) && calls.add(call);
  },
  /** @param {number} id */
  leaves: (id) => void calls.delete(callKey(id)),

  /** @type {(id: number, key: number | null) => true} */
  reach(id, key) {
    const known = tallies.get(key ?? -id);
    tally = known ?? { key, count: 0, failed: false };
    readings = [];
    if (known) return true;
    tallies.set(key ?? -id, tally);
    if (key !== null) emit('mcpFact', { key, fact: 'reached' });
    return true;
  },
  /** @param {unknown} thrown */
  misjudge(thrown) {
    if (!tally.failed && tally.key !== null) emit('mcpFact', { key: tally.key, fact: 'conditionError', error: failure(thrown) });
    tally.failed = true;
  },
  /** @param {{only?: number, from?: number, every?: number} | null} hitCondition */
  count(hitCondition) {
    const count = (tally.count += 1);
    const { only = count, from = count, every = 1 } = hitCondition ?? {};
    return count === only && count >= from && count % every === 0;
  },
  /** @param {unknown} value */
  read: (value) => readings.push({ value: preview(value, 0, RECORDED_STRING_CHARS) }),
  /** @param {unknown} thrown */
  misread: (thrown) => readings.push({ error: failure(thrown) }),
  record: () => emit('mcpRecord', { key: tally.key, values: readings }),
  /** @param {number} id */
  stop: (id) => stopping.push(id),
  verdict() {
    sweep();
    stoppers = stopping;
    stopping = [];
    return stoppers.length > 0;
  },
  stoppers: () => stoppers,
});
