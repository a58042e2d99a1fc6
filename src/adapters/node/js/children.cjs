// Notices a child process that will not load the debugger, because its environment lacks our `NODE_OPTIONS` or it runs
// under Node's permission model.
'use strict';

const { emit } = require('./notices.cjs');

const { process } = globalThis;
const NODE_PROGRAM = /(^|[\s/\\])(node|nodejs|npm|npx|pnpm|yarn|tsx)(\.exe|\.cmd)?($|[\s"])/;
/** Vitest keeps debuggers out of this helper, which runs none of the user's code. */
const HELPER = /[/\\]vitest[/\\]\S*watchdog/;
const PERMISSION = /(^|[\s='"])--(experimental-)?permission($|[\s'"])/;

/** Part of the path of the preloaded script. */
let mark = '';

/** @type {(words: unknown[], options: unknown) => void} */
function check(words, options) {
  const command = words.join(' ');
  const isReplaced = /\bNODE_OPTIONS=(?!\S*\$\{?NODE_OPTIONS)|\benv\s+(-i|-u\s*NODE_OPTIONS)/.test(command);
  if ((String(options).includes(mark) && !isReplaced) || HELPER.test(command)) return;
  const reason = `\`${command.slice(0, 200)}\` was started without the NODE_OPTIONS that load the debugger.`;
  emit(NODE_PROGRAM.test(command) ? 'mcpUndebugged' : 'mcpBlind', { reason });
}

module.exports = {
  /**
   * The two functions through which every child starts get a breakpoint whose condition looks at their arguments. Unlike
   * a wrapper, that leaves no trace in the program's stacks.
   * @type {(session: import('node:inspector').Session, preloadMark: string) => void}
   */
  watch(session, preloadMark) {
    mark = preloadMark;
    for (const name of ['starting', 'running']) {
      const expression = `__mcpDebugger.childProcesses.functions().${name}`;
      session.post('Runtime.evaluate', { expression }, (_, answer) => {
        const condition = `void __mcpDebugger.childProcesses.${name}(...arguments)`;
        session.post('Debugger.setBreakpointOnFunctionCall', { objectId: answer?.result.objectId, condition });
      });
    }
  },
  functions() {
    const { ChildProcess, spawnSync } = require('node:child_process');
    return { starting: Reflect.get(ChildProcess.prototype, 'spawn'), running: spawnSync };
  },
  /** @param {{args: string[], envPairs: string[]}} options */
  starting({ args, envPairs }) {
    const at = envPairs.findLastIndex((pair) => pair.startsWith('NODE_OPTIONS='));
    const command = args.join(' ');
    if (at < 0 || !NODE_PROGRAM.test(command) || !PERMISSION.test(`${command} ${envPairs[at]}`)) return check(args, envPairs[at]);
    // Before Node 22.17 the child would die of being forbidden to read the preloaded script.
    envPairs[at] = envPairs[at].replace(/--require "(?:[^"\\]|\\.)*" ?/g, (option) => (option.includes(mark) ? '' : option));
    emit('mcpUndebugged', { reason: `Node's permission model forbids debugging \`${command.slice(0, 200)}\`.` });
  },
  /** @param {any[]} values those of `spawnSync` */
  running(...values) {
    const env = values.find((value) => value?.env)?.env ?? process.env;
    check([values[0], ...(values.find(Array.isArray) ?? [])], env.NODE_OPTIONS);
  },
};
