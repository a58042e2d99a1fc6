// Sends notices to the adapter.
'use strict';

const { stringify } = require('./json.cjs');

/** @type {(name: string) => ((text: string) => void) | undefined} */
function takeGlobal(name) {
  const found = Reflect.get(globalThis, name);
  Reflect.deleteProperty(globalThis, name);
  return found;
}

/** Sends a notice in order with the inspector's own events. */
const notify = takeGlobal('__mcpDebuggerNotify') ?? (() => {});
/** Writes a line straight to the adapter's socket, in a launched process's main thread. */
const write = takeGlobal('__mcpDebuggerWrite');

/** @type {(event: string, body: object) => void} */
const post = (event, body) => notify(stringify({ event, body }));

/**
 * Faster than `post`, but only for where V8 cannot pause, as in a condition: a pause in the write would keep its lock.
 * @type {(event: string, body: object) => void}
 */
function emit(event, body) {
  if (write) write(stringify({ method: 'Runtime.bindingCalled', params: { payload: stringify({ event, body }) } }));
  else post(event, body);
}

module.exports = { emit, notify, post };
