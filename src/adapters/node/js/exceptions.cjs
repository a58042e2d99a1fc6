// Keeps track of thrown values, and pauses when Node is about to die of one.
'use strict';

const types = require('node:util/types');
const { describeThrown } = require('./previews.cjs');
const { inherited, isObject, own } = require('./values.cjs');

const { Error, process } = globalThis;
const MAX_DEPTH = 5;
const MAX_MEMBERS = 10;
const MAX_RELATED = 30;
const MESSAGE_CHARS = 2000;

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
 * Whether stacks in the realm of this error go through source maps. Jest and Vitest replace `prepareStackTrace` for that.
 * @type {(error: object) => boolean}
 */
function mapsStacks(error) {
  const prepare = inherited(inherited(error, 'constructor'), 'prepareStackTrace') ?? own(Error, 'prepareStackTrace');
  return Boolean(process.sourceMapsEnabled) || (typeof prepare === 'function' && prepare.name !== 'ErrorPrepareStackTrace');
}

/**
 * The frames that an error wrote into its `stack`.
 * @type {(thrown: any) => object[]}
 */
function recordedStack(thrown) {
  if (!isObject(thrown) || types.isProxy(thrown)) return [];
  const stack = types.isNativeError(thrown) ? thrown.stack : inherited(thrown, 'stack');
  // A message may quote another error's stack.
  const text = typeof stack === 'string' ? stack.replace(describeThrown(thrown).message, '') : '';
  const lines = text.matchAll(/^ +at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/gm);
  const isMapped = mapsStacks(thrown);
  const frames = [];
  for (const [, name = '', url, line, column] of lines) {
    frames.push({ name, url, lineNumber: Number(line) - 1, columnNumber: Number(column) - 1, isMapped });
  }
  return frames;
}

/**
 * The `cause` and `members` of an error, as `RecordedError` in `recorded.rs` has them.
 * @type {(error: unknown, outer?: unknown[], room?: {left: number}) => object}
 */
function related(error, outer = [], room = { left: MAX_RELATED }) {
  if (!isObject(error) || outer.length >= MAX_DEPTH) return {};
  const path = [...outer, error];
  /** @type {(value: unknown) => object[]} */
  const describe = (value) => {
    if (value === undefined || value === null || path.includes(value) || room.left-- <= 0) return [];
    const { type, message } = describeThrown(value);
    const shown = message.length > MESSAGE_CHARS ? `${message.slice(0, MESSAGE_CHARS).replace(/[\ud800-\udbff]$/, '')}…` : message;
    return [{ type, message: shown, frames: recordedStack(value), ...related(value, path, room) }];
  };
  const given = inherited(error, 'cause');
  // node:test repeats a message as the cause.
  const [cause] = given === inherited(error, 'message') ? [] : describe(given);
  const errors = inherited(error, 'errors');
  const isList = Array.isArray(errors) && !types.isProxy(errors);
  const members = Array.from({ length: isList ? Math.min(errors.length, MAX_MEMBERS) : 0 }, (_, at) => inherited(errors, at));
  // Validation errors keep plain records under the same name.
  const isGroup = describeThrown(error).type === 'AggregateError' || members.every(types.isNativeError);
  return { cause, members: isGroup ? members.flatMap(describe) : [] };
}

module.exports = {
  dying,
  recordedStack,
  related,
  /** @type {(thrown: unknown) => boolean} */
  isMarked: (thrown) => markOf(thrown) !== undefined,
  /** @param {unknown} thrown */
  forgetMark(thrown) {
    if (isObject(thrown)) marks.delete(thrown);
    else plainMark = undefined;
  },
  /** @type {(thrown: unknown) => object} */
  thrown: (thrown) => ({ ...describeThrown(thrown), mark: markOf(thrown) }),
  /** @type {(mark: number, thrown: unknown) => void} */
  mark(mark, thrown) {
    if (isObject(thrown)) marks.set(thrown, mark);
    else plainMark = { thrown, mark };
  },
};
