// Runs first in every process of a launch that reads NODE_OPTIONS, and loads `bridge.cjs` where that can work. It is
// written so that a Node of any age can run it.
'use strict';

/** Set for descendants, so that the command's own process can be told from its children. */
const INHERITED = 'MCP_DEBUGGER_NODE_CHILD';
/** The one file that `node --test` is to run. */
const ONLY_FILE = 'MCP_DEBUGGER_NODE_TEST_FILE';
const OLDEST = 20;

/**
 * Tells the adapter at once, since the program may exit before its event loop turns.
 * @param {string} undebugged the reason
 */
function sayUndebugged(undebugged) {
  /** @type {any} */
  let socket;
  try {
    const fs = require('fs');
    const path = require('path').join(__dirname, 'node.sock');
    const line = `${JSON.stringify({ undebugged })}\n`;
    // There the file names a pipe.
    if (process.platform === 'win32') return fs.writeFileSync(fs.readFileSync(path, 'utf8'), line, { flag: 'r+' });
    socket = require('net').connect(path).on('error', () => {});
    fs.writeSync(socket._handle.fd, line);
    // eslint-disable-next-line no-unused-vars
  } catch (ignored) {
    // The program runs all the same.
  }
  if (socket) socket.destroy();
}

/** The process that coordinates `node --test` has no inspector. */
function coordinatesTests() {
  const isolations = `${process.env.NODE_OPTIONS} ${process.execArgv.join(' ')}`.match(/test[-_]isolation[= ]\w+/g) || [];
  return process.execArgv.includes('--test') && !/[= ]none$/.test(isolations[isolations.length - 1]);
}

function start() {
  // They pass for Node, but have no inspector that a thread can reach.
  if (process.versions.bun || process.versions.deno) return;
  const script = process.argv[1] || 'it';
  const isOld = parseInt(process.versions.node, 10) < OLDEST;
  if (isOld) return sayUndebugged(`Node ${process.version}, which runs ${script}, is too old to debug. Use Node ${OLDEST} or later.`);
  if (!require('worker_threads').isMainThread) return;
  if (process.env[ONLY_FILE] && process.env.NODE_TEST_CONTEXT) {
    if (script !== process.env[ONLY_FILE]) process.exit(0);
    delete process.env[ONLY_FILE];
  }
  const main = !process.env[INHERITED];
  process.env[INHERITED] = '1';
  if (coordinatesTests()) return;
  if (process.permission) return sayUndebugged(`Node's permission model forbids debugging ${script}.`);
  if (!process.features.inspector) return sayUndebugged(`${process.execPath} was built without an inspector.`);
  require('./bridge.cjs').start(main);
}

start();
