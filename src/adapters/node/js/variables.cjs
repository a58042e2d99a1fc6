// Hands out DAP variables, and keeps the values behind their references until the program runs on.
'use strict';

const types = require('node:util/types');
const { content } = require('./contents.cjs');
const { stringify } = require('./json.cjs');
const { failure, preview, typeName } = require('./previews.cjs');
const values = require('./values.cjs');

/**
 * The fields are those of `Listing` in `variables.rs`.
 * @typedef {{start: number, count: number, budget: number, extras: string[], scopeIds: number[], fileScopes: number,
 *   mentioned: string[], parameters: string[], unset: string[], isAsync: boolean, level: number | null}} Listing
 */
/** @typedef {{value: unknown, shown: object, budget: number, mayChange: boolean}} Earlier an object before a statement ran */
/** @typedef {{value: unknown, scope?: number, before?: unknown, read?: (name: string) => unknown, earlier?: Earlier}} Local */

const UNSET = values.note('<uninitialized>');
const UNKNOWN = values.note('<unknown: V8 does not show it, and computing it again could have side effects>');

/** @type {Map<number, object>} */
const references = new Map();
let lastReference = 0;
/**
 * For each level of a trace, the variables that its next stop may no longer have in scope.
 * @type {Map<string, Local>[]}
 */
const kept = [];

/**
 * With a `budget` of 0 it has no content.
 * @type {(name: string, value: unknown, budget: number, stringChars?: number) => object}
 */
function variable(name, value, budget, stringChars) {
  try {
    const mcpContent = budget > 0 ? content(value, budget) : undefined;
    const described = { name, value: preview(value, 0, stringChars), type: typeName(value), variablesReference: 0, mcpContent };
    if (!values.isExpandable(value)) return described;
    const { total, items } = values.childrenOf(value);
    if (total === 0) return described;
    lastReference += 1;
    references.set(lastReference, value);
    return { ...described, variablesReference: lastReference, indexedVariables: items, namedVariables: total - (items ?? 0) };
  } catch (thrown) {
    return { name, value: `<cannot be read: ${failure(thrown)}>`, variablesReference: 0, mcpContent: budget > 0 ? null : undefined };
  }
}

/** @type {(described: {mcpContent?: unknown}) => string} */
const contentText = ({ mcpContent }) => stringify(mcpContent);

/**
 * A frame that has ended is read only after its caller has stored the result, perhaps in an object that both hold.
 * @type {(name: string, local: Local, budget: number) => object}
 */
function localVariable(name, { value, earlier }, budget) {
  if (!earlier || earlier.value !== value) return variable(name, value, budget);
  if (!earlier.mayChange) return earlier.shown;
  const isSame = contentText(variable(name, value, earlier.budget)) === contentText(earlier.shown);
  return variable(name, isSame ? value : UNKNOWN, budget);
}

/** @type {(reference: number, start: number, count: number, budget: number) => object[] | undefined} */
function children(reference, start, count, budget) {
  const parent = references.get(reference);
  if (!parent) return undefined;
  const { items = 0, page } = values.childrenOf(parent);
  const entries = types.isMap(parent) ? items : 0;
  return page(start, count).map(([name, value], at) => variable(start + at < entries ? preview(name, 1) : name, value, budget));
}

/** @type {(self: unknown) => boolean} */
const isReceiver = (self) => values.isObject(self) && (types.isProxy(self) || values.own(self, 'globalThis') !== self);

/** @type {(read: (name: string) => unknown, name: string) => unknown} */
function present(read, name) {
  try {
    return read(name);
  } catch {
    return UNSET;
  }
}

/**
 * The variables of several scopes, innermost first. Scopes are copies made at the pause, so after an evaluation `read`
 * fetches the present values.
 * @type {(listing: Listing, read: ((name: string) => unknown) | undefined, scopes: object[]) => Map<string, Local>}
 */
function localsOf(listing, read, scopes) {
  /** @type {Map<string, Local>} */
  const found = new Map();
  for (const [at, object] of scopes.entries()) {
    const isOfFile = at >= scopes.length - listing.fileScopes;
    for (const name of Object.getOwnPropertyNames(object)) {
      if (name.startsWith('__mcp')) continue;
      const inner = found.get(name);
      // A trace needs the last change of a variable that is just being hidden.
      const isVisible = !inner || (inner.value === UNSET && listing.level !== null);
      if (!isVisible || (isOfFile && !listing.mentioned.includes(name))) continue;
      let value = values.own(object, name);
      if (!inner && listing.unset.includes(name)) value = UNSET;
      else if (!inner && read) value = present(read, name);
      if (!isOfFile || !values.isCode(value)) found.set(name, { value, scope: listing.scopeIds[at] });
    }
  }
  for (const [name, local] of kept[listing.level ?? -1] ?? []) {
    const isLive = listing.scopeIds.includes(local.scope ?? -1) && found.get(name)?.value !== UNSET;
    const earlier = listing.scopeIds.length === 0 ? local.earlier : undefined;
    if (!isLive) found.set(name, { ...local, earlier, value: local.read ? present(local.read, name) : local.value });
  }
  return found;
}

/**
 * `objects` has the scopes, then a value for each of the extras.
 * @param {Listing} listing
 * @param {((name: string) => unknown) | undefined} read
 * @param {any[]} objects
 */
function scope(listing, read, ...objects) {
  const scopes = objects.slice(0, objects.length - listing.extras.length);
  const found = localsOf(listing, read, scopes);
  for (const [at, name] of listing.extras.entries()) {
    const value = objects[scopes.length + at];
    // An async function has wrapped its result in a promise by now.
    if (name !== 'this') found.set(name, { value: listing.isAsync ? values.fulfilment(value) : value });
    else if (isReceiver(value)) found.set(name, { value });
  }
  return [...found].slice(listing.start, listing.start + listing.count).map(([name, local]) => ({
    ...localVariable(name, local, listing.budget),
    mcpParameter: listing.parameters.includes(name),
    mcpScope: local.scope,
  }));
}

module.exports = {
  children,
  scope,
  forget: () => references.clear(),
  /** @type {(whole: boolean, budget: number, value: unknown) => object} */
  result: (whole, budget, value) => variable('', value, budget, whole ? Infinity : undefined),
  /** @type {(name: string, ...scopes: object[]) => number} */
  scopeOf: (name, ...scopes) => scopes.findIndex((scope) => Object.hasOwn(scope, name)),

  /** @type {(budget: number, read: (...assigned: unknown[]) => unknown, ...assigned: unknown[]) => object} */
  readWatched(budget, read, ...assigned) {
    try {
      return { value: variable('', read(...assigned), budget) };
    } catch (thrown) {
      return { error: failure(thrown) };
    }
  },

  /**
   * What a call has returned or yielded. Without a value, that is not known.
   * @type {(budget: number, ...given: unknown[]) => object}
   */
  outcome(budget, ...given) {
    const value = given.length > 0 ? given[0] : UNKNOWN;
    const isPending = types.isPromise(value) && values.hiddenFields(value)[0]?.[1] === 'pending';
    return { ...variable('', value, budget), ...(isPending ? { mcpContent: null } : {}) };
  },

  /**
   * Holds on to variables while a statement runs: those in `names`, and all of the first `wholeScopes` scopes. `after`
   * has the values that it gives to the `changed`, if they are known.
   * @param {{level: number, names: string[], changed: string[], assignedByCaller: string[], mayCall: boolean, unset: string[],
   *   wholeScopes: number, scopeIds: number[]}} wanted
   * @param {Record<string, unknown> | undefined} after
   * @param {unknown} self
   * @param {Local['read']} read for the variables that a callee may yet assign to
   * @param {object[]} scopes
   */
  keep({ level, names, changed, assignedByCaller, mayCall, unset, wholeScopes, scopeIds }, after, self, read, ...scopes) {
    kept[level] = new Map(wholeScopes > 0 && isReceiver(self) ? [['this', { value: self }]] : []);
    for (const name of [...names, ...scopes.slice(0, wholeScopes).flatMap(Object.getOwnPropertyNames)]) {
      const at = scopes.findIndex((scope) => Object.hasOwn(scope, name));
      if (at < 0) continue;
      const before = unset.includes(name) ? UNSET : values.own(scopes[at], name);
      let value = before;
      if (changed.includes(name)) value = after ? after[name] : UNKNOWN;
      else if (value === UNSET || values.isCode(value)) continue;
      // Read after the call's end, an outer variable would show what the caller has done with the result.
      const isOverwritten = wholeScopes > 0 && at >= wholeScopes && assignedByCaller.includes(name);
      if (isOverwritten && mayCall && !changed.includes(name)) value = UNKNOWN;
      kept[level].set(name, { value, before, scope: scopeIds[at], read: changed.includes(name) || isOverwritten ? undefined : read });
    }
  },
  /** @type {(level: number, budget: number, mayChange: boolean) => void} */
  keepContents(level, budget, mayChange) {
    for (const [name, local] of kept[level] ?? []) {
      const { value } = local;
      if (values.isObject(value)) local.earlier ??= { value, shown: variable(name, value, budget), budget, mayChange };
    }
  },
  /** @type {(level: number, name: string, value: unknown) => void} */
  keepChanged(level, name, value) {
    const local = kept[level]?.get(name);
    if (local) local.value = value;
  },
  /** @type {(level: number, name: string) => void} */
  keepUnknown: (level, name) => module.exports.keepChanged(level, name, UNKNOWN),
  /** @type {(level: number, name: string) => void} */
  keepUnchanged(level, name) {
    const local = kept[level]?.get(name);
    if (local) local.value = local.before;
  },
  /** @param {number} level */
  forgetKept(level) {
    kept.length = Math.min(kept.length, level);
  },

  /**
   * Evaluates in the saved scopes of a frame that has ended.
   * @type {(expression: string, self: unknown, ...scopes: object[]) => unknown}
   */
  recall(expression, self, ...scopes) {
    const withs = scopes.map((_, at) => `with (arguments[${scopes.length - at}])`).join(' ');
    return new Function(`${withs} return eval(arguments[0])`).call(self, expression, ...scopes);
  },
};
