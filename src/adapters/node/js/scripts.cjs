// Makes each of the user's scripts wait, before it runs, until the adapter has planted its breakpoints.
'use strict';

const childProcesses = require('./children.cjs');
const { notify } = require('./notices.cjs');

const { process } = globalThis;
/** A script is named by a URL or by a path. */
const LIBRARY = /[/\\]node_modules[/\\]/;
/** A script whose URL is this and an event's name sends that event, and waits as the user's scripts do. */
const ASKING = 'mcp-debugger:ask/';

/** @type {import('node:inspector').Session | undefined} */
let gate;
let gatesLibraries = false;

/** @param {string} scriptId */
function sourceOf(scriptId) {
  let source = '';
  gate?.post('Debugger.getScriptSource', { scriptId }, (_, answer) => (source = answer?.scriptSource ?? ''));
  return source;
}

/**
 * A second debugger in this thread hears of each script before it runs. It serves the adapter's requests in
 * `waitForDebugger`, since a pause would cut a step short. This needs V8 to tell the adapter's session of the script first,
 * as the older of the two, and Node to let `waitForDebugger` run though no port is open.
 * @param {string} preloadFolder
 * @param {(url: string, readSource: () => string) => void} prepareForScript
 */
function gateScripts(preloadFolder, prepareForScript) {
  const inspector = require('node:inspector');
  const { isAbsolute } = require('node:path');
  gate = new inspector.Session();
  gate.connect();
  gate.post('Debugger.enable', { maxScriptsCacheSize: 0 });
  gate.post('Debugger.setSkipAllPauses', { skip: true });
  gate.on('Debugger.scriptParsed', ({ params: { url, scriptId } }) => {
    prepareForScript(url, () => sourceOf(scriptId));
    if (url.startsWith(ASKING)) notify(`{"event":"${url.slice(ASKING.length)}"}`);
    else if ((!url.startsWith('file:') && !isAbsolute(url)) || (!gatesLibraries && LIBRARY.test(url))) return;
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
  /** @param {string} url */
  isLibrary: (url) => LIBRARY.test(url),
  /**
   * Has the script run `code` each time that it comes to the statement after `text`. Unlike a wrapper, a breakpoint's
   * condition leaves no trace in the program's stacks. It says whether the script is loaded and has taken it.
   * @type {(url: string, source: string, text: RegExp, code: string) => boolean}
   */
  onPass(url, source, text, code) {
    const found = text.exec(source);
    if (!found) return false;
    const lines = source.slice(0, found.index + found[0].length).split('\n');
    const breakpoint = { url, lineNumber: lines.length - 1, columnNumber: lines.at(-1)?.length, condition: `void(${code})` };
    let isBound = false;
    gate?.post('Debugger.setBreakpointByUrl', breakpoint, (_, /** @type {any} */ answer) => (isBound = answer?.locations.length > 0));
    return isBound;
  },
  /**
   * Waits until the adapter has acted on an event. Only while V8 tells of a script can the answer not come too early.
   * @param {string} event
   */
  askAdapter: (event) => gate?.post('Runtime.evaluate', { expression: `//# sourceURL=${ASKING}${event}` }),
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
