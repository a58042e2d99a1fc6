// Reads the stack from inside the program, through V8's stack trace API.
'use strict';

const { Error } = globalThis;

/**
 * The frames below the innermost call of `above`. It throws where the program has frozen `Error`.
 * @type {(above: Function, limit: number) => NodeJS.CallSite[]}
 */
function callSites(above, limit) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = limit;
    Error.prepareStackTrace = (_, sites) => sites;
    /** @type {{stack?: any}} */
    const holder = {};
    Error.captureStackTrace(holder, above);
    return holder.stack;
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/**
 * For a condition to call: whether the frame that it is evaluated in stands at this place, counted from 0.
 * @type {(line: number, column: number) => boolean}
 */
function standsAt(line, column) {
  const site = callSites(standsAt, 2)[1];
  return site.getLineNumber() === line + 1 && site.getColumnNumber() === column + 1;
}

module.exports = { callSites, standsAt };
