// Looks inside the values of the debugged program, without running its getters or proxy traps.
'use strict';

// Node may be half started, so nothing larger is loaded until it is needed.
const types = require('node:util/types');
const { shielded } = require('./json.cjs');

/** The name of a Map's entry is its key, which may be any value. */
/** @typedef {[name: any, value: unknown]} Child */
/** A collection's `items` come first, then the properties. */
/** @typedef {{total: number, items?: number, page: (start: number, count: number) => Child[]}} Children */

/** A longer array's other properties are not listed. */
const LISTED_ITEMS = 200;

// Taken now, since programs and test runners replace globals.
const { getOwnPropertyDescriptor, getPrototypeOf, keys, getOwnPropertySymbols } = Object;
const { apply } = Reflect;
const TypedArray = getPrototypeOf(Uint8Array);

/** Stands for a value that cannot be shown, and says why. */
class Note {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}
const notes = new WeakSet();
/** @type {(text: string) => Note} */
const note = (text) => {
  const made = new Note(text);
  notes.add(made);
  return made;
};

/**
 * @param {unknown} value
 * @returns {value is Note}
 */
const isNote = (value) => notes.has(/** @type {object} */ (value));

/** @type {(value: unknown) => value is object} */
const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

/** @type {(holder: object, name: string, value: object) => any} */
const callGetter = (holder, name, value) => apply(/** @type {Function} */ (getOwnPropertyDescriptor(holder, name)?.get), value, []);

/** @type {(value: ArrayBufferLike | NodeJS.ArrayBufferView) => Uint8Array} */
function bytesOf(value) {
  if (types.isAnyArrayBuffer(value)) return new Uint8Array(value);
  const holder = types.isDataView(value) ? DataView.prototype : TypedArray.prototype;
  const [buffer, offset, length] = ['buffer', 'byteOffset', 'byteLength'].map((name) => callGetter(holder, name, value));
  return new Uint8Array(buffer, offset, length);
}

/**
 * An own property's value, or a note in place of an accessor.
 * @type {(object: object, key: PropertyKey) => unknown}
 */
function own(object, key) {
  try {
    const found = getOwnPropertyDescriptor(object, key);
    if (!found) return note('<empty>');
    if ('value' in found) return found.value;
    return note(found.get ? '[Getter]' : '[Setter]');
  } catch {
    return note('<uninitialized>');
  }
}

/** @type {(object: object | null, key: PropertyKey) => any} */
function inherited(object, key) {
  for (; object && !types.isProxy(object); object = getPrototypeOf(object)) {
    const found = getOwnPropertyDescriptor(object, key);
    if (found) return found.value;
  }
  return undefined;
}

/** @type {(value: object) => string} */
function className(value) {
  if (types.isProxy(value)) return 'Proxy';
  if (types.isModuleNamespaceObject(value)) return 'Module';
  const maker = inherited(getPrototypeOf(value), 'constructor');
  const name = typeof maker === 'function' ? inherited(maker, 'name') : '';
  return typeof name === 'string' && name ? name : 'Object';
}

/** @type {WeakMap<object, boolean>} */
const privateClasses = new WeakMap();

/** @type {(prototype: object | null) => boolean} */
function declaresPrivate(prototype) {
  if (!prototype || types.isProxy(prototype)) return false;
  let found = privateClasses.get(prototype);
  if (found === undefined) {
    const maker = own(prototype, 'constructor');
    const text = typeof maker === 'function' ? Function.prototype.toString.call(maker) : '';
    found = (text.startsWith('class') && /[\s;{}]#[\w$]/.test(text)) || declaresPrivate(getPrototypeOf(prototype));
    privateClasses.set(prototype, found);
  }
  return found;
}

/**
 * A session with this thread's own inspector, which answers at once. Values reach it and come back through `slot`.
 * @type {{session?: any, slot?: unknown}}
 */
const inspection = {};

/** @type {(method: string, params: object) => any} */
function askInspector(method, params) {
  if (!inspection.session) {
    inspection.session = new (require('node:inspector').Session)();
    inspection.session.connect();
  }
  let answer;
  inspection.session.post(`Runtime.${method}`, shielded(params), (/** @type {unknown} */ _, /** @type {unknown} */ result) => (answer = result));
  return answer ?? {};
}

/**
 * What only the inspector can see: private fields, a promise's state, a proxy's target.
 * @type {(value: object) => Child[]}
 */
function hiddenFields(value) {
  const special = types.isProxy(value) || types.isPromise(value) || types.isGeneratorObject(value) || types.isBoxedPrimitive(value);
  if (!special && !declaresPrivate(getPrototypeOf(value))) return [];
  inspection.slot = value;
  const objectGroup = 'inspection';
  const objectId = askInspector('evaluate', { expression: '__mcpDebugger.inspection.slot', objectGroup }).result?.objectId;
  const all = askInspector('getProperties', { objectId, ownProperties: true, nonIndexedPropertiesOnly: true });
  const wanted = /^#|^\[\[(Promise(State|Result)|Target|GeneratorState|PrimitiveValue)\]\]$/;
  /** @type {{name: string, value: any}[]} */
  const fields = [...(all.internalProperties ?? []), ...(all.privateProperties ?? [])].filter((field) => wanted.test(field.name) && field.value);
  const functionDeclaration = 'function (...values) { __mcpDebugger.inspection.slot = values; }';
  const values = fields.map(({ value: { objectId, value, unserializableValue } }) => ({ objectId, value, unserializableValue }));
  inspection.slot = [];
  askInspector('callFunctionOn', { objectId, functionDeclaration, arguments: values });
  askInspector('releaseObjectGroup', { objectGroup });
  const read = /** @type {unknown[]} */ (inspection.slot);
  inspection.slot = undefined;
  return read.map((item, at) => [fields[at].name, item]);
}

/** @type {(list: Child[]) => Children} */
const listed = (list) => ({ total: list.length, page: (start, count) => list.slice(start, start + count) });

/** @type {(total: number, open: () => Iterable<any>, child: (item: any, at: number) => Child) => Children} */
function iterated(total, open, child) {
  /** @type {Children['page']} */
  const page = (start, count) => {
    const found = [];
    let at = 0;
    for (const item of open()) {
      if (at >= start + count) break;
      if (at >= start) found.push(child(item, at));
      at += 1;
    }
    return found;
  };
  return { total, page };
}

/** @type {(value: object) => Children | undefined} */
function itemsOf(value) {
  if (Array.isArray(value) || types.isTypedArray(value)) {
    const total = Array.isArray(value) ? value.length : callGetter(TypedArray.prototype, 'length', value);
    /** @type {Children['page']} */
    const page = (start, count) => Array.from({ length: Math.min(count, total - start) }, (_, at) => [`${start + at}`, own(value, start + at)]);
    return { total, page };
  }
  if (types.isMap(value)) {
    return iterated(callGetter(Map.prototype, 'size', value), () => Map.prototype.entries.call(value), (entry) => entry);
  }
  if (types.isSet(value)) {
    return iterated(callGetter(Set.prototype, 'size', value), () => Set.prototype.values.call(value), (item, at) => [`${at}`, item]);
  }
  return undefined;
}

/** @type {(first: Children, second: Children) => Children} */
const joined = (first, second) => ({
  total: first.total + second.total,
  page: (start, count) => [
    ...first.page(start, count),
    ...second.page(Math.max(0, start - first.total), Math.max(0, count - Math.max(0, first.total - start))),
  ],
});

/** @type {(value: object) => Children} */
function childrenOf(value) {
  if (types.isProxy(value)) return listed(hiddenFields(value));
  const items = itemsOf(value);
  if (!items) return propertiesOf(value, false);
  // An array's properties can be listed only together with all of its indices.
  const isList = !types.isMap(value) && !types.isSet(value);
  return { ...(isList && items.total > LISTED_ITEMS ? items : joined(items, propertiesOf(value, isList))), items: items.total };
}

/** @type {(value: object, isList: boolean) => Children} */
function propertiesOf(value, isList) {
  const fixed = hiddenFields(value);
  if (types.isNativeError(value)) {
    const hidden = ['message', 'cause', 'errors'].filter((name) => getOwnPropertyDescriptor(value, name)?.enumerable === false);
    fixed.push(...hidden.map((name) => /** @type {Child} */ ([name, own(value, name)])));
  }
  const symbols = getOwnPropertySymbols(value).filter((symbol) => getOwnPropertyDescriptor(value, symbol)?.enumerable);
  const strings = types.isModuleNamespaceObject(value) ? Object.getOwnPropertyNames(value) : keys(value);
  const names = [...(isList ? strings.filter((name) => !/^(0|[1-9]\d*)$/.test(name)) : strings), ...symbols];
  /** @type {(key: string | symbol) => Child} */
  const child = (key) => [typeof key === 'symbol' ? `[${String(key)}]` : key, own(value, key)];
  return joined(listed(fixed), { total: names.length, page: (start, count) => names.slice(start, start + count).map(child) });
}

/**
 * Whether a value is a function or an imported module, and so not data.
 * @type {(value: unknown) => boolean}
 */
function isCode(value) {
  if (!isObject(value) || types.isProxy(value) || notes.has(value)) return false;
  if (typeof value === 'function' || types.isModuleNamespaceObject(value)) return true;
  const { items, page } = childrenOf(value);
  const first = items === undefined ? page(0, 12) : [];
  const code = first.filter(([, item]) => typeof item === 'function' || isNote(item));
  return code.length * 2 > first.length;
}

/**
 * @param {unknown} value
 * @returns {value is object}
 */
const isExpandable = (value) => isObject(value) && !notes.has(value);

/**
 * What a fulfilled promise holds. Anything else is given back as it is.
 * @type {(value: unknown) => unknown}
 */
function fulfilment(value) {
  const [state, result] = types.isPromise(value) ? hiddenFields(value).map(([, item]) => item) : [];
  return state === 'fulfilled' ? result : value;
}

/** @type {(value: unknown, name: string) => boolean} */
const hasMethod = (value, name) => value !== null && value !== undefined && typeof inherited(Object(value), name) === 'function';

module.exports = {
  askInspector,
  bytesOf,
  callGetter,
  childrenOf,
  className,
  fulfilment,
  hasMethod,
  hiddenFields,
  inherited,
  inspection,
  isCode,
  isExpandable,
  isNote,
  isObject,
  note,
  own,
};
