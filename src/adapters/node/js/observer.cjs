// Knows which tests are running, and has the recorder follow the scope that `mcpObserve` names.
'use strict';

const { post } = require('./notices.cjs');
const recorder = require('./recorder.cjs');
const { askAdapter } = require('./scripts.cjs');
const waits = require('./waits.cjs');

/**
 * `Observe` in `dap/observing.rs`.
 * @typedef {{test: string | null, coverage: boolean, calls: {limit: number, wanted: object[], untilTests: boolean} | null, budgetMs: number}} Observe
 */

const { process } = globalThis;

/** @type {Observe | undefined} */
let observe;
/**
 * The names of the running tests, by the runner's objects.
 * @type {Map<object, string>}
 */
const running = new Map();
/**
 * A test that is run again keeps its name.
 * @type {WeakMap<object, string>}
 */
const names = new WeakMap();
/** @type {Map<string, number>} */
const namesakes = new Map();
/**
 * The test that is the scope, while it runs, or `null` once its turn has passed.
 * @type {object | null | undefined}
 */
let focus;
let hasWarnedOfOverlap = false;
/** The tests whose failure has stopped the program. */
const stopped = new WeakSet();

/** @type {(test: object, name: string) => string} */
function uniqueName(test, name) {
  if (!names.has(test)) {
    const count = (namesakes.get(name) ?? 0) + 1;
    namesakes.set(name, count);
    names.set(test, count > 1 ? `${name} (${count})` : name);
  }
  return names.get(test) ?? name;
}

/** @param {boolean} [keeps] they may yet prove to be a failed hook's */
function sendPlaces(keeps) {
  if (!recorder.state.covers) return;
  const places = recorder.places();
  if (!keeps) recorder.forgetPlaces();
  if (running.size === 0) post('mcpRan', { places });
  for (const test of running.values()) post('mcpRan', { test, places });
}

function flush() {
  sendPlaces(true);
  recorder.flushCalls();
}

function enterScope() {
  recorder.state.covers = Boolean(observe?.coverage);
  recorder.rearm();
  if (observe?.calls) recorder.startCalls(observe.calls, observe.budgetMs);
}

function finish() {
  sendPlaces();
  recorder.state.covers = false;
  recorder.stopCalls();
}

/**
 * `hasBegun` says that it is known only by its failure, as a suite's hook is. What has run since the last test is its own.
 * @type {(test: object, title: string, file?: string, hasBegun?: boolean) => void}
 */
function startTest(test, title, file, hasBegun) {
  if (running.has(test)) return;
  const name = uniqueName(test, title);
  if (!hasBegun) sendPlaces();
  if (!hasBegun) waits.startTest(file, running.size > 0);
  running.set(test, name);
  if (!observe) return;
  if (observe.calls?.untilTests) recorder.stopCalls();
  if (recorder.state.calls) recorder.flushCalls();
  const isFileAlone = Boolean(process.env.NODE_TEST_CONTEXT) && file === process.argv[1];
  post('mcpTest', { name, state: 'started', file, isFileAlone });
  if (focus === undefined && name === observe.test) {
    focus = test;
    askAdapter('scopeStarts');
  }
  if (running.size > 1 && (focus || recorder.state.covers) && !hasWarnedOfOverlap) {
    hasWarnedOfOverlap = true;
    post('output', { category: 'important', output: 'Some tests ran at the same time in one thread, so each is credited with what the others ran meanwhile.' });
  }
}

/** @type {(test: object, outcome: () => {state: string}) => void} */
function endTest(test, outcome) {
  const name = running.get(test);
  if (name === undefined) return;
  if (test === focus) {
    focus = null;
    finish();
    askAdapter('scopeEnds');
  }
  sendPlaces();
  if (recorder.state.calls) recorder.flushCalls();
  running.delete(test);
  if (observe) post('mcpTest', { name, ...outcome() });
}

module.exports = {
  endTest,
  enterScope,
  finish,
  flush,
  startTest,

  /** @param {object} test it has failed, and goes on */
  noteFailing(test) {
    if (!observe) return;
    flush();
    post('mcpFailing', { test: running.get(test) });
  },

  /** @param {Observe} given */
  start(given) {
    observe = given;
    if (given.test === null) enterScope();
    if (!require('node:worker_threads').isMainThread) process.on('exit', finish);
  },

  /** From now on, what has been recorded is sent as each test starts and ends. */
  expectTests() {
    if (recorder.state.isEager) recorder.rearm();
    recorder.state.isEager = false;
  },

  /** @param {string} name */
  isScope: (name) => name === observe?.test,

  /** @param {object} test */
  isRunning: (test) => running.has(test),
  runningTests: () => [...running.keys()],

  /**
   * Notes that a failure stops the program, and gives the test's name. Without `test` it is the only one that runs.
   * @param {object} [test]
   * @param {boolean} [isTimeout]
   */
  noteStop(test = running.size === 1 ? [...running.keys()][0] : undefined, isTimeout = false) {
    if (!isTimeout) waits.noteThrow();
    if (test) stopped.add(test);
    return test && running.get(test);
  },
  /** @param {object} test */
  hasStopped: (test) => stopped.has(test),
};
