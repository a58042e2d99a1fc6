// Rewrites the user's scripts on their way to V8, whichever loader or test runner compiles them.
'use strict';

const { emit, notify } = require('./notices.cjs');
const recorder = require('./recorder.cjs');
const { restore, rewrite, sourceOfBuiltin } = require('./rewrite.cjs');
const { isLibrary, onPass } = require('./scripts.cjs');

const { process } = globalThis;
const { parse, stringify } = JSON;
const { apply } = Reflect;
const TEST_FILE = /\.(test|spec)\.\w+$/;

/**
 * The functions of Node's that compile, each with the variables that hold its source, its file, whether it is a module,
 * and its context.
 * @type {[id: string, start: RegExp, source: string, rest: string][]}
 */
const COMPILERS = [
  ['internal/modules/cjs/loader', /function wrapSafe\(filename, content.*\{/, 'content', 'filename,false'],
  ['internal/modules/esm/translators', /function loadCJSModule\(module, source.*\{/, 'source', 'filename,false'],
  ['internal/modules/esm/utils', /function compileSourceTextModule\(url, source.*\{/, 'source', 'url,true'],
  ['internal/vm/module', /constructor\(sourceText, options.*\{/, 'sourceText', 'options?.identifier,true,options?.context'],
  ['vm', /constructor\(code, options.*\{/, 'code', 'options?.filename??options,false'],
  ['vm', /function compileFunction\(code, params, options.*\{/, 'code', 'options?.filename,false,options?.parsingContext'],
];

/**
 * Taken before tests can replace them.
 * @type {Pick<typeof import('node:fs'), 'readFileSync' | 'renameSync' | 'writeFileSync'> &
 *   Pick<typeof import('node:vm'), 'isContext' | 'runInContext' | 'runInThisContext'> & Pick<typeof import('node:crypto'), 'createHash'>}
 */
let node;
let settings = { folder: '', hasCalls: false, hasLibraries: false };
/**
 * What has been rewritten, by the variable through which it reaches the recorder.
 * @type {Map<string, {number: number, text: string, unit: object}>}
 */
const scripts = new Map();
/**
 * The scripts that are compiled apart from any context, and so may run in all.
 * @type {Set<string>}
 */
const unbound = new Set();
/**
 * The variables that each context has.
 * @type {WeakMap<object, Set<string>>}
 */
const declared = new WeakMap();

/** @param {{toString: Function}} prototype */
function hideInsertions(prototype) {
  const { toString } = prototype;
  /** @type {Function} */
  const hiding = new Proxy(toString, { apply: (_, self) => restore(apply(toString, self === hiding ? toString : self, [])) });
  Reflect.set(prototype, 'toString', hiding);
}

/**
 * A `let` of the context's is fast to read, and is no property of its global object.
 * @type {(wanted: Iterable<string>, context?: object) => void}
 */
function declare(wanted, context) {
  const run = (/** @type {string} */ code) => (context ? node.runInContext(code, context, { filename: '' }) : node.runInThisContext(code, { filename: '' }));
  let known = declared.get(context ?? globalThis);
  if (!known) {
    declared.set(context ?? globalThis, (known = new Set()));
    hideInsertions(run('(() => {}).constructor.prototype'));
  }
  const names = [...wanted].filter((name) => !known.has(name));
  if (names.length === 0) return;
  names.forEach((name) => known.add(name));
  run(`let ${names};(...units) => {[${names}] = units}`)(...names.map((name) => scripts.get(name)?.unit));
}

/**
 * The processes of a run share their work through its private folder.
 * @type {(name: string, make: () => import('./rewrite.cjs').Rewritten) => import('./rewrite.cjs').Rewritten}
 */
function cached(name, make) {
  const file = `${settings.folder}/${name}`;
  try {
    return parse(node.readFileSync(file, 'utf8'));
  } catch {
    const made = make();
    const draft = `${file}.${process.pid}.${require('node:worker_threads').threadId}`;
    node.writeFileSync(draft, stringify(made));
    node.renameSync(draft, file);
    return made;
  }
}

/** @type {(source: string, file: string, isModule: boolean, context: object | undefined) => string} */
function rewritten(source, file, isModule, context) {
  const name = `__mcp${node.createHash('sha256').update(`${file}\n${source}`).digest('hex').slice(0, 12)}`;
  let script = scripts.get(name);
  let outline;
  if (!script) {
    const made = cached(name, () => rewrite(source, isModule, name, settings.hasCalls));
    const unit = recorder.addUnit(made);
    script = { number: scripts.size, text: made.text, unit };
    scripts.set(name, script);
    outline = { ...made.outline, firstPlace: unit.firstPlace, firstFunction: unit.firstFunction };
  }
  declare([name], context);
  if (!context) unbound.add(name);
  notify(stringify({ event: 'compiling', body: { file, length: script.text.length, unit: script.number, outline } }));
  return script.text;
}

module.exports = {
  /** @param {typeof settings} given */
  intercept(given) {
    settings = given;
    const { readFileSync, renameSync, writeFileSync } = require('node:fs');
    const { isContext, runInContext, runInThisContext } = require('node:vm');
    node = { readFileSync, renameSync, writeFileSync, isContext, runInContext, runInThisContext, createHash: require('node:crypto').createHash };
    for (const [id, start, source, rest] of COMPILERS) {
      onPass(`node:${id}`, sourceOfBuiltin(id), start, `${source}=__mcpDebugger.compiles.compiling(${source},${rest})`);
    }
    onPass('node:vm', sourceOfBuiltin('vm'), /^ {2}runInContext\(contextifiedObject.*\{/m, '__mcpDebugger.compiles.entering(contextifiedObject)');
    if (process.env.NODE_V8_COVERAGE) module.exports.warnOfCoverage();
  },

  /** @type {(source: unknown, file: unknown, isModule: boolean, context?: object) => unknown} */
  compiling(source, file, isModule, context) {
    if (typeof source !== 'string' || typeof file !== 'string' || !/^(file:|[/\\]|\w:[/\\])/.test(file)) return source;
    if (isLibrary(file) && !settings.hasLibraries) return source;
    // A test runner finds an inline snapshot by its column.
    const isLeftAlone = source.includes('InlineSnapshot(') || (!settings.hasCalls && TEST_FILE.test(file));
    let failure;
    try {
      if (source.includes('\v')) failure = 'it has a vertical tab';
      else if (!isLeftAlone) return rewritten(source, file, isModule, context);
    } catch (thrown) {
      failure = String(thrown);
    }
    notify(stringify({ event: 'compiling', body: { file, length: source.length, failure } }));
    return source;
  },

  /** @param {object} context */
  entering(context) {
    if (unbound.size > 0 && node.isContext(context)) declare(unbound, context);
  },

  warnOfCoverage() {
    const output = "The program measures its own coverage through V8. This run's report is not to be trusted, since code was added to record what runs.";
    emit('output', { category: 'important', output });
  },
};
