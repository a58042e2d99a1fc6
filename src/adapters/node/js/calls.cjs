// Tells when a traced async function or generator runs, what it yields and how it ends, none of which V8's debugger
// shows. Promise hooks see the awaits and the result of an async call. A generator is seen through its `next`, `throw`
// and `return`, which are wrapped once a function breakpoint has been set on one.
'use strict';

const { callSites } = require('./callers.cjs');
const { describeThrown } = require('./previews.cjs');
const { hiddenFields, own } = require('./values.cjs');
const { forgetKept, outcome } = require('./variables.cjs');

const { Proxy, Reflect, queueMicrotask } = globalThis;

/**
 * @typedef {object} Call
 * @property {'running' | 'suspended' | 'closing'} phase
 * @property {number} depth how many frames the stack has up to its own, while it runs
 * @property {object} [generator]
 * @property {object[]} promises those that it has yet to settle: its own, or one for each `next` of an async generator
 * @property {boolean} [expectsPromise] a `next` is about to make one
 * @property {{continuation: object, awaited: object}} [waiting]
 * @property {{kind: 'awaited' | 'settled' | 'given' | 'raised', value?: any}[]} news
 */

/**
 * By the level of the trace. Plain calls leave holes.
 * @type {Call[]}
 */
const calls = [];
/**
 * At an async function's first line, this is its own.
 * @type {object | undefined}
 */
let newestPromise;
/** @type {object | undefined} */
let runningGenerator;
/**
 * That promise with the function that was running, where a breakpoint needs it.
 * @type {{promise: object, maker: string} | undefined}
 */
let newestCall;
let watchesStarts = false;
/** @type {Function | undefined} */
let stopHooks;
/** @type {Map<object, Record<string, Function>>} */
const originals = new Map();

function pause() {
  // eslint-disable-next-line no-debugger
  if (calls.length > 0) debugger;
}

/** @type {(site: NodeJS.CallSite) => boolean} */
const isFrame = (site) => site.getLineNumber() !== null && !site.isAsync();

/** @type {(site?: NodeJS.CallSite) => string} */
const functionOf = (site) => `${site?.getFileName()}:${site?.getEnclosingLineNumber()}:${site?.getEnclosingColumnNumber()}`;

/**
 * The stack below `above` and any hooks. Native functions are on it, though the debugger does not count them.
 * @type {(above: Function, limit?: number) => NodeJS.CallSite[]}
 */
function sitesBelow(above, limit = Infinity) {
  try {
    return callSites(above, limit).filter((site) => site.getFileName() !== 'node:internal/promise_hooks');
  } catch {
    return [];
  }
}

/** @type {(call: Call, depth: number) => void} */
function resume(call, depth) {
  call.phase = 'running';
  call.depth = depth;
  call.waiting = undefined;
  pause();
}

/**
 * An `await` makes a promise for its continuation, whose parent is the awaited one. Before that, it may wrap its value
 * in a promise whose parent is the call's own.
 * @type {(promise: object, parent?: object) => void}
 */
function init(promise, parent) {
  if (!parent) newestPromise = promise;
  if (!parent && watchesStarts) newestCall = { promise, maker: functionOf(sitesBelow(init, 3)[0]) };
  calls.forEach((call) => {
    if (call.expectsPromise) {
      call.expectsPromise = false;
      call.promises.push(promise);
    } else if (parent && call.phase === 'running' && call.promises.length > 0 && parent !== call.promises[0]) {
      const sites = sitesBelow(init);
      if (sites.filter(isFrame).length !== call.depth || !isFrame(sites[0])) return;
      call.phase = 'suspended';
      call.waiting = { continuation: promise, awaited: parent };
    }
  });
}

/** @param {object} promise */
function before(promise) {
  const call = calls.find((call) => call?.waiting?.continuation === promise);
  if (!call) return;
  call.news.push({ kind: 'awaited', value: call.waiting?.awaited });
  resume(call, sitesBelow(before).filter(isFrame).length + 1);
}

/**
 * It comes just before the promise changes, and comes again if that has been resolved with another.
 * @param {object} promise
 */
function settled(promise) {
  const call = calls.find((call) => call?.promises[0] === promise);
  if (!call) return;
  call.news.push({ kind: 'settled', value: promise });
  if (!call.generator) call.phase = 'closing';
  else if (call.promises.shift() && call.promises.length === 0) call.phase = 'suspended';
  queueMicrotask(pause);
}

/** @type {(method: Function, generator: object, values: unknown[], isAsync: boolean) => unknown} */
function drive(method, generator, values, isAsync) {
  const callOf = () => calls.find((call) => call?.generator === generator);
  let call = callOf();
  if (call) call.expectsPromise = isAsync;
  if (call?.phase === 'suspended' && call.promises.length === 0) resume(call, sitesBelow(drive).filter(isFrame).length + 2);
  const outer = runningGenerator;
  runningGenerator = generator;
  /** @type {Call['news'][0]} */
  let news = { kind: 'raised' };
  try {
    news = { kind: 'given', value: Reflect.apply(method, generator, values) };
    return news.value;
  } finally {
    runningGenerator = outer;
    // The call may have begun to be followed meanwhile.
    call = callOf();
    if (call && !isAsync) {
      call.phase = 'suspended';
      call.news.push(news);
      pause();
    }
  }
}

/** @type {(call: Call, news: Call['news'][0], budget: number) => {kind: string}[]} */
function eventsOf(call, { kind, value }, budget) {
  if (kind === 'raised') return [{ kind }];
  if (kind !== 'given') {
    const [state, result] = hiddenFields(value).map(([, field]) => field);
    const failure = { kind: kind === 'awaited' ? 'thrown' : 'raised', exception: describeThrown(result) };
    if (state === 'rejected') return [failure];
    if (state === 'pending' || kind === 'awaited') return [];
    value = result;
  }
  const isEnd = !call.generator || own(value, 'done') === true;
  const event = { kind: isEnd ? 'returned' : 'yielded', value: outcome(budget, call.generator ? own(value, 'value') : value) };
  return [event];
}

module.exports = {
  watchPromises() {
    stopHooks ??= require('node:v8').promiseHooks.createHook({ init, before, settled });
  },

  watchStarts() {
    watchesStarts = true;
  },
  /**
   * The promise of the newest call of an async function, unless another promise has been made since.
   * @type {(site?: NodeJS.CallSite) => object | undefined}
   */
  newestCallOf: (site) => (newestCall?.maker === functionOf(site) ? newestCall.promise : undefined),

  /**
   * Takes a generator function of the context to watch.
   * @type {(sample: Function, isAsync: boolean) => void}
   */
  watchGenerators(sample, isAsync) {
    const prototype = Object.getPrototypeOf(sample.prototype);
    if (originals.has(prototype)) return;
    const methods = { next: prototype.next, throw: prototype.throw, return: prototype.return };
    originals.set(prototype, methods);
    for (const [name, method] of Object.entries(methods)) {
      const handler = { apply: (/** @type {Function} */ target, /** @type {object} */ generator, /** @type {unknown[]} */ values) => drive(target, generator, values, isAsync) };
      Reflect.set(prototype, name, new Proxy(method, handler));
    }
  },

  /** @type {() => object | undefined} */
  runningGenerator: () => runningGenerator,

  /**
   * Starts on the call that stands at its first line, if that has been seen to begin.
   * @type {(level: number, isAsync: boolean, isGenerator: boolean, depth: number) => boolean}
   */
  follow(level, isAsync, isGenerator, depth) {
    if ((isAsync && !newestPromise) || (isGenerator && !runningGenerator)) return false;
    const promises = isAsync && newestPromise ? [newestPromise] : [];
    calls[level] = { phase: 'running', depth, generator: isGenerator ? runningGenerator : undefined, promises, news: [] };
    return true;
  },

  /** @type {(level: number, budget: number) => object} */
  poll(level, budget) {
    const call = calls[level];
    const events = call.news.splice(0).flatMap((news) => eventsOf(call, news, budget));
    if (events.some(({ kind }) => kind === 'returned' || kind === 'raised')) call.phase = 'closing';
    return { phase: call.phase, depth: call.depth, events };
  },

  /**
   * Forgets this level of the trace, and those inside it.
   * @param {number} level
   */
  drop(level) {
    calls.length = Math.min(calls.length, level);
    forgetKept(level);
  },

  /** Pauses once the stack is empty. */
  // eslint-disable-next-line no-debugger
  pauseSoon: () => queueMicrotask(() => { debugger; }),

  /**
   * Whether the frame at `depth` has called the one above it with no native function between them.
   * @param {number} depth
   */
  isCalledDirectly(depth) {
    const sites = sitesBelow(sitesBelow);
    const caller = sites.indexOf(sites.filter(isFrame).at(-depth) ?? sites[0]);
    return caller > 0 && isFrame(sites[caller - 1]);
  },

  unwatch() {
    calls.length = 0;
    stopHooks?.();
    for (const [prototype, methods] of originals) {
      for (const [name, method] of Object.entries(methods)) Reflect.set(prototype, name, method);
    }
  },
};
