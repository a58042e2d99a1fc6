// What V8 itself charges for each pass of a conditional breakpoint, with no debugger at the other end.
'use strict';

const { Session } = require('node:inspector');

const PASSES = 5000;
const LOOP_BODY = 12; // Counted from 0.

function work() {
  let total = 0;
  for (let i = 0; i < PASSES; i++) {
    // Each condition is set on the next line.
    total += i;
  }
  return total;
}

const session = new Session();
session.connect();
session.post('Debugger.enable');
globalThis.probe = () => false;
for (const condition of ['false', 'probe({ key: 1 }, [() => i, () => total])']) {
  let planted;
  const place = { urlRegex: 'v8-floor', lineNumber: LOOP_BODY, condition };
  session.post('Debugger.setBreakpointByUrl', place, (_, { breakpointId }) => (planted = { breakpointId }));
  const start = performance.now();
  work();
  console.log(`${Math.round(((performance.now() - start) * 1000) / PASSES)} µs a pass: ${condition}`);
  session.post('Debugger.removeBreakpoint', planted);
}
