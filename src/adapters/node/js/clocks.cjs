// Keeps the time that a thread with tests spends paused, or on the debugger's work, out of its timers and steady clocks.
'use strict';

const { overheadOf } = require('./gaps.cjs');
const { askInspector, inspection } = require('./values.cjs');

// Taken now, since tests replace them.
const { clearTimeout } = require('node:timers');
const { now: wallTime } = Date;
const { BigInt, Number, process } = globalThis;

const VITEST = /[/\\](@vitest[/\\]runner|node_modules[/\\]vitest)[/\\]/;
const MAX_PAUSES = 10000;
const SECOND = 1000000000n;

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
let lastPassEnd = 0n;
let holdsClocks = false;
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

/** @param {number} milliseconds */
function postponeTimers(milliseconds) {
  if (!timerLists) findTimerLists();
  for (const list of Object.values(timerLists ?? {})) {
    // All move alike, so Node's queue of them stays in order.
    list.expiry += milliseconds;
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

/** Tests time themselves by these two clocks, and Vitest times them too. What is skipped afterwards turns neither back. */
function holdClocks() {
  if (holdsClocks) return;
  holdsClocks = true;
  hrtime ??= process.hrtime.bigint;
  let [latestNs, latestMs] = [0n, 0];
  const bigint = () => {
    const held = nanoseconds() - BigInt(pausedMs) * 1000000n;
    return held > latestNs ? (latestNs = held) : latestNs;
  };
  process.hrtime = new Proxy(process.hrtime, {
    apply(real, _, [earlier]) {
      // It checks the argument.
      real(earlier);
      const held = bigint();
      const [seconds, rest] = [Number(held / SECOND) - (earlier?.[0] ?? 0), Number(held % SECOND) - (earlier?.[1] ?? 0)];
      return rest < 0 ? [seconds - 1, rest + 1e9] : [seconds, rest];
    },
  });
  process.hrtime.bigint = bigint;
  const performance = Object.getPrototypeOf(require('node:perf_hooks').performance);
  performance.now = new Proxy(performance.now, {
    apply(real, self) {
      const held = real.call(self) - pausedMs;
      return held > latestMs ? (latestMs = held) : latestMs;
    },
  });
}

/**
 * Vitest takes its clock before its runner loads.
 * @param {string} url a script that is about to run
 */
function prepareForScript(url) {
  hrtime ??= process.hrtime.bigint;
  if (VITEST.test(url)) holdClocks();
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

/** @param {number} milliseconds */
function delay(milliseconds) {
  if (hasRunner) delayMs += milliseconds;
  if (delayMs >= 1) {
    skip(Math.floor(delayMs));
    delayMs %= 1;
  }
}

/**
 * Skips the time since `began`, which `nanoseconds` gave, and says how many milliseconds that is.
 * @param {bigint} began
 */
function skipSince(began) {
  const milliseconds = Number(nanoseconds() - began) / 1e6;
  delay(milliseconds);
  return milliseconds;
}

module.exports = {
  nanoseconds,
  prepareForScript,
  skip,
  skipSince,

  /** @param {string} file the module of Mocha's `Runnable` */
  holdMochaAt(file) {
    mochaFile = file;
  },

  /** A test runner is loaded in this thread. */
  expectTimeouts() {
    hasRunner = true;
    holdClocks();
  },

  /**
   * Skips a pass of the breakpoint for which `place` stands.
   * @type {(began: bigint, place: object) => void}
   */
  skipPass(began, place) {
    if (!hasRunner) return;
    const before = overheadOf(Number(began - lastPassEnd) / 1e6, place);
    lastPassEnd = nanoseconds();
    delay(before + Number(lastPassEnd - began) / 1e6);
  },

  /**
   * Why a timeout runs on during a pause, if one does.
   * @type {(hasVitest: boolean) => string | undefined}
   */
  obstacle(hasVitest) {
    if (!timerLists) findTimerLists();
    if (!timerLists) return 'the timers of this version of Node cannot be held';
    if (hasVitest && !holdsClocks) return "Vitest's clock cannot be held";
    const hasFileTimeout = process.execArgv.some((word) => word.startsWith('--test-timeout') && word !== '--test-timeout=0');
    if (hasFileTimeout && process.env.NODE_TEST_CONTEXT) return '`node --test` applies --test-timeout from a process that is not debugged';
    return undefined;
  },
};
