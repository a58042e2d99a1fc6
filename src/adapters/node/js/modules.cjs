// What an expression needs in order to use the names of a compiled module, and `await`. `names.rs` writes the calls.
'use strict';

const types = require('node:util/types');
const { askInspector, hiddenFields, inherited, inspection, isObject, own } = require('./values.cjs');

const { Map, Promise, ReferenceError, WeakRef } = globalThis;

/** @type {WeakRef<Map<string, any>> | undefined} */
let jestRegistry;

/**
 * Jest keeps its modules in a map that nothing public leads to, so the heap is searched for it.
 * @type {(file: string) => Map<string, any> | undefined}
 */
function findJestRegistry(file) {
  const objectGroup = 'registry';
  const prototypeObjectId = askInspector('evaluate', { expression: 'Map.prototype', objectGroup }).result?.objectId;
  const objectId = askInspector('queryObjects', { prototypeObjectId, objectGroup }).objects?.objectId;
  inspection.slot = [];
  askInspector('callFunctionOn', { objectId, functionDeclaration: 'function () { __mcpDebugger.inspection.slot = this; }' });
  askInspector('releaseObjectGroup', { objectGroup });
  const maps = /** @type {unknown[]} */ (inspection.slot).filter(types.isMap);
  inspection.slot = undefined;
  const moduleIn = (/** @type {object} */ map) => Map.prototype.get.call(map, file);
  const holders = maps.filter((map) => isObject(moduleIn(map)) && own(moduleIn(map), 'filename') === file);
  return new Set(holders.map(moduleIn)).size === 1 ? /** @type {Map<string, any>} */ (holders[0]) : undefined;
}

/** @type {(file: string, isInJest: boolean) => unknown} */
function exportsOf(file, isInJest) {
  if (!isInJest) return Reflect.get(require('node:module'), '_cache')[file]?.exports;
  if (!jestRegistry?.deref()?.has(file)) {
    const found = findJestRegistry(file);
    jestRegistry = found && new WeakRef(found);
  }
  return jestRegistry?.deref()?.get(file)?.exports;
}

/** @type {(name: string) => Error} */
const notKept = (name) => new ReferenceError(`${name} cannot be read here: V8 keeps a file's variable only if one of its functions uses it`);

module.exports = {
  /**
   * `read` gives the variable that holds the module. Without a `key`, the name stands for all of that.
   * @type {(name: string, read: () => any, key: string | null) => unknown}
   */
  imported(name, read, key) {
    let holder;
    try {
      holder = read();
    } catch {
      throw notKept(name);
    }
    if (key === null) return holder;
    if (key in Object(holder)) return holder[key];
    throw new ReferenceError(`${name} cannot be read: its compiled module has no export named ${key}`);
  },

  /** @type {(name: string, read: () => unknown, file: string, isInJest: boolean) => unknown} */
  exported(name, read, file, isInJest) {
    try {
      return read();
    } catch (thrown) {
      if (!/is not defined/.test(inherited(Object(thrown), 'message'))) throw thrown;
    }
    const all = Object(exportsOf(file, isInJest));
    if (name in all) return all[name];
    throw notKept(name);
  },

  /**
   * Stands for `await`. `isNew` says that the expression has made the promise, so that nothing else would handle its
   * rejection, of which Node would die.
   * @type {(isNew: boolean, value: any) => unknown}
   */
  awaited(isNew, value) {
    if (!types.isPromise(value)) {
      if (typeof value?.then !== 'function') return value;
      throw new Error('Cannot await this while paused: it is not a native promise, and its `then` would be called by the event loop, which is stopped');
    }
    const [state, result] = hiddenFields(value).map(([, item]) => item);
    if (state === 'fulfilled') return result;
    if (isNew) Promise.prototype.then.call(value, undefined, () => {});
    if (state === 'rejected') throw result;
    throw new Error(
      'The promise is pending, and cannot settle while the program is paused, since no timer, I/O or promise callback runs. ' +
        'Its work goes on when the program does: keep it, as in `globalThis.p = f()`, and evaluate `await p` at a later stop',
    );
  },
};
