// Hears when a web framework is given a request's error, and when that request is answered with a server error.
'use strict';

const { forgetMark, isMarked } = require('./exceptions.cjs');
const { announce } = require('./failures.cjs');
const { sourceOfBuiltin } = require('./rewrite.cjs');
const { onPass, watchScripts } = require('./scripts.cjs');

/** Jest runs a framework in a context of its own, which sees the runtime once it has been shared. */
const SELF = 'globalThis.__mcpDebugger?.requests';

/**
 * Each is the URL of a framework's script, a text in it, and what to run at the next statement.
 * @type {[url: RegExp, text: RegExp, code: string][]}
 */
const HOOKS = [
  [/node_modules.(express[^/\\]*.lib.router.(index|route)|router.(index|lib.route))\.js$/, /function next ?\(err\) \{/, `err&&err!=='route'&&err!=='router'&&${SELF}.given(res,err)`],
  [/node_modules.fastify.lib.error-handler\.js$/, /function handleError ?\(reply, error.*\{/, `${SELF}.given(reply.raw,error)`],
  [/node_modules.koa.lib.context\.js$/, /^ {2}onerror ?\(err\) \{/m, `err!=null&&${SELF}.given(this.res,err)`],
];

/**
 * The latest error of each response that has yet to be sent.
 * @type {WeakMap<object, unknown>}
 */
const errors = new WeakMap();
/** @type {Set<string>} */
const hooked = new Set();
let isWatching = false;

/** @type {(url: string, readSource: () => string) => void} */
function prepareForScript(url, readSource) {
  const hook = HOOKS.find(([pattern]) => pattern.test(url));
  if (!hook || hooked.has(url)) return;
  if (hooked.size === 0) onPass('node:_http_server', sourceOfBuiltin('_http_server'), /function writeHead\(statusCode.*\{/, `${SELF}.answers(this,statusCode)`);
  hooked.add(url);
  onPass(url, readSource(), hook[1], hook[2]);
}

module.exports = {
  watch() {
    if (!isWatching) watchScripts(prepareForScript);
    isWatching = true;
  },

  /**
   * An error handler may yet answer with any status. An error that was never thrown has its frames saved here.
   * @type {(response: import('node:http').ServerResponse, thrown: unknown) => boolean}
   */
  given(response, thrown) {
    if (errors.has(response) && Object.is(errors.get(response), thrown)) return false;
    errors.set(response, thrown);
    if (response.headersSent) return announce({ kind: 'request', thrown });
    return !isMarked(thrown) && announce({ kind: 'passedOn', thrown });
  },

  /** @type {(response: object, status: number) => boolean} */
  answers(response, status) {
    if (!errors.has(response)) return false;
    const thrown = errors.get(response);
    if (status >= 500) return announce({ kind: 'request', thrown });
    forgetMark(thrown);
    return false;
  },
};
