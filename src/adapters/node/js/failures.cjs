// Pauses when a test runner or a web framework learns of a failure. `failures.rs` decides what to show for it.
'use strict';

const { post } = require('./notices.cjs');

/**
 * `kind` is that of `Failure` in `failures.rs`.
 * @typedef {{kind: 'test' | 'hook' | 'passedOn' | 'request', thrown: unknown, test?: string, place?: {file?: string, line?: number}}} Failure
 */

let isWanted = false;
/** @type {Failure | undefined} */
let current;

/**
 * For a breakpoint's condition, which must give the result to V8.
 * @type {(failure: Failure) => boolean}
 */
function announce(failure) {
  if (!isWanted) return false;
  current = failure;
  post('failing', {});
  return true;
}

module.exports = {
  announce,
  /** @param {Failure} failure */
  pause(failure) {
    // eslint-disable-next-line no-debugger
    if (announce(failure)) debugger;
    current = undefined;
  },
  /** @param {boolean} wanted */
  want(wanted) {
    isWanted = wanted;
  },
  describe: () => current && { ...current, thrown: undefined },
  takeThrown() {
    const thrown = current?.thrown;
    current = undefined;
    return thrown;
  },
};
