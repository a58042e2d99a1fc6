// Makes each of the user's scripts wait, before it runs, until the adapter has planted its breakpoints.
'use strict';

const { shielded } = require('./json.cjs');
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

/** @type {(method: string, params: object) => any} */
function askGate(method, params) {
  let answer;
  gate?.post(`Debugger.${method}`, params, (_, result) => (answer = result));
  return answer ?? {};
}

/** @type {(scriptId: string) => string} */
const sourceOf = (scriptId) => askGate('getScriptSource', { scriptId }).scriptSource ?? '';

/** Gives the scripts that are loaded already. */
function openGate() {
  /** @type {{url: string, scriptId: string}[]} */
  const loaded = [];
  gate = new (require('node:inspector').Session)();
  gate.connect();
  gate.on('Debugger.scriptParsed', ({ params }) => loaded.push(params));
  askGate('enable', { maxScriptsCacheSize: 0 });
  askGate('setSkipAllPauses', { skip: true });
  gate.removeAllListeners('Debugger.scriptParsed');
  return { session: gate, loaded };
}

/**
 * Tells of each script that loads from now on. In an attached program it tells of the earlier ones too.
 * @param {(url: string, readSource: () => string) => void} listener
 */
function watchScripts(listener) {
  const tell = (/** @type {{url: string, scriptId: string}} */ { url, scriptId }) => listener(url, () => sourceOf(scriptId));
  if (!gate) openGate().loaded.forEach(tell);
  gate?.on('Debugger.scriptParsed', ({ params }) => tell(params));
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
  const { session } = openGate();
  session.on('Debugger.scriptParsed', ({ params: { url, scriptId } }) => {
    prepareForScript(url, () => sourceOf(scriptId));
    if (url.startsWith(ASKING)) notify(`{"event":"${url.slice(ASKING.length)}"}`);
    else if ((!/^(file|webpack-internal):/.test(url) && !isAbsolute(url)) || (!gatesLibraries && LIBRARY.test(url))) return;
    notify('{"event":"scriptWaiting"}');
    inspector.waitForDebugger();
  });
  childProcesses.watch(session, preloadFolder);
  // Vitest emits source maps only when it believes that a debugger is there.
  if (process.env.VITEST || /vitest/.test(process.argv[1] ?? '')) {
    const { url } = inspector;
    inspector.url = () => url() ?? 'ws://127.0.0.1:0/mcp-debugger';
  }
}

module.exports = {
  askGate,
  gateScripts,
  watchScripts,
  /** @param {string} url */
  isLibrary: (url) => LIBRARY.test(url),
  /**
   * Has the script run `code` each time that it comes to the statement after `text`. Unlike a wrapper, a breakpoint's
   * condition leaves no trace in the program's stacks. The program pauses if `code` gives `true`. It says whether the
   * script is loaded and has taken it.
   * @type {(url: string, source: string, text: RegExp, code: string) => boolean}
   */
  onPass(url, source, text, code) {
    const found = text.exec(source);
    if (!found) return false;
    const lines = source.slice(0, found.index + found[0].length).split('\n');
    const breakpoint = { url, lineNumber: lines.length - 1, columnNumber: lines.at(-1)?.length, condition: `(${code})===true` };
    return askGate('setBreakpointByUrl', breakpoint).locations?.length > 0;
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
  skip: (patterns) => gate?.post('Debugger.setBlackboxPatterns', shielded({ patterns })),
  /** @param {(session: import('node:inspector').Session) => void} listener is called before the program goes on */
  onNextResume(listener) {
    const session = gate;
    session?.once('Debugger.resumed', () => listener(session));
  },
  closeGate() {
    gate?.disconnect();
    gate = undefined;
  },
};
