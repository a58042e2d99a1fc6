// The adapter's foothold in each debugged thread, `__mcpDebugger`: it judges breakpoint rules, holds scripts back
// until their breakpoints are planted, and hands out variables.
// The adapter evaluates this file as the body of a function, with `require` and `module` as its parameters.
'use strict';

const values = require('./values.cjs');

const { process } = globalThis;

/** @typedef {import('./values.cjs').Child} Child */
/** @typedef {import('./values.cjs').Children} Children */
/** @typedef {{only?: number, from?: number, every?: number}} HitCondition */
/** @typedef {{id: number, key?: number, hitCondition?: HitCondition}} Rule */
/** @typedef {() => unknown} Thunk */

const STRING_CHARS = 16384;
const RECORDED_STRING_CHARS = 1024;
const { stringify } = JSON;

/** @type {(name: string) => ((text: string) => void) | undefined} */
function takeGlobal(name) {
  const found = Reflect.get(globalThis, name);
  Reflect.deleteProperty(globalThis, name);
  return found;
}

/** Sends a notice in order with the inspector's own events. */
const notify = takeGlobal('__mcpDebuggerNotify') ?? (() => {});
const write = takeGlobal('__mcpDebuggerWrite');

/** @type {(event: string, body: object) => void} */
function emit(event, body) {
  const payload = stringify({ event, body });
  if (write) write(stringify({ method: 'Runtime.bindingCalled', params: { payload } }));
  else notify(payload);
}

/** @type {(thrown: unknown) => string} */
function failure(thrown) {
  const { type, message } = values.describeThrown(thrown);
  return `${type}: ${message}`;
}

// Rules

/** @type {Map<number | string, {count: number, failed: boolean}>} */
const tallies = new Map();
/** @type {number[]} */
let stoppers = [];

/**
 * One pass of one breakpoint. Returns whether it stops the program.
 * @type {(rule: Rule, condition: Thunk | null, record: Thunk[] | null) => boolean}
 */
function pass({ id, key, hitCondition }, condition, record) {
  let tally = tallies.get(key ?? `#${id}`);
  if (!tally) {
    tallies.set(key ?? `#${id}`, (tally = { count: 0, failed: false }));
    if (key !== undefined) emit('mcpFact', { key, fact: 'reached' });
  }
  try {
    if (condition && !condition()) return false;
  } catch (thrown) {
    if (!tally.failed && key !== undefined) emit('mcpFact', { key, fact: 'conditionError', error: failure(thrown) });
    tally.failed = true;
    return false;
  }
  const count = (tally.count += 1);
  const { only = count, from = count, every = 1 } = hitCondition ?? {};
  if (count !== only || count < from || count % every !== 0) return false;
  if (!record) return true;
  const read = (/** @type {Thunk} */ thunk) => {
    try {
      return { value: values.preview(thunk(), 0, RECORDED_STRING_CHARS) };
    } catch (thrown) {
      return { error: failure(thrown) };
    }
  };
  emit('mcpRecord', { key, values: record.map(read) });
  return false;
}

/**
 * The calls under way of functions that open with a loop, where V8 has no place that runs only once.
 * @type {Set<string>}
 */
const calls = new Set();

/**
 * Tells a call from the others under way by the places of its callers.
 * @param {number} id
 */
function callKey(id) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = Infinity;
    // The first four frames are this function, its caller, the breakpoint's condition and the call itself.
    Error.prepareStackTrace = (_, sites) => sites.slice(4).map((site) => site.getPosition());
    return `${id}:${new Error().stack}`;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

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
    notify(stringify({ event: 'held' }));
    inspector.waitForDebugger();
  });
  watcher = session;
  // Vitest emits source maps only when it believes that a debugger is there.
  if (process.env.VITEST || /vitest/.test(process.argv[1] ?? '')) {
    const { url } = inspector;
    inspector.url = () => url() ?? 'ws://127.0.0.1:0/mcp-debugger';
  }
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
    const { total, indexed } = values.childrenOf(value);
    if (total === 0) return described;
    const variablesReference = refer(() => values.childrenOf(value));
    return { ...described, variablesReference, [indexed ? 'indexedVariables' : 'namedVariables']: total };
  } catch (thrown) {
    return { name, value: `<cannot be read: ${failure(thrown)}>`, variablesReference: 0 };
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
  holdScripts,
  scope,

  /** @param {boolean} wanted */
  holdLibraries: (wanted) => void (holdsLibraries = wanted),

  /**
   * V8 skips a script only if every debugger agrees.
   * @param {string[]} patterns
   */
  skip: (patterns) => watcher?.post('Debugger.setBlackboxPatterns', { patterns }),

  /**
   * The condition of a place with breakpoints.
   * @param {(Parameters<typeof pass> | false | undefined)[]} rules
   */
  judge(...rules) {
    stoppers = rules.flatMap((rule) => (rule && pass(...rule) ? [rule[0].id] : []));
    return stoppers.length > 0;
  },
  stoppers: () => stoppers,

  /**
   * Whether this pass of a function's opening loop is the first of its call.
   * @param {number} id
   */
  enters(id) {
    const call = callKey(id);
    return !calls.has(call) && calls.add(call);
  },
  /** @param {number} id */
  leaves: (id) => void calls.delete(callKey(id)),

  /** @param {() => void} task */
  soon: (task) => void require('node:timers').setImmediate(task),

  /** Whether Node is still starting, or is known to pause by itself when it has. */
  mayBreakOnStart: () => !process.execArgv || /--inspect-brk/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`),

  /**
   * The syntax error in each expression, if any. One would silence the whole condition that held it.
   * @param {string[]} expressions
   */
  check: (expressions) =>
    expressions.map((expression) => {
      try {
        // A private name is valid only inside its class.
        new Function(`return (${expression.replace(/#(?=[\w$])/g, '_')}\n)`);
        return null;
      } catch (thrown) {
        return values.describeThrown(thrown).message;
      }
    }),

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
    process.off('uncaughtExceptionMonitor', dying);
    watcher?.disconnect();
    values.probe.session?.disconnect();
    watcher = values.probe.session = undefined;
    references.clear();
    Reflect.deleteProperty(globalThis, '__mcpDebugger');
  },
});

process.on('uncaughtExceptionMonitor', dying);
