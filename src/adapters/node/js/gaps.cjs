// Estimates how much of the gap before a breakpoint's pass is the debugger's. V8 compiles the condition before any of
// our code runs, which takes most of a pass's time, and the system may run the server meanwhile.
'use strict';

const SHORT_MS = 1;
const LONGEST_PREEMPTION_MS = 50;
/** It keeps the clocks going for a loop that watches them. */
const PROGRAMS_SHARE = 0.01;
/** A place is hot from this score on. A short gap adds three, and a long one takes one away. */
const HOT = 50;

/** @type {WeakMap<object, number>} */
const scores = new WeakMap();
let shortestMs = Infinity;
let idleMs = 0;

/** Whether the event loop has waited since this was last asked. */
function hasWaited() {
  const before = idleMs;
  idleMs = require('node:perf_hooks').performance.nodeTiming.idleTime;
  return idleMs > before;
}

/** @type {(gapMs: number, place: object) => number} */
function overheadOf(gapMs, place) {
  const [isShort, score] = [gapMs <= SHORT_MS, scores.get(place) ?? 0];
  scores.set(place, isShort ? Math.min(score + 3, 2 * HOT) : Math.max(score - 1, 0));
  shortestMs = Math.min(shortestMs, gapMs);
  if (isShort || (!hasWaited() && score >= HOT && gapMs <= LONGEST_PREEMPTION_MS)) return gapMs * (1 - PROGRAMS_SHARE);
  return shortestMs <= SHORT_MS ? shortestMs : 0;
}

module.exports = { overheadOf };
