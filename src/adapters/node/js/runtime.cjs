// The adapter's foothold in each debugged thread, `__mcpDebugger`: it holds scripts back until their breakpoints are
// planted, keeps track of exceptions, and hands out variables.
'use strict';

const rules = require('./rules.cjs');
const values = require('./values.cjs');

const { process } = globalThis;

/** @typedef {import('./values.cjs').Children} Children */

const STRING_CHARS = 16384;

// Holding scripts

/** @type {import('node:inspector').Session | undefined} */
let watcher;
let holdsLibraries = false;

/**
 * A second debugger in this thread hears of each script before it runs. It answers the adapter until that has planted
 * its breakpoints, without a pause that would cut a step short.
 */
function holdScripts() {
  const inspector = require('node:inspector');
  const session = new inspector.Session();
  session.connect();
  session.post('Debugger.enable', { maxScriptsCacheSize: 0 });
  session.post('Debugger.setSkipAllPauses', { skip: true });
  session.on('Debugger.scriptParsed', ({ params: { url } }) => {
    if (!/^(file:|\/)/.test(url) || (!holdsLibraries && url.includes('/node_modules/'))) return;
    rules.notify('{"event":"held"}');
    inspector.waitForDebugger();
  });
  watcher = session;
  // Vitest emits source maps only when it believes that a debugger is there.
  if (process.env.VITEST || /vitest/.test(process.argv[1] ?? '')) {
    const { url } = inspector;
    inspector.url = () => url() ?? 'ws://127.0.0.1:0/mcp-debugger';
  }
}

/** The workers that have not begun to run their code. */
const starting = new Set();

/** @param {import('node:worker_threads').Worker} worker */
function onWorker(worker) {
  const started = () => starting.delete(worker);
  starting.add(worker.once('online', started).once('exit', started));
}

// Exceptions

/**
 * What the adapter has noted about each thrown value. Of the values that are not objects, only the last is kept.
 * @type {WeakMap<object, number>}
 */
const marks = new WeakMap();
/** @type {{thrown: unknown, mark: number} | undefined} */
let plainMark;

/** @type {(thrown: unknown) => number | undefined} */
function markOf(thrown) {
  if (values.isObject(thrown)) return marks.get(thrown);
  return Object.is(plainMark?.thrown, thrown) ? plainMark?.mark : undefined;
}

/**
 * Node is about to die of `thrown`. The adapter knows this function by its name, and reads the variable.
 * @param {any} thrown
 */
function dying(thrown) {
  // Node wraps a rejection whose reason is not an error.
  if (thrown?.code === 'ERR_UNHANDLED_REJECTION' && plainMark) thrown = plainMark.thrown;
  // eslint-disable-next-line no-debugger
  debugger;
  return thrown;
}

// Variables

/** @type {Map<number, () => Children>} */
const references = new Map();
let lastReference = 0;

/** @type {(open: () => Children) => number} */
function refer(open) {
  references.set((lastReference += 1), open);
  return lastReference;
}

/** @type {(name: string, value: unknown, stringChars?: number) => object} */
function variable(name, value, stringChars = STRING_CHARS) {
  try {
    const described = { name, value: values.preview(value, 0, stringChars), type: values.typeName(value), variablesReference: 0 };
    if (!values.isExpandable(value)) return described;
    const { total, items } = values.childrenOf(value);
    if (total === 0) return described;
    const variablesReference = refer(() => values.childrenOf(value));
    return { ...described, variablesReference, indexedVariables: items, namedVariables: total - (items ?? 0) };
  } catch (thrown) {
    return { name, value: `<cannot be read: ${values.failure(thrown)}>`, variablesReference: 0 };
  }
}

/** @type {(children: Children, start: number, count: number) => object[]} */
const describe = (children, start, count) => children.page(start, count).map(([name, value]) => variable(name, value));

/**
 * The variables of several scopes, innermost first. `objects` holds the scopes, then a value for each of `extras`.
 * The last `outer` scopes belong to the file, and give only the data among `mentioned`. Scopes are copies made at the
 * pause, so after an evaluation `read` fetches today's values.
 * @param {{start: number, count: number, extras: string[], outer: number, mentioned: string[], isAsync?: boolean}} request
 * @param {((name: string) => unknown) | undefined} read
 * @param {any[]} objects
 */
function scope({ start, count, extras, outer, mentioned, isAsync }, read, ...objects) {
  const scopes = objects.slice(0, objects.length - extras.length);
  /** @type {Map<string, unknown>} */
  const found = new Map();
  scopes.forEach((object, at) => {
    const ofFile = at >= scopes.length - outer;
    for (const name of Object.getOwnPropertyNames(object)) {
      if (found.has(name) || (ofFile && !mentioned.includes(name))) continue;
      let value = values.own(object, name);
      try {
        if (read) value = read(name);
      } catch {
        value = values.note('<uninitialized>');
      }
      if (!ofFile || !values.isCode(value)) found.set(name, value);
    }
  });
  extras.forEach((name, at) => {
    // An async function has wrapped its result in a promise by now.
    const value = isAsync && name !== 'this' ? values.fulfilment(objects[scopes.length + at]) : objects[scopes.length + at];
    if (name !== 'this' || (values.isObject(value) && values.own(value, 'globalThis') !== value)) found.set(name, value);
  });
  return describe(values.listed([...found]), start, count);
}

module.exports = Object.freeze({
  probe: values.probe,
  rules,
  starting,
  holdScripts,
  scope,

  /** @param {boolean} wanted */
  holdLibraries: (wanted) => void (holdsLibraries = wanted),

  /**
   * V8 skips a script only if every debugger agrees.
   * @param {string[]} patterns
   */
  skip: (patterns) => watcher?.post('Debugger.setBlackboxPatterns', { patterns }),

  /** @param {() => void} task */
  soon: (task) => void require('node:timers').setImmediate(task),

  /** Whether Node is still starting, or is known to pause by itself when it has. */
  mayBreakOnStart: () => !process.execArgv || /--inspect-brk/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`),

  /** @type {(thrown: unknown) => object} */
  thrown: (thrown) => ({ ...values.describeThrown(thrown), mark: markOf(thrown) }),
  /** @type {(thrown: any) => object[]} */
  recordedStack: (thrown) =>
    [...String(thrown?.stack).matchAll(/^ +at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/gm)].map(([, name = '', url, line, column]) => ({
      name,
      url,
      lineNumber: Number(line) - 1,
      columnNumber: Number(column) - 1,
      isMapped: Boolean(process.sourceMapsEnabled),
    })),
  /** @type {(mark: number, thrown: unknown) => void} */
  mark: (mark, thrown) => void (values.isObject(thrown) ? marks.set(thrown, mark) : (plainMark = { thrown, mark })),

  /** @type {(whole: boolean, value: unknown) => object} */
  result: (whole, value) => variable('', value, whole ? Infinity : STRING_CHARS),
  /** @type {(reference: number, start: number, count: number) => object[] | undefined} */
  children(reference, start, count) {
    const open = references.get(reference);
    return open && describe(open(), start, count);
  },
  forget: () => references.clear(),

  /**
   * Evaluates in the saved scopes of a frame that has ended.
   * @type {(expression: string, self: unknown, ...scopes: object[]) => unknown}
   */
  recall(expression, self, ...scopes) {
    const withs = scopes.map((_, at) => `with (arguments[${scopes.length - at}])`).join(' ');
    return new Function(`${withs} return eval(arguments[0])`).call(self, expression, ...scopes);
  },

  dispose() {
    process.off('uncaughtExceptionMonitor', dying).off('worker', onWorker);
    watcher?.disconnect();
    values.probe.session?.disconnect();
    watcher = values.probe.session = undefined;
    references.clear();
    Reflect.deleteProperty(globalThis, '__mcpDebugger');
  },
});

process.on('uncaughtExceptionMonitor', dying).on('worker', onWorker);
