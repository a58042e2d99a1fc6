// Records the places and the calls that rewritten scripts report, and sends them as docs/observing.md says.
'use strict';

const types = require('node:util/types');
const { nanoseconds, skipSince } = require('./clocks.cjs');
const { post } = require('./notices.cjs');
const { describeThrown, failure, preview } = require('./previews.cjs');
const { hiddenFields, inherited, isObject } = require('./values.cjs');

const BATCH = 200;
const PREVIEW_CHARS = 200;
const MESSAGE_CHARS = 1000;
const MAX_YIELDS = 8;
const SPARE_FRAMES = 2000;
/** From this depth on, the stack is checked at each call. */
const DEEP = 200;
/** How long the other functions' values may take to read, when some functions are wanted. */
const UNWANTED_BUDGET_MS = 1000;

/**
 * The comment keeps Node from printing this line above an uncaught error.
 * @param {unknown} thrown
 */
function rethrow(thrown) {
  throw thrown; // node-do-not-add-exception-line
}

/**
 * A function. `room` is how many more calls it may send once the others have used up theirs.
 * @typedef {import('./rewrite.cjs').Signature & {id: number, count: number, unsent: boolean, room: number, isIgnored: boolean}} Tracked
 */
/**
 * A rewritten script, with a byte for each place: whether it need not be reported again.
 * @typedef {Uint8Array & {firstPlace: number, firstFunction: number, functions: Tracked[], owners: number[], marks: Set<number>}} Unit
 */

/** @type {Unit[]} */
const units = [];
let placeCount = 0;
let functionCount = 0;

const state = {
  covers: false,
  /** @type {{limit: number, wanted: object[]} | undefined} */
  calls: undefined,
  budgetMs: 0,
  /** No test runner says when to send, and the thread may be killed at any time. */
  isEager: true,
};

/**
 * The places that have run since they were last forgotten.
 * @type {[Unit, number][]}
 */
let hits = [];
/** @type {Record<string, unknown>[]} */
let entries = [];
/** @type {Set<Tracked>} */
const uncounted = new Set();
/** @type {Call | undefined} */
let current;
/**
 * Under `mcpRecordCall`, the one call that is recorded, or `null` until it starts.
 * @type {Call | null | undefined}
 */
let root;
let lastId = 0;
let spentMs = 0;
let isReading = false;
/**
 * The calls that have returned a pending promise, and those of the promises that may have settled.
 * @type {Map<object, Call[]>}
 */
const waiting = new Map();
/** @type {object[]} */
let settled = [];
/** @type {object | undefined} */
let newestPromise;
/** @type {Function | undefined} */
let stopHooks;

/**
 * Reads values. Whatever code of the user's that runs is not recorded.
 * @template T
 * @param {() => T} read
 */
function timed(read) {
  const began = nanoseconds();
  isReading = true;
  try {
    return read();
  } finally {
    isReading = false;
    spentMs += skipSince(began);
  }
}

/** @param {unknown} value */
function show(value) {
  try {
    return preview(value, 0, PREVIEW_CHARS);
  } catch (thrown) {
    return `<cannot be read: ${failure(thrown)}>`;
  }
}

/** @param {unknown} thrown */
function raised(thrown) {
  const { type, message } = describeThrown(thrown);
  return { raised: { type, message: message.slice(0, MESSAGE_CHARS) } };
}

/**
 * What a call that is not recorded reports to.
 * @type {Record<string, (value: unknown) => unknown>}
 */
const UNRECORDED = {
  returns: (value) => value,
  suspends: (value) => value,
  yields: (value) => value,
  resumes: (value) => value,
  raises: rethrow,
  ends() {},
  isLost() {},
};

class Call {
  /** @type {Call | undefined} */
  outer;
  depth = 0;
  isRunning = false;
  hasThrown = false;
  isMarked = false;
  /** @type {unknown} */
  result;
  /** @type {string[]} */
  yielded = [];
  /** At an async function's first line, this is its own. */
  promise = newestPromise;

  /** @param {Tracked} tracked */
  constructor(tracked) {
    this.tracked = tracked;
    this.depth = (current?.depth ?? 0) + 1;
    lastId += 1;
    this.id = lastId;
  }

  /** @type {<T>(value: T) => T} */
  returns(value) {
    this.result = value;
    return value;
  }

  /** @param {unknown} thrown */
  raises(thrown) {
    this.hasThrown = true;
    this.result = thrown;
    rethrow(thrown);
  }

  /** @type {<T>(value?: T) => T | undefined} */
  suspends(value) {
    if (this.isRunning) current = this.outer;
    this.isRunning = false;
    return value;
  }

  /** @type {<T>(value: T) => T | undefined} */
  yields(value) {
    if (state.calls && this.yielded.length < MAX_YIELDS) {
      this.yielded.push(timed(() => show(value)));
      this.report({});
    }
    return this.suspends(value);
  }

  /** @type {<T>(value?: T) => T | undefined} */
  resumes(value) {
    if (settled.length > 0) readSettled();
    if (!this.isRunning) [this.outer, current] = [current, this];
    this.isRunning = true;
    return value;
  }

  ends() {
    this.suspends();
    if (!state.calls) return;
    const { result } = this;
    timed(() => {
      if (this.hasThrown) this.finish(raised(result));
      else if (types.isPromise(result)) this.awaits(result);
      else if (this.tracked.isAsync && this.promise && isObject(result) && typeof inherited(result, 'then') === 'function') this.awaits(this.promise);
      else this.finish({ returned: result === undefined && !this.tracked.hasResult ? '' : show(result) });
    });
  }

  /** The function's body could not be wrapped, so its end will not be seen. */
  isLost() {
    this.suspends();
    this.finish({ returned: '<optimized out>' });
  }

  /** @param {object} promise */
  awaits(promise) {
    const [status, value] = hiddenFields(promise).map(([, field]) => field);
    if (status === 'pending') waiting.set(promise, [...(waiting.get(promise) ?? []), this]);
    else if (this.tracked.isAsync) this.finish(status === 'rejected' ? raised(value) : { returned: show(value) });
    else this.finish({ returned: `Promise {<${status}> ${show(value)}}` });
  }

  /** @param {object} end */
  finish(end) {
    this.report(end);
    if (this === root) stopCalls(true);
  }

  /** @param {object} news */
  report(news) {
    const entry = { id: this.id, ...news, yielded: this.yielded.length > 0 ? this.yielded : undefined, marked: this.isMarked || undefined };
    const last = entries.at(-1);
    if (last?.id === this.id) Object.assign(last, entry);
    else entries.push(entry);
    if (entries.length >= BATCH || (state.isEager && !current)) sendCalls();
  }
}

/** A promise's hook comes just before it changes, so it is read at the next call. */
function readSettled() {
  const promises = settled;
  settled = [];
  timed(() => {
    for (const promise of promises) {
      const calls = waiting.get(promise) ?? [];
      waiting.delete(promise);
      for (const call of calls) call.awaits(promise);
    }
  });
}

/** @param {Tracked} tracked */
function hasRoom(tracked) {
  const { limit = 0, wanted = [] } = state.calls ?? {};
  if (tracked.unsent || spentMs > state.budgetMs || ((current?.depth ?? 0) >= DEEP && !hasStack())) return false;
  if (wanted.length === 0) return lastId < limit;
  if (lastId < limit / 2 && spentMs < Math.min(UNWANTED_BUDGET_MS, state.budgetMs / 2)) return true;
  tracked.room -= 1;
  return tracked.room >= 0;
}

/**
 * The core hears at once that calls are missing, and gets their true number later.
 * @param {Tracked} tracked
 */
function noteUnsent(tracked) {
  tracked.unsent = true;
  uncounted.add(tracked);
  sendCalls();
  if (entries.length === 0 && hasStack()) post('mcpCalls', { counts: [[tracked.id, tracked.count]] });
}

/**
 * @this {Unit}
 * @param {number} index
 * @param {unknown[]} values
 */
function enter(index, ...values) {
  const tracked = this.functions[index];
  if (!state.calls || isReading || tracked.isIgnored || (root && !current)) return UNRECORDED;
  if (settled.length > 0) readSettled();
  if (!state.calls || !hasRoom(tracked)) {
    tracked.count += 1;
    if (!tracked.unsent) noteUnsent(tracked);
    return UNRECORDED;
  }
  const args = timed(() => values.map((value, at) => [tracked.args[at], show(value)]));
  const call = new Call(tracked);
  entries.push({ id: call.id, parent: current?.id, function: tracked.id, args });
  tracked.count += 1;
  if (root === null) root = call;
  call.resumes();
  if (entries.length >= BATCH) sendCalls();
  return call;
}

/**
 * @this {Unit}
 * @param {number} place
 */
function hit(place) {
  if (!this.marks.has(place)) {
    this[place] = 1;
    if (state.covers && state.isEager && hasStack()) post('mcpRan', { places: [this.firstPlace + place] });
    else if (state.covers) hits.push([this, place]);
    return;
  }
  const tracked = this.functions[this.owners[place]];
  // A call that is not recorded must not mark the one that made it.
  if (current?.tracked === tracked && !tracked.unsent) current.isMarked = true;
}

/**
 * Near the end of the stack, reading and sending would overflow it halfway.
 * @type {(frames?: number) => boolean}
 */
function hasStack(frames = SPARE_FRAMES) {
  try {
    return frames === 0 || hasStack(frames - 1);
  } catch {
    return false;
  }
}

/** @param {boolean} [done] */
function sendCalls(done) {
  if (!done && (entries.length === 0 || !hasStack())) return;
  post('mcpCalls', { calls: entries, done });
  entries = [];
}

function flushCalls() {
  if (!isReading && settled.length > 0) readSettled();
  sendCalls();
  if (uncounted.size > 0) post('mcpCalls', { counts: Array.from(uncounted, ({ id, count }) => [id, count]) });
}

/** @param {boolean} [done] */
function stopCalls(done) {
  if (!state.calls) return;
  state.calls = undefined;
  flushCalls();
  for (const call of [...waiting.values()].flat()) if (!call.tracked.isAsync) call.report({ returned: 'Promise {<pending>}' });
  sendCalls(done);
  waiting.clear();
  uncounted.clear();
  stopHooks?.();
}

module.exports = {
  state,
  flushCalls,
  stopCalls,

  /** @type {(rewritten: import('./rewrite.cjs').Rewritten) => Unit} */
  addUnit({ signatures, owners, outline }) {
    const functions = signatures.map((signature, at) => ({ ...signature, id: functionCount + at, count: 0, unsent: false, room: 0, isIgnored: true }));
    const unit = Object.assign(new Uint8Array(owners.length), { firstPlace: placeCount, firstFunction: functionCount, functions, owners, marks: new Set(), enter, hit });
    placeCount += owners.length;
    functionCount += outline.functions.length;
    units.push(unit);
    return unit;
  },

  /**
   * The adapter's word on a unit, by indexes into it.
   * @type {(number: number, choice: {recorded: number[], wanted: number[], marks: number[], room: number}) => void}
   */
  choose(number, { recorded, wanted, marks, room }) {
    const unit = units[number];
    const isRecorded = new Set(recorded);
    unit.functions.forEach((tracked, at) => (tracked.isIgnored = !isRecorded.has(at)));
    for (const at of wanted) unit.functions[at].room = room;
    unit.marks = new Set(marks);
  },

  /** @type {(calls: typeof state.calls, budgetMs: number, isOneCall?: boolean) => void} */
  startCalls(calls, budgetMs, isOneCall) {
    state.calls = calls;
    state.budgetMs = budgetMs;
    root = isOneCall ? null : undefined;
    stopHooks = require('node:v8').promiseHooks.createHook({
      init(promise, parent) {
        if (!parent) newestPromise = promise;
      },
      settled(promise) {
        if (waiting.has(promise)) settled.push(promise);
      },
    });
  },

  /** Has every place reported again. */
  rearm: () => units.forEach((unit) => unit.fill(0)),

  /** The ids of the places that have run. */
  places: () => hits.map(([unit, place]) => unit.firstPlace + place),

  forgetPlaces() {
    for (const [unit, place] of hits) unit[place] = 0;
    hits = [];
  },
};
