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

module.exports = { callSites };
