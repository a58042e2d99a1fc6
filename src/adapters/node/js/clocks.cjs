// Keeps the time that a thread spends paused, or on the debugger's work, out of its test runner's timeouts.
'use strict';

const { callSites } = require('./callers.cjs');
const { askInspector, inspection } = require('./values.cjs');

// Taken now, since tests replace them.
const { clearTimeout } = require('node:timers');
const { now: wallTime } = Date;
const { process } = globalThis;
const { bind } = Function.prototype;

const VITEST = /[/\\](@vitest[/\\]runner|node_modules[/\\]vitest)[/\\]/;
const MAX_PAUSES = 10000;

let pausedMs = 0;
/**
 * The latest pauses: when each ended, and `pausedMs` before it.
 * @type {{end: number, earlierMs: number}[]}
 */
const pauses = [];
/**
 * Node's lists of timers, each a ring.
 * @type {Record<string, any> | undefined}
 */
let timerLists;
/**
 * Taken before the user's first script can replace it.
 * @type {(() => bigint) | undefined}
 */
let hrtime;
let hasRunner = false;
/** Time spent on the debugger's work that has yet to be skipped. */
let delayMs = 0;
let awaitsVitest = false;
let holdsVitest = false;
/** @type {object | undefined} */
let mochaPrototype;
/** @type {string | undefined} */
let mochaFile;

const nanoseconds = () => (hrtime ??= process.hrtime.bigint)();

/** Node has no public way to its timers, so they are taken from the closure of `clearTimeout`. */
function findTimerLists() {
  const objectGroup = 'clocks';
  /** @type {(value: any) => {name: string, value?: any}[]} */
  const fields = (value) => {
    const { result = [], internalProperties = [] } = askInspector('getProperties', { objectId: value?.objectId, ownProperties: true });
    return [...result, ...internalProperties];
  };
  /** @type {(value: any, name: string) => any} */
  const field = (value, name) => fields(value).find((found) => found.name === name)?.value;
  inspection.slot = clearTimeout;
  const { result } = askInspector('evaluate', { expression: '__mcpDebugger.inspection.slot', objectGroup });
  const lists = field(field(field(result, '[[Scopes]]'), '0'), 'timerListMap');
  inspection.slot = undefined;
  askInspector('callFunctionOn', { objectId: lists?.objectId, functionDeclaration: 'function () { __mcpDebugger.inspection.slot = this; }' });
  askInspector('releaseObjectGroup', { objectGroup });
  timerLists = /** @type {any} */ (inspection.slot);
  inspection.slot = undefined;
}

/**
 * When a list falls due, Node goes by each timer's start, and waits longer for one that has moved.
 * @param {number} milliseconds
 */
function postponeTimers(milliseconds) {
  if (!timerLists) findTimerLists();
  for (const list of Object.values(timerLists ?? {})) {
    const seen = new Set([list]);
    for (let timer = list._idleNext; timer && !seen.has(timer); timer = timer._idleNext) {
      seen.add(timer);
      timer._idleStart += milliseconds;
    }
  }
}

/**
 * Mocha also fails a test whose `duration`, by the date, is over the limit.
 * @param {string} file the module of its `Runnable`
 */
function holdMocha(file) {
  try {
    const exported = require('node:module').createRequire(file)(file);
    mochaPrototype = (exported.Runnable ?? exported).prototype;
  } catch {
    // It is still loading, so no test runs yet.
    return;
  }
  Object.defineProperty(mochaPrototype, 'duration', {
    configurable: true,
    /** @param {number} duration */
    set(duration) {
      const start = wallTime() - duration;
      const first = pauses.find((pause) => pause.end > start);
      const value = first ? Math.max(0, duration - (pausedMs - first.earlierMs)) : duration;
      Object.defineProperty(this, 'duration', { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

/**
 * Vitest also fails a test by a clock that it makes with `performance.now.bind`. It alone gets one that skips pauses.
 * @param {string} url a script that is about to run
 */
function prepareForScript(url) {
  hrtime ??= process.hrtime.bigint;
  if (awaitsVitest || !VITEST.test(url)) return;
  awaitsVitest = true;
  const { now } = require('node:perf_hooks').performance;
  /** @type {(...values: [unknown]) => Function} */
  const bindClock = (...values) => {
    const clock = bind.apply(now, values);
    if (!VITEST.test(callSites(bindClock, 1)[0]?.getFileName() ?? '')) return clock;
    holdsVitest = true;
    return () => clock() - pausedMs;
  };
  Object.defineProperty(now, 'bind', { value: bindClock, writable: true, configurable: true });
}

/**
 * `clocks.rs` calls it at the end of a pause.
 * @type {(milliseconds: number, mochaFile?: string | null) => void}
 */
function skip(milliseconds, file) {
  mochaFile = file ?? mochaFile;
  if (mochaFile && !mochaPrototype) holdMocha(mochaFile);
  if (pauses.push({ end: wallTime(), earlierMs: pausedMs }) > MAX_PAUSES) pauses.splice(1, 1);
  pausedMs += milliseconds;
  postponeTimers(milliseconds);
}

module.exports = {
  nanoseconds,
  prepareForScript,
  skip,

  /** @param {string} file the module of Mocha's `Runnable` */
  holdMochaAt(file) {
    mochaFile = file;
  },

  /** A test runner is loaded in this thread. */
  expectTimeouts() {
    hasRunner = true;
  },

  /**
   * Skips the time since `began`, which `nanoseconds` gave, and says how many milliseconds that is.
   * @param {bigint} began
   */
  skipSince(began) {
    const milliseconds = Number(nanoseconds() - began) / 1e6;
    if (hasRunner) delayMs += milliseconds;
    if (delayMs >= 1) {
      skip(Math.floor(delayMs));
      delayMs %= 1;
    }
    return milliseconds;
  },

  /**
   * Why a timeout runs on during a pause, if one does.
   * @type {(hasVitest: boolean) => string | undefined}
   */
  obstacle(hasVitest) {
    if (!timerLists) findTimerLists();
    if (!timerLists) return 'the timers of this version of Node cannot be held';
    if (hasVitest && !holdsVitest) return "Vitest's clock cannot be held";
    const hasFileTimeout = process.execArgv.some((word) => word.startsWith('--test-timeout') && word !== '--test-timeout=0');
    if (hasFileTimeout && process.env.NODE_TEST_CONTEXT) return '`node --test` applies --test-timeout from a process that is not debugged';
    return undefined;
  },
};
