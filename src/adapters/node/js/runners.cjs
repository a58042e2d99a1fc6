// Hears from each test runner when a test starts and how it ends. A runner is found by its file and by a line of its
// text, so one that has changed either reports no tests.
'use strict';

const { expectTimeouts, holdMochaAt } = require('./clocks.cjs');
const { countPass } = require('./collector.cjs');
const { warnOfCoverage } = require('./compiles.cjs');
const failures = require('./failures.cjs');
const { endTest, expectTests, flush, hasStopped, isRunning, isScope, noteFailing, noteStop, runningTests, startTest } = require('./observer.cjs');
const { describeThrown, preview } = require('./previews.cjs');
const { onPass } = require('./scripts.cjs');
const { isObject } = require('./values.cjs');

/** @typedef {{state: string, exception?: object, file?: string, line?: number}} Outcome */

const { process } = globalThis;
const { apply } = Reflect;
const MESSAGE_CHARS = 4000;
const SELF = '__mcpDebugger.runners';
const VITEST = /(@vitest.runner.dist.[^/]*|node_modules.vitest.dist.chunks.run\.[^/]*)\.js$/;
const JASMINE = /jasmine-core.lib.jasmine-core.jasmine\.js$/;
const JASMINE_FAILS = /\(passed, data, isError\) \{[^]*?\} else \{/;
const TAPE = /node_modules.tape.lib.test\.js$/;
const V8_COVERAGE = /@vitest.coverage-v8.dist.index\.js$|collect-v8-coverage.index\.js$/;

/**
 * Each is the URL of a runner's script, a text in it, and what to run at the next statement. V8 may run that twice.
 * @type {[url: RegExp, text: RegExp, code: string][]}
 */
const HOOKS = [
  [/jest-circus.build.(.*.)?jestAdapterInit\.js$/, /const runAndTransformResultsToJestFormat = [^]*?=> \{/, `_state.addEventHandler(_state.getState().parentProcess.${SELF}.jest(testPath))`],
  [/jest-circus.build.((.*.)?jestAdapterInit|utils)\.js$/, /const done = \(?reason\)? => \{/, `reason&&!completed&&globalThis.__mcpDebugger?.runners.jestDone(testOrHook,reason)`],
  [VITEST, /^async function runFiles\(.*\{/m, `updateTask=${SELF}.vitest(updateTask)`],
  [VITEST, /^function failTask\(result, err[^]*?result\.state = ["']fail["'];/m, `${SELF}.vitestFails(result,err)`],
  [/node_modules.mocha.lib.runner\.c?js$/, /^(Runner\.prototype\.run = function ?| {2}run)\(fn.*\{/m, `${SELF}.mocha(this)`],
  [/jest-jasmine2.build.index\.js$/, /const env = jasmine\.getEnv\(\);/, `${SELF}.jasmine(env,testPath)`],
  [JASMINE, /this\.execute = (async )?function ?\(runn?ablesToRun.*\{/, `${SELF}.jasmine(this)`],
  [/jest-jasmine2.build.jasmine.Spec\.js$/, JASMINE_FAILS, 'globalThis.__mcpDebugger?.runners.jasmineFails(this.id,data)'],
  [JASMINE, JASMINE_FAILS, `${SELF}.jasmineFails(this.id,data)`],
  [TAPE, /^Test\.prototype\.run = function.*\{/m, `${SELF}.tapeStarts(this)`],
  [TAPE, /if \(!(ok|actualOK)\) \{(?=\s+var e = new Error)/, `${SELF}.tapeFails(self,res)`],
  [/node_modules.tape.lib.results\.js$/, /^Results\.prototype\.close = function.*\{/m, `${SELF}.tapeEnds()`],
  [/^node:internal.test_runner.test$/, /async run\(\w*\) \{/, `${SELF}.nodeStarts(this)`],
  [/^node:internal.test_runner.utils$/, /const cb = \(err\) => \{/, `err&&__mcpDebugger.failures.announce({kind:'passedOn',thrown:err})`],
  [/^node:internal.test_runner.test$/, /^ {2}fail\(err\) \{/m, `${SELF}.nodeFails(this,err)`],
  [/^node:internal.test_runner.test$/, /if \(this\.parent !== null\) \{(?=\s+if \(!this\.filtered|\s+const report|\s+this\.parent\.activeSubtests--)/, `${SELF}.nodeEnds(this)`],
];

/** @type {Set<string>} */
const hooked = new Set();
/** @type {WeakMap<object, unknown[]>} */
const jestErrors = new WeakMap();
const endedTasks = new WeakSet();
/** @type {Function | undefined} */
let heardUpdateTask;
const jasmines = new WeakSet();
/**
 * The ids of the specs that are no tests: they only throw again what a `describe` threw.
 * @type {Set<string>}
 */
const standIns = new Set();
/**
 * The running test of Jasmine or tape, which go on after a failed assertion, and its first failure.
 * @type {{id?: string, test: any, failure?: Outcome} | undefined}
 */
let latest;
/**
 * The names of tape's subtests, with those of the tests around them.
 * @type {WeakMap<object, string>}
 */
const tapeNames = new WeakMap();
/** The working folder when the runner loaded. */
let startFolder = '';

/** @type {(url: string) => string} */
const pathOf = (url) => (url.startsWith('file:') ? require('node:url').fileURLToPath(url) : url);

/** @type {(file: string | undefined, titles: string[], separator: string) => string} */
const fullName = (file, titles, separator) => (file ? [require('node:path').relative(startFolder, file), ...titles] : titles).join(separator);

/**
 * The runner prints the values that were compared below the message, if that leaves them out.
 * @type {(error: any, place?: any) => Outcome}
 */
function failed(error, place) {
  // Jest's Jasmine has turned an error of `node:assert` into a text, with its frames.
  const { name, stack = place?.stack ?? (typeof error === 'string' && error), actual, expected, showDiff, diff } = error ?? {};
  let { type, message } = describeThrown(error);
  // Vitest has copied the error to a plain object.
  if (type === 'Object' && typeof name === 'string') type = name;
  if (typeof diff === 'string' && diff.includes('\n')) message += `\n${diff}`;
  else if (showDiff && isObject(actual)) message += `\nactual: ${preview(actual)}\nexpected: ${preview(expected)}`;
  message = require('node:util').stripVTControlCharacters(message).slice(0, MESSAGE_CHARS);
  const frames = String(stack).matchAll(/^ +at (?:.*? \()?((?:file:|\/|\w:\\).*?):(\d+):\d+\)?$/gm);
  const frame = [...frames].find(([, url]) => !/[/\\]node_modules[/\\]/.test(url));
  return { state: 'failed', exception: { type, message }, file: frame && pathOf(frame[1]), line: frame && Number(frame[2]) };
}

/**
 * An error that a library has made may have none of the user's frames. The test's own place then stands in.
 * @type {(outcome: Outcome, file: string | undefined, findLine: () => number | undefined) => Outcome}
 */
const placed = (outcome, file, findLine) => (outcome.file || !file ? outcome : { ...outcome, file: pathOf(file), line: findLine() });

/**
 * Where a file has this text, if it has it once.
 * @type {(file: string, text: string) => number | undefined}
 */
function lineOf(file, text) {
  try {
    const parts = require('node:fs').readFileSync(file, 'utf8').split(text);
    return parts.length === 2 ? parts[0].split('\n').length : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Has `stop` pause for a failure, unless its test has had a stop. A suite's hook has no running test.
 * @type {(stop: (failure: import('./failures.cjs').Failure) => unknown, test: object | undefined, thrown: unknown, isHook: boolean, place?: Outcome) => unknown}
 */
function stopOnce(stop, test, thrown, isHook, place) {
  if (test && hasStopped(test)) return false;
  const isTimeout = /time(d )?out/i.test(describeThrown(thrown).message);
  return stop({ kind: isHook ? 'hook' : 'test', thrown, test: test && noteStop(test, isTimeout), place: { file: place?.file, line: place?.line } });
}

/** Stands for a failed assertion that throws nothing. */
class AssertionError extends Error {}

/** @type {(thrown: unknown) => unknown} */
function failLatest(thrown) {
  if (!latest || latest.failure) return false;
  latest.failure = failed(thrown);
  noteFailing(latest.test);
  return stopOnce(failures.announce, latest.test, thrown, false, latest.failure);
}

/** tape may fail a test after its end, as for a plan that was not met, so it lasts until the next begins. */
function tapeEnds() {
  const { test, failure } = latest ?? {};
  if (test) endTest(test, () => failure ?? { state: test._skip || test._todo ? 'skipped' : 'passed' });
  latest = undefined;
}

/** @type {(test: any, hasBegun?: boolean) => void} */
function tapeStarts(test, hasBegun) {
  if (latest?.test === test) return;
  tapeEnds();
  const name = tapeNames.get(test) ?? test.name;
  latest = { test };
  startTest(test, name, undefined, hasBegun);
  if (!hasBegun) test.on('test', (/** @type {any} */ inner) => tapeNames.set(inner, `${name} > ${inner.name}`));
}

/** @type {(test: any, parentOf: (test: any) => any) => string[]} */
function titlesOf(test, parentOf) {
  const titles = [];
  for (let at = test; parentOf(at); at = parentOf(at)) titles.unshift(at.name);
  return titles;
}

/**
 * A subtest is part of its test.
 * @type {(test: any) => boolean}
 */
const isNodeTest = (test) => test.constructor.name === 'Test' && Boolean(test.parent) && (!test.parent.parent || test.parent.constructor.name === 'Suite');

/** @type {(test: any) => unknown} */
function errorOfNodeTest(test) {
  const subtest = test.error?.failureType === 'subtestsFailed' && test.subtests.find((/** @type {any} */ it) => !it.passed && !it.isTodo);
  return subtest ? errorOfNodeTest(subtest) : (test.error?.cause ?? test.error);
}

/** @param {any} task a test, a suite or a file, whose result has changed */
function onVitestTask(task) {
  const { state, duration, errors } = task.result ?? {};
  if (endedTasks.has(task)) return;
  const { name: fileName, filepath, projectName } = task.file ?? task;
  const titles = titlesOf(task, (it) => !it.filepath && (it.suite ?? it.file)).filter(Boolean);
  const name = [projectName ? `|${projectName}| ${fileName}` : fileName, ...titles].join(' > ');
  const hasEnded = state === 'skip' || (state !== 'run' && duration !== undefined);
  // A suite counts as a test if one of its own hooks fails.
  if (task.tasks?.length > 0 && hasEnded && errors?.length > 0) startTest(task, name, filepath, true);
  if (state === 'run' && (!task.tasks || isScope(name))) startTest(task, name, filepath);
  // The worker of a file that could not be collected is killed with no test's end.
  if (task.filepath && state === 'fail') flush();
  if (!hasEnded) return;
  endedTasks.add(task);
  endTest(task, () => (state === 'fail' ? failed(errors?.[0]) : { state: state === 'skip' || task.fails ? 'skipped' : 'passed' }));
}

module.exports = {
  /**
   * For a script that is about to run.
   * @type {(url: string, readSource: () => string) => void}
   */
  prepareForScript(url, readSource) {
    if (V8_COVERAGE.test(url)) warnOfCoverage();
    if (hooked.has(url)) return;
    for (const [, text, code] of HOOKS.filter(([pattern]) => pattern.test(url))) {
      hooked.add(url);
      onPass(url, readSource(), text, code);
      startFolder ||= process.cwd();
      if (code.includes('mocha')) holdMochaAt(pathOf(url).replace(/runner(?=\.\w+$)/, 'runnable'));
      expectTimeouts();
      expectTests();
    }
  },

  /** @type {(file: string) => (event: {name: string, test: any}) => void} */
  jest: (file) => ({ name, test }) => {
    if (name === 'test_start') startTest(test, fullName(file, titlesOf(test, (it) => it.parent), ' › '), file, test.errors.length > 0);
    if (name === 'test_skip' || name === 'test_todo') endTest(test, () => ({ state: 'skipped' }));
    // By the test's end, Jest has turned an error of `node:assert` into its report.
    if (test?.errors.length > 0 && !jestErrors.has(test)) {
      const [error, place] = [test.errors[0]].flat();
      jestErrors.set(test, [error, place]);
      stopOnce(failures.pause, test, error ?? place, name === 'hook_failure', failed(error ?? place, place));
    }
    if (name !== 'test_done') return;
    // An error may come with another that says where the test is.
    const [error, place] = jestErrors.get(test) ?? [];
    jestErrors.delete(test);
    endTest(test, () => (test.errors.length > 0 ? failed(error ?? place, place) : { state: test.failing ? 'skipped' : 'passed' }));
  },

  /** @type {(testOrHook: any, reason: unknown) => unknown} */
  jestDone(testOrHook, reason) {
    if (testOrHook.failing) return false;
    return stopOnce(failures.announce, isRunning(testOrHook) ? testOrHook : runningTests()[0], reason, false);
  },

  /** @type {(result: object, error: any) => unknown} */
  vitestFails(result, error) {
    const task = /** @type {any[]} */ (runningTests()).find((it) => it.result === result);
    const [thrown] = [error].flat();
    return !task?.fails && stopOnce(failures.announce, task, thrown, describeThrown(thrown).message.startsWith('Hook timed out'));
  },

  /**
   * A condition on each of its calls would cost more than a small test does.
   * @param {Function} updateTask the runner's, which takes the task as its last argument but one
   */
  vitest(updateTask) {
    if (updateTask === heardUpdateTask) return updateTask;
    return (heardUpdateTask = (/** @type {unknown[]} */ ...values) => {
      onVitestTask(values[values.length - 2]);
      return apply(updateTask, undefined, values);
    });
  },

  /** @param {import('node:events').EventEmitter} runner */
  mocha(runner) {
    /** @type {any} */
    let current;
    /** @type {(() => {state: string}) | undefined} */
    let failure;
    // Mocha tells of a test's end before its `afterEach` hooks, so it lasts until something else begins.
    const end = () => {
      const test = current;
      if (test) endTest(test, failure ?? (() => ({ state: test.pending ? 'skipped' : 'passed' })));
      current = failure = undefined;
    };
    const start = (/** @type {any} */ test, hasBegun = false) => {
      end();
      current = test;
      startTest(test, test.fullTitle(), test.file, hasBegun);
    };
    runner.on('suite', end).on('suite end', end).on('end', end);
    runner.on('test', (test) => test.currentRetry() > 0 || start(test));
    // A suite's hook counts as a test if it fails.
    runner.on('hook', (hook) => {
      if (hook.title.startsWith('"after all"')) end();
      if (!current && isScope(hook.fullTitle())) start(hook);
    });
    runner.on('fail', (test, error) => {
      if (!current) start(test, true);
      const outcome = () => placed(failed(error), test.file, () => lineOf(test.file, test.body));
      failure ??= outcome;
      stopOnce(failures.pause, current, error, test.type === 'hook', outcome());
    });
  },

  /**
   * Up to version 26, Jest runs its own copy of Jasmine for each `file`.
   * @type {(env: any, file?: string) => void}
   */
  jasmine(env, file) {
    if (jasmines.has(env)) return;
    jasmines.add(env);
    standIns.clear();
    env.addReporter({
      specStarted(/** @type {any} */ { id, description, fullName: title, filename }) {
        if (description === 'encountered a declaration exception') return void standIns.add(id);
        latest = { id, test: {} };
        startTest(latest.test, fullName(file, [title], ' › '), file ?? (filename && pathOf(filename)));
      },
      specDone(/** @type {any} */ { status, failedExpectations: [first] }) {
        const { test, failure } = latest ?? {};
        const told = () => failed(isObject(first?.error) ? first.error : new AssertionError(first?.message));
        if (test) endTest(test, () => (status === 'failed' ? (failure ?? told()) : { state: status === 'passed' ? status : 'skipped' }));
        latest = undefined;
      },
    });
  },

  /** @type {(id: string, data: {error?: unknown, message?: string}) => unknown} */
  jasmineFails(id, { error, message }) {
    const thrown = error ?? new AssertionError(message);
    if (standIns.delete(id)) return stopOnce(failures.announce, undefined, thrown, true, failed(thrown));
    return id === latest?.id && failLatest(thrown);
  },

  tapeStarts,
  tapeEnds,

  /** @type {(test: any, result: any) => unknown} */
  tapeFails(test, result) {
    if (result.todo) return false;
    tapeStarts(test, true);
    const values = ['actual', 'expected'].filter((side) => side in result).map((side) => `\n${side}: ${preview(result[side])}`);
    const isThrown = result.error === result.actual && isObject(result.error);
    return failLatest(isThrown ? result.error : new AssertionError(result.name + values.join('')));
  },

  /** @param {any} test */
  nodeStarts(test) {
    countPass();
    const file = test.entryFile ?? test.loc?.file;
    if (isNodeTest(test)) startTest(test, fullName(file && pathOf(file), titlesOf(test, (it) => it.parent), ' > '), file && pathOf(file));
  },

  /** @type {(test: any, error: any) => unknown} */
  nodeFails(test, error) {
    // The body of a `describe` sets up as a hook does.
    const isHook = test.constructor.name === 'TestHook' || (test.constructor.name === 'Suite' && error?.failureType === 'testCodeFailure');
    let owner = isHook ? runningTests()[0] : test;
    while (owner && !isRunning(owner)) owner = owner.parent;
    if ((!owner && !isHook) || test.error !== null || test.isTodo || owner?.isTodo || test.expectFailure || error?.failureType === 'subtestsFailed') return false;
    // For a failure of its own making, Node gives the message as the cause too.
    const thrown = error?.cause === undefined || error.failureType === 'testTimeoutFailure' || error.failureType === 'cancelledByParent' ? error : error.cause;
    return stopOnce(failures.announce, owner, thrown, isHook, placed({ state: 'failed' }, test.loc?.file, () => test.loc?.line));
  },

  /** @param {any} test */
  nodeEnds(test) {
    countPass();
    if (test.skipped || test.isTodo) endTest(test, () => ({ state: 'skipped' }));
    else endTest(test, () => (test.passed ? { state: 'passed' } : placed(failed(errorOfNodeTest(test)), test.loc?.file, () => test.loc?.line)));
  },
};
