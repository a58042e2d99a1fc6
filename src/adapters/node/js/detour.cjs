// Runs an expression outside any pause, on top of the frame that was paused. `detour/course.rs` tells how, and knows
// the functions that pause here by their names.
'use strict';

const { failure } = require('./previews.cjs');
const { onNextResume } = require('./scripts.cjs');
const { askInspector } = require('./values.cjs');

const { wait } = Atomics;
const NEVER_SET = new Int32Array(new SharedArrayBuffer(4));

/** @type {(() => object) | undefined} */
let task;
/** @type {{value?: object, error?: string} | undefined} */
let outcome;
let mayRun = false;

/* eslint-disable no-debugger */
function perform() {
  try {
    outcome = { value: task?.() };
  } catch (thrown) {
    outcome = { error: failure(thrown) };
  }
}

/** A trace learns here that its call has ended, if nothing else has told it. */
function performed() {
  debugger;
}

function finish() {
  debugger;
  throw 0;
}

/** @param {number} timeout ends a task that the adapter is no longer there to end */
function begin(timeout) {
  // It does nothing if the request has come during a pause.
  debugger;
  if (!mayRun) return;
  mayRun = false;
  // An evaluation with a timeout is as far as a termination goes.
  askInspector('evaluate', { expression: '__mcpDebugger.detour.perform()', timeout });
  performed();
  finish();
}
/* eslint-enable no-debugger */

module.exports = Object.freeze({
  begin,
  perform,
  /** @param {() => object} given */
  prepare(given) {
    [task, outcome] = [given, undefined];
  },
  allow() {
    mayRun = true;
  },
  takeOutcome() {
    const taken = outcome;
    task = outcome = undefined;
    return taken;
  },
  /**
   * When this pause ends, the thread sleeps, and then asks for another.
   * @param {number} milliseconds
   */
  pauseAgain: (milliseconds) => onNextResume((gate) => {
    wait(NEVER_SET, 0, 0, milliseconds);
    gate.post('Debugger.pause');
  }),
});
