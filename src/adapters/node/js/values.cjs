// Describes values inside the debugged program, within bounds and without running its getters or proxy traps.
'use strict';

// Node may be half started, so nothing larger is loaded until it is needed.
const types = require('node:util/types');

/** @typedef {[name: string, value: unknown]} Child */
/** A collection's `items` come first, then the properties. */
/** @typedef {{total: number, items?: number, page: (start: number, count: number) => Child[]}} Children */

const PREVIEW_CHARS = 240;
const NESTED_STRING_CHARS = 160;
const LISTED_ITEMS = 200;
const IDENTIFIER = /^(#?[\p{ID_Start}$_][\p{ID_Continue}$]*|\d+|\[.*\])$/u;

// Taken now, since programs and test runners replace globals.
const { getOwnPropertyDescriptor, getPrototypeOf, keys, getOwnPropertySymbols } = Object;
const { stringify } = JSON;
const { apply } = Reflect;
const dateText = Date.prototype.toISOString;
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

/** @type {(value: unknown) => value is object} */
const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

/** @type {(holder: object, name: string, value: object) => any} */
const builtin = (holder, name, value) => apply(/** @type {Function} */ (getOwnPropertyDescriptor(holder, name)?.get), value, []);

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

/** @type {{session?: any, held?: unknown}} */
const probe = {};

/**
 * What only the inspector can see: private fields, a promise's state, a proxy's target.
 * @type {(value: object) => Child[]}
 */
function concealed(value) {
  const special = types.isProxy(value) || types.isPromise(value) || types.isGeneratorObject(value) || types.isBoxedPrimitive(value);
  if (!special && !declaresPrivate(getPrototypeOf(value))) return [];
  if (!probe.session) (probe.session = new (require('node:inspector').Session)()).connect();
  /** @type {(method: string, params: object) => any} */
  const ask = (method, params) => {
    let answer;
    probe.session.post(`Runtime.${method}`, params, (/** @type {unknown} */ _, /** @type {unknown} */ result) => (answer = result));
    return answer ?? {};
  };
  probe.held = value;
  const objectGroup = 'probe';
  const objectId = ask('evaluate', { expression: '__mcpDebugger.probe.held', objectGroup }).result?.objectId;
  const all = ask('getProperties', { objectId, ownProperties: true, nonIndexedPropertiesOnly: true });
  const wanted = /^#|^\[\[(Promise(State|Result)|Target|GeneratorState|PrimitiveValue)\]\]$/;
  /** @type {{name: string, value: any}[]} */
  const fields = [...(all.internalProperties ?? []), ...(all.privateProperties ?? [])].filter((field) => wanted.test(field.name) && field.value);
  const functionDeclaration = 'function (...values) { __mcpDebugger.probe.held = values; }';
  const values = fields.map(({ value: { objectId, value, unserializableValue } }) => ({ objectId, value, unserializableValue }));
  probe.held = [];
  ask('callFunctionOn', { objectId, functionDeclaration, arguments: values });
  ask('releaseObjectGroup', { objectGroup });
  const read = /** @type {unknown[]} */ (probe.held);
  probe.held = undefined;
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
    const total = Array.isArray(value) ? value.length : builtin(TypedArray.prototype, 'length', value);
    /** @type {Children['page']} */
    const page = (start, count) => Array.from({ length: Math.min(count, total - start) }, (_, at) => [`${start + at}`, own(value, start + at)]);
    return { total, page };
  }
  if (types.isMap(value)) {
    return iterated(builtin(Map.prototype, 'size', value), () => Map.prototype.entries.call(value), ([key, item]) => [preview(key, 1), item]);
  }
  if (types.isSet(value)) {
    return iterated(builtin(Set.prototype, 'size', value), () => Set.prototype.values.call(value), (item, at) => [`${at}`, item]);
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
  if (types.isProxy(value)) return listed(concealed(value));
  const items = itemsOf(value);
  if (!items) return propertiesOf(value, false);
  // An array's properties can be listed only together with all of its indices.
  const isList = !types.isMap(value) && !types.isSet(value);
  return { ...(isList && items.total > LISTED_ITEMS ? items : joined(items, propertiesOf(value, isList))), items: items.total };
}

/** @type {(value: object, isList: boolean) => Children} */
function propertiesOf(value, isList) {
  const fixed = concealed(value);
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

/** @type {(text: string, limit: number) => string} */
function quote(text, limit) {
  const body = stringify(text.slice(0, limit)).slice(1, -1).replace(/\\.|'/g, (found) => (found === '\\"' ? '"' : found === "'" ? "\\'" : found));
  return text.length > limit ? `'${body}…' (${text.length} chars)` : `'${body}'`;
}

/**
 * The text for values that are not shown by their children.
 * @type {(value: object, depth: number) => string | undefined}
 */
function atom(value, depth) {
  if (notes.has(value)) return /** @type {Note} */ (value).text;
  if (types.isProxy(value)) return `Proxy(${preview(concealed(value)[0]?.[1], depth)})`;
  if (typeof value === 'function') {
    const name = inherited(value, 'name');
    const kind = Function.prototype.toString.call(value).startsWith('class') ? 'class' : 'Function';
    return `[${kind} ${typeof name === 'string' && name ? name : '(anonymous)'}]`;
  }
  if (types.isDate(value)) return Number.isNaN(Date.prototype.getTime.call(value)) ? 'Invalid Date' : apply(dateText, value, []);
  if (types.isRegExp(value)) return RegExp.prototype.toString.call(value);
  if (types.isNativeError(value)) {
    const { type, message } = describeThrown(value);
    return message ? `${type}: ${message.length > PREVIEW_CHARS ? `${message.slice(0, PREVIEW_CHARS)}…` : message}` : type;
  }
  if (types.isArrayBuffer(value)) return `ArrayBuffer(${builtin(ArrayBuffer.prototype, 'byteLength', value)})`;
  if (types.isDataView(value)) return `DataView(${builtin(DataView.prototype, 'byteLength', value)})`;
  const tag = inherited(value, Symbol.toStringTag);
  if (typeof tag === 'string' && /^WeakRef$| Iterator$/.test(tag)) return `${tag} {<contents unknown>}`;
  if (types.isWeakMap(value) || types.isWeakSet(value)) return `${className(value)} {<entries unknown>}`;
  if (types.isPromise(value)) {
    const [state, result] = concealed(value).map(([, item]) => item);
    return `Promise {<${state}>${state === 'pending' ? '' : ` ${preview(result, depth + 1)}`}}`;
  }
  return undefined;
}

/**
 * One line for a value. `depth` is how far it lies inside the value that was asked for.
 * @type {(value: unknown, depth?: number, stringChars?: number) => string}
 */
function preview(value, depth = 0, stringChars = NESTED_STRING_CHARS) {
  if (typeof value === 'string') return quote(value, stringChars);
  if (typeof value === 'bigint') return `${value}n`;
  if (!isObject(value)) return Object.is(value, -0) ? '-0' : String(value);
  const whole = atom(value, depth);
  if (whole !== undefined) return whole;

  const name = className(value);
  const { total, items: size, page } = childrenOf(value);
  const indexed = size !== undefined;
  const collection = types.isMap(value) || types.isSet(value);
  const [open, close] = indexed && !collection ? '[]' : '{}';
  const prefix = name === 'Object' || name === 'Array' ? '' : indexed ? `${name}(${size}) ` : `${name} `;
  /** @type {string[]} */
  const items = [];
  let room = PREVIEW_CHARS >> depth;
  for (const [key, item] of page(0, depth > 2 ? 0 : 40)) {
    if (room <= 0) break;
    let label = types.isMap(value) ? `${key} => ` : '';
    if (items.length >= (size ?? 0)) label = `${IDENTIFIER.test(key) ? key : quote(key, 60)}: `;
    const text = label + preview(item, depth + 1);
    items.push(text);
    room -= text.length + 2;
  }
  if (total > items.length) items.push(`…${total - items.length} more`);
  return `${prefix}${open}${items.join(', ')}${close}`;
}

/** @type {(value: unknown) => string} */
function typeName(value) {
  if (!isObject(value)) return value === null ? 'null' : typeof value;
  return notes.has(value) ? '' : typeof value === 'function' ? 'function' : className(value);
}

/** @type {(thrown: unknown) => {type: string, message: string}} */
function describeThrown(thrown) {
  const message = isObject(thrown) ? inherited(thrown, 'message') : thrown;
  if (!isObject(thrown)) return { type: typeName(thrown), message: String(thrown) };
  if (typeof message === 'string') {
    const name = inherited(thrown, 'name');
    const type = className(thrown);
    return { type: type === 'Error' && typeof name === 'string' ? name : type, message };
  }
  // DOMException keeps both behind getters, which are Node's own.
  if (className(thrown) === 'DOMException') return { type: Reflect.get(thrown, 'name'), message: Reflect.get(thrown, 'message') };
  return { type: typeName(thrown), message: types.isNativeError(thrown) ? '' : preview(thrown) };
}

/** @type {(thrown: unknown) => string} */
function failure(thrown) {
  const { type, message } = describeThrown(thrown);
  return `${type}: ${message}`;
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
  const code = first.filter(([, item]) => typeof item === 'function' || notes.has(/** @type {object} */ (item)));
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
  const [state, result] = types.isPromise(value) ? concealed(value).map(([, item]) => item) : [];
  return state === 'fulfilled' ? result : value;
}

module.exports = { childrenOf, describeThrown, failure, fulfilment, isCode, isExpandable, isObject, listed, note, own, preview, probe, typeName };
