// Rewrites the user's scripts on their way to V8, whichever loader or test runner compiles them.
'use strict';

const { stringify } = require('./json.cjs');
const { post } = require('./notices.cjs');
const recorder = require('./recorder.cjs');
const { restore, rewrite, sourceOfBuiltin } = require('./rewrite.cjs');
const { isLibrary, onPass } = require('./scripts.cjs');

/**
 * `name` is that of the variable through which a rewritten text reaches the recorder.
 * @typedef {{text: unknown, name?: string}} Compiled
 */

const { process } = globalThis;
const { parse } = JSON;
const { apply, construct } = Reflect;
const { defineProperty } = Object;
const TEST_FILE = /\.(test|spec)\.\w+$/;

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
 * By file, with the arguments that each was made of.
 * @type {Map<string, {values: unknown[], script: object}>}
 */
const libraryScripts = new Map();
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
 * @type {(name: string, context?: object) => void}
 */
function declare(name, context) {
  const run = (/** @type {string} */ code) => (context ? node.runInContext(code, context, '') : node.runInThisContext(code, ''));
  let known = declared.get(context ?? globalThis);
  if (!known) {
    declared.set(context ?? globalThis, (known = new Set()));
    hideInsertions(run('(() => {}).constructor.prototype'));
  }
  if (known.has(name)) return;
  known.add(name);
  run(`let ${name};(unit) => {${name} = unit}`)(scripts.get(name)?.unit);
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

/** @type {(source: string, file: string, isModule: boolean, context: object | undefined) => Compiled} */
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
  post('compiling', { file, length: script.text.length, unit: script.number, outline });
  declare(name, context);
  return { text: script.text, name };
}

/** @type {(source: unknown, file: unknown, isModule: boolean, context?: object) => Compiled} */
function compiling(source, file, isModule, context) {
  if (typeof source !== 'string' || typeof file !== 'string' || !/^(file:|[/\\]|\w:[/\\])/.test(file)) return { text: source };
  if (isLibrary(file) && !settings.hasLibraries) return { text: source };
  // A test runner finds an inline snapshot by its column.
  const isLeftAlone = source.includes('InlineSnapshot(') || (!settings.hasCalls && TEST_FILE.test(file));
  let failure;
  try {
    if (source.includes('\v')) failure = 'it has a vertical tab';
    else if (!isLeftAlone) return rewritten(source, file, isModule, context);
  } catch (thrown) {
    failure = String(thrown);
  }
  post('compiling', { file, length: source.length, failure });
  return { text: source };
}

/**
 * Under a debugger V8 turns off its cache of compiled scripts, on which Jest 29 relies. This stands in for it.
 * @type {(base: Function, values: any[], derived: Function) => object}
 */
function libraryScript(base, values, derived) {
  const known = libraryScripts.get(values[1]);
  if (known?.values.every((value, at) => value === values[at])) return known.script;
  const script = construct(base, values, derived);
  libraryScripts.set(values[1], { values, script });
  return script;
}

/** Jest compiles every library again for each test file, which would be slow through a breakpoint's condition. */
function wrapVm() {
  const vm = require('node:vm');
  vm.compileFunction = new Proxy(vm.compileFunction, {
    apply: (compile, self, [code, parameters, options]) => apply(compile, self, [compiling(code, options?.filename, false, options?.parsingContext).text, parameters, options]),
  });
  /** @type {ProxyHandler<any>} */
  const handler = {
    construct(base, values, derived) {
      const [code, file, ...rest] = values;
      if (!settings.hasLibraries && isLibrary(file) && derived === vm.Script) return libraryScript(base, values, derived);
      const { text, name } = compiling(code, file, false);
      const script = construct(base, [text, file, ...rest], derived);
      if (!name) return script;
      const value = (/** @type {object} */ context, /** @type {object} */ options) => {
        if (node.isContext(context)) declare(name, context);
        return apply(derived.prototype.runInContext, script, [context, options]);
      };
      return defineProperty(script, 'runInContext', { value, writable: true, configurable: true });
    },
  };
  // Each way to make a `Script` ends in its `super`.
  Object.setPrototypeOf(vm.Script, new Proxy(Object.getPrototypeOf(vm.Script), handler));
}

/**
 * Has a function of Node's rewrite its variable `source`. It says whether that works, as it does in a worker, which has
 * yet to load the function.
 * @type {(id: string, start: RegExp, source: string, rest: string) => boolean}
 */
function rewriteIn(id, start, source, rest) {
  const code = `${source}=__mcpDebugger.compiles.compiling(${source},${rest}).text`;
  return onPass(`node:${id}`, sourceOfBuiltin(id), start, code) || !require('node:worker_threads').isMainThread;
}

/** Node 20 takes no breakpoint in the scripts of its start-up snapshot, so there the nearest other place is used. */
function interceptLoaders() {
  const translators = 'internal/modules/esm/translators';
  rewriteIn(translators, /function loadCJSModule\(module, source.*\{/, 'source', 'filename,false');
  rewriteIn('internal/vm/module', /constructor\(sourceText, options.*\{/, 'sourceText', 'options?.identifier,true,options?.context');
  if (!rewriteIn('internal/modules/esm/utils', /function compileSourceTextModule\(url, source.*\{/, 'source', 'url,true')) {
    rewriteIn(translators, /function moduleStrategy\([^]*?source = stringify\(source\);/, 'source', 'url,true');
  }
  if (rewriteIn('internal/modules/cjs/loader', /function wrapSafe\(filename, content.*\{/, 'content', 'filename,false')) return;
  const prototype = /** @type {any} */ (require('node:module').prototype);
  prototype._compile = new Proxy(prototype._compile, {
    apply: (compile, self, [content, file, ...rest]) => apply(compile, self, [compiling(content, file, rest[0] === 'module').text, file, ...rest]),
  });
}

function warnOfCoverage() {
  const output = "The program measures its own coverage through V8. This run's report is not to be trusted, since code was added to record what runs.";
  if (node) post('output', { category: 'important', output });
}

module.exports = {
  compiling,
  warnOfCoverage,

  /** @param {typeof settings} given */
  intercept(given) {
    settings = given;
    const { readFileSync, renameSync, writeFileSync } = require('node:fs');
    const { isContext, runInContext, runInThisContext } = require('node:vm');
    node = { readFileSync, renameSync, writeFileSync, isContext, runInContext, runInThisContext, createHash: require('node:crypto').createHash };
    interceptLoaders();
    wrapVm();
    if (process.env.NODE_V8_COVERAGE) warnOfCoverage();
  },
};
