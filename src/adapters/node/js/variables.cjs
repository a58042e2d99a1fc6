// Hands out DAP variables, and keeps the values behind their references until the program runs on.
'use strict';

const types = require('node:util/types');
const { failure, preview, typeName } = require('./previews.cjs');
const values = require('./values.cjs');

/**
 * The fields are those of `Listing` in `variables.rs`.
 * @typedef {{start: number, count: number, extras: string[], fileScopes: number, mentioned: string[],
 *   parameters: string[], isAsync: boolean}} Listing
 */

/** @type {Map<number, object>} */
const references = new Map();
let lastReference = 0;

/** @type {(name: string, value: unknown, stringChars?: number) => object} */
function variable(name, value, stringChars) {
  try {
    const described = { name, value: preview(value, 0, stringChars), type: typeName(value), variablesReference: 0 };
    if (!values.isExpandable(value)) return described;
    const { total, items } = values.childrenOf(value);
    if (total === 0) return described;
    lastReference += 1;
    references.set(lastReference, value);
    return { ...described, variablesReference: lastReference, indexedVariables: items, namedVariables: total - (items ?? 0) };
  } catch (thrown) {
    return { name, value: `<cannot be read: ${failure(thrown)}>`, variablesReference: 0 };
  }
}

/** @type {(reference: number, start: number, count: number) => object[] | undefined} */
function children(reference, start, count) {
  const parent = references.get(reference);
  if (!parent) return undefined;
  const { items = 0, page } = values.childrenOf(parent);
  const entries = types.isMap(parent) ? items : 0;
  return page(start, count).map(([name, value], at) => variable(start + at < entries ? preview(name, 1) : name, value));
}

/**
 * The variables of several scopes, innermost first. `objects` has the scopes, then a value for each of the extras.
 * Scopes are copies made at the pause, so after an evaluation `read` fetches the present values.
 * @param {Listing} listing
 * @param {((name: string) => unknown) | undefined} read
 * @param {any[]} objects
 */
function scope(listing, read, ...objects) {
  const scopes = objects.slice(0, objects.length - listing.extras.length);
  /** @type {Map<string, unknown>} */
  const found = new Map();
  for (const [at, object] of scopes.entries()) {
    const isOfFile = at >= scopes.length - listing.fileScopes;
    for (const name of Object.getOwnPropertyNames(object)) {
      if (found.has(name) || (isOfFile && !listing.mentioned.includes(name))) continue;
      let value = values.own(object, name);
      try {
        if (read) value = read(name);
      } catch {
        value = values.note('<uninitialized>');
      }
      if (!isOfFile || !values.isCode(value)) found.set(name, value);
    }
  }
  for (const [at, name] of listing.extras.entries()) {
    const value = objects[scopes.length + at];
    // An async function has wrapped its result in a promise by now.
    if (name !== 'this') found.set(name, listing.isAsync ? values.fulfilment(value) : value);
    else if (values.isObject(value) && values.own(value, 'globalThis') !== value) found.set(name, value);
  }
  const page = [...found].slice(listing.start, listing.start + listing.count);
  return page.map(([name, value]) => ({ ...variable(name, value), mcpParameter: listing.parameters.includes(name) }));
}

module.exports = {
  children,
  scope,
  forget: () => references.clear(),
  /** @type {(whole: boolean, value: unknown) => object} */
  result: (whole, value) => variable('', value, whole ? Infinity : undefined),

  /**
   * Evaluates in the saved scopes of a frame that has ended.
   * @type {(expression: string, self: unknown, ...scopes: object[]) => unknown}
   */
  recall(expression, self, ...scopes) {
    const withs = scopes.map((_, at) => `with (arguments[${scopes.length - at}])`).join(' ');
    return new Function(`${withs} return eval(arguments[0])`).call(self, expression, ...scopes);
  },
};
