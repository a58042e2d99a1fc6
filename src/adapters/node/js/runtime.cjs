// `__mcpDebugger`, through which the adapter calls the other files of this folder in each debugged thread.
'use strict';

const { standsAt } = require('./callers.cjs');
const calls = require('./calls.cjs');
const childProcesses = require('./children.cjs');
const clocks = require('./clocks.cjs');
const compiles = require('./compiles.cjs');
const { areAlike } = require('./contents.cjs');
const detour = require('./detour.cjs');
const exceptions = require('./exceptions.cjs');
const failures = require('./failures.cjs');
const modules = require('./modules.cjs');
const observer = require('./observer.cjs');
const recorder = require('./recorder.cjs');
const repeats = require('./repeats.cjs');
const requests = require('./requests.cjs');
const rules = require('./rules.cjs');
const runners = require('./runners.cjs');
const scripts = require('./scripts.cjs');
const shortcuts = require('./shortcuts.cjs');
const { hasMethod, inspection } = require('./values.cjs');
const variables = require('./variables.cjs');
const waits = require('./waits.cjs');

const { process } = globalThis;

/** The workers that have not begun to run their code. */
const starting = new Set();

/** @param {import('node:worker_threads').Worker} worker */
function onWorker(worker) {
  const started = () => starting.delete(worker);
  starting.add(worker.once('online', started).once('exit', started));
}

module.exports = Object.freeze({
  ...exceptions,
  ...scripts,
  ...variables,
  areAlike,
  calls,
  childProcesses,
  clocks,
  compiles,
  detour,
  failures,
  hasMethod,
  inspection,
  modules,
  observer,
  recorder,
  repeats,
  requests,
  rules,
  runners,
  shortcuts,
  standsAt,
  starting,
  waits,

  /** @param {string} preloadFolder */
  gateScripts(preloadFolder) {
    scripts.gateScripts(preloadFolder, (url, readSource) => {
      clocks.prepareForScript(url);
      runners.prepareForScript(url, readSource);
    });
  },

  /** @param {() => void} task */
  soon: (task) => void require('node:timers').setImmediate(task),

  /** Whether Node is still starting, or is known to pause by itself when it has. */
  mayBreakOnStart: () => !process.execArgv || /--inspect-brk/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`),

  dispose() {
    process.off('uncaughtExceptionMonitor', exceptions.dying).off('worker', onWorker);
    observer.finish();
    scripts.closeGate();
    calls.unwatch();
    inspection.session?.disconnect();
    inspection.session = undefined;
    variables.forget();
    Reflect.deleteProperty(globalThis, '__mcpDebugger');
  },
});

process.on('uncaughtExceptionMonitor', exceptions.dying).on('worker', onWorker);
