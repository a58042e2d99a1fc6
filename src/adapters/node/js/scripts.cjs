// Makes each of the user's scripts wait, before it runs, until the adapter has planted its breakpoints.
'use strict';

const childProcesses = require('./children.cjs');
const { prepareForScript } = require('./clocks.cjs');
const { notify } = require('./notices.cjs');

const { process } = globalThis;
/** A script is named by a URL or by a path. */
const LIBRARY = /[/\\]node_modules[/\\]/;

/** @type {import('node:inspector').Session | undefined} */
let gate;
let gatesLibraries = false;

/**
 * A second debugger in this thread hears of each script before it runs. It serves the adapter's requests in
 * `waitForDebugger`, since a pause would cut a step short. This needs V8 to tell the adapter's session of the script first,
 * as the older of the two, and Node to let `waitForDebugger` run though no port is open.
 * @param {string} preloadFolder
 */
function gateScripts(preloadFolder) {
  const inspector = require('node:inspector');
  const { isAbsolute } = require('node:path');
  gate = new inspector.Session();
  gate.connect();
  gate.post('Debugger.enable', { maxScriptsCacheSize: 0 });
  gate.post('Debugger.setSkipAllPauses', { skip: true });
  gate.on('Debugger.scriptParsed', ({ params: { url } }) => {
    if (!url.startsWith('file:') && !isAbsolute(url)) return;
    prepareForScript(url);
    if (!gatesLibraries && LIBRARY.test(url)) return;
    notify('{"event":"scriptWaiting"}');
    inspector.waitForDebugger();
  });
  childProcesses.watch(gate, preloadFolder);
  // Vitest emits source maps only when it believes that a debugger is there.
  if (process.env.VITEST || /vitest/.test(process.argv[1] ?? '')) {
    const { url } = inspector;
    inspector.url = () => url() ?? 'ws://127.0.0.1:0/mcp-debugger';
  }
}

module.exports = {
  gateScripts,
  /**
   * The loaded files whose names a URL cannot keep: Node turns a backslash into a slash, and drops tabs and line ends.
   * @returns {string[]}
   */
  oddFiles: () => Object.keys(Reflect.get(require('node:module'), '_cache')).filter((file) => /[\\\t\r\n]/.test(file)),
  /** @param {boolean} wanted */
  gateLibraries(wanted) {
    gatesLibraries = wanted;
  },
  /**
   * V8 skips a script only if every debugger agrees.
   * @param {string[]} patterns
   */
  skip: (patterns) => gate?.post('Debugger.setBlackboxPatterns', { patterns }),
  closeGate() {
    gate?.disconnect();
    gate = undefined;
  },
};
