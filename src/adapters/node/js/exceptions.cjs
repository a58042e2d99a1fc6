// Keeps track of thrown values, and pauses when Node is about to die of one.
'use strict';

const { describeThrown } = require('./previews.cjs');
const { inherited, isObject } = require('./values.cjs');

const { process } = globalThis;

/**
 * What the adapter has noted about each thrown value. Of the values that are not objects, only the last is kept.
 * @type {WeakMap<object, number>}
 */
const marks = new WeakMap();
/** @type {{thrown: unknown, mark: number} | undefined} */
let plainMark;

/** @type {(thrown: unknown) => number | undefined} */
function markOf(thrown) {
  if (isObject(thrown)) return marks.get(thrown);
  return Object.is(plainMark?.thrown, thrown) ? plainMark?.mark : undefined;
}

/**
 * Node is about to die of `thrown`. The adapter knows this function by its name, and reads the variable.
 * @param {any} thrown
 */
function dying(thrown) {
  // Node wraps a rejection whose reason is not an error.
  if (isObject(thrown) && inherited(thrown, 'code') === 'ERR_UNHANDLED_REJECTION' && plainMark) thrown = plainMark.thrown;
  // eslint-disable-next-line no-debugger
  debugger;
  return thrown;
}

/**
 * The frames that an error wrote into its `stack`.
 * @type {(thrown: any) => object[]}
 */
function recordedStack(thrown) {
  const lines = String(thrown?.stack).matchAll(/^ +at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/gm);
  const isMapped = Boolean(process.sourceMapsEnabled);
  const frames = [];
  for (const [, name = '', url, line, column] of lines) {
    frames.push({ name, url, lineNumber: Number(line) - 1, columnNumber: Number(column) - 1, isMapped });
  }
  return frames;
}

module.exports = {
  dying,
  recordedStack,
  /** @type {(thrown: unknown) => object} */
  thrown: (thrown) => ({ ...describeThrown(thrown), mark: markOf(thrown) }),
  /** @type {(mark: number, thrown: unknown) => void} */
  mark(mark, thrown) {
    if (isObject(thrown)) marks.set(thrown, mark);
    else plainMark = { thrown, mark };
  },
};
