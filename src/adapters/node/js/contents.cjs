// The whole of a value, as "Contents" in docs/protocol.md describes it.
'use strict';

const types = require('node:util/types');
const { stringify } = require('./json.cjs');
const { atom, describeThrown, patternText, preview, quote } = require('./previews.cjs');
const { bytesOf, childrenOf, className, hiddenFields, isNote, isObject, own } = require('./values.cjs');

/** @typedef {string | null | {type: string, items?: Content[], fields?: [string, Content][]}} Content */

const MAX_DEPTH = 48;
/** A longer text ends in a digest. */
const TEXT_CHARS = 160;
/** Binary data is hashed up to this many bytes for each node of the budget. */
const BYTES_PER_NODE = 1000;
const NAME = /^#?[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;
const INDEX = /^(0|[1-9]\d*)$/;

const { Buffer } = require('node:buffer');
const { apply, ownKeys } = Reflect;
const { propertyIsEnumerable } = Object.prototype;

/** @type {(data: string | NodeJS.ArrayBufferView) => string} */
function digest(data) {
  const bytes = typeof data === 'string' ? Buffer.from(data, 'utf16le') : data;
  return `#${require('node:crypto').createHash('sha1').update(bytes).digest('hex').slice(0, 16)}`;
}

/** @type {(value: string) => string} */
const text = (value) => (value.length > TEXT_CHARS ? quote(value.slice(0, TEXT_CHARS), Infinity) + digest(value) : quote(value, Infinity));

/** @type {(key: string | symbol) => string} */
function segment(key) {
  if (typeof key === 'symbol') return `[${String(key)}]`;
  if (INDEX.test(key)) return `[${key}]`;
  return NAME.test(key) || key.startsWith('[[') ? `.${key}` : `[${text(key)}]`;
}

/**
 * Reading a captured stack makes V8 format it, which may call the program's `Error.prepareStackTrace`.
 * @type {(value: object, key: string | symbol) => boolean}
 */
const isStack = (value, key) => key === 'stack' && (types.isNativeError(value) || !apply(propertyIsEnumerable, value, [key]));

/** @type {(value: unknown, budget: number) => Content} */
function content(value, budget) {
  let left = budget;
  /** @type {Set<object>} */
  const open = new Set();

  /** @type {(value: unknown) => Content} */
  function read(value) {
    left -= 1;
    if (typeof value === 'string') return text(value);
    if (!isObject(value)) return preview(value);
    if (isNote(value)) return ['<empty>', '<uninitialized>'].includes(value.text) ? value.text : null;
    if (open.has(value)) return '(cycle)';
    if (open.size >= MAX_DEPTH) return null;
    open.add(value);
    const node = readObject(value);
    open.delete(value);
    return node;
  }

  /** @type {(type: string, parts: [string, unknown][]) => Content} */
  const record = (type, parts) => (parts.length > left ? null : { type, fields: parts.map(([name, part]) => [name, read(part)]) });

  /** @type {(value: object) => Content} */
  function readObject(value) {
    const type = className(value);
    /** @type {() => [string, unknown][]} */
    const hidden = () => hiddenFields(value).map(([name, field]) => [segment(name), field]);
    if (types.isProxy(value) || types.isPromise(value)) return record(type, hidden());
    if (types.isGeneratorObject(value)) return null;
    if (typeof value === 'function') {
      const name = preview(value);
      return name.endsWith('(anonymous)]') ? name + digest(Function.prototype.toString.call(value)) : name;
    }
    if (types.isDate(value)) return preview(value);
    if (types.isRegExp(value)) return text(patternText(value));
    if (types.isAnyArrayBuffer(value) || types.isDataView(value) || (types.isTypedArray(value) && childrenOf(value).total > left)) {
      const bytes = bytesOf(value);
      return bytes.length > budget * BYTES_PER_NODE ? null : `${type}(${bytes.length} bytes)${digest(bytes)}`;
    }
    // What is left of the values without children hides its state: weak collections and iterators.
    if (!types.isNativeError(value) && atom(value, 0) !== undefined) return null;

    const { items: size, page } = childrenOf(value);
    if (size !== undefined && size > left) return null;
    const items = page(0, size ?? 0);
    const isList = Array.isArray(value) || types.isTypedArray(value);
    const isOwn = (/** @type {string | symbol} */ key) => !isList || typeof key === 'symbol' || !(INDEX.test(key) || key === 'length');
    const keys = ownKeys(value).filter((key) => isOwn(key) && !isStack(value, key));
    if (keys.length > left) return null;
    const parts = [...hidden(), ...keys.map((key) => /** @type {[string, unknown]} */ ([segment(key), own(value, key)]))];
    if (types.isMap(value)) return record(type, [...items.flatMap(entry), ...parts]);
    if (size === undefined) return record(types.isNativeError(value) ? describeThrown(value).type : type, parts);
    if (parts.length === 0) return { type, items: items.map(([, item]) => read(item)) };
    return record(type, [...items.map(([at, item]) => /** @type {[string, unknown]} */ ([`[${at}]`, item])), ...parts]);
  }

  return read(value);
}

/**
 * The parts for one entry of a Map. A key that has no literal is a part too.
 * @type {(entry: [unknown, unknown], at: number) => [string, unknown][]}
 */
function entry([key, value], at) {
  if (isObject(key) || typeof key === 'symbol') return [[`.keys()[${at}]`, key], [`.values()[${at}]`, value]];
  return [[`.get(${typeof key === 'string' ? text(key) : preview(key)})`, value]];
}

module.exports = {
  content,
  /** @type {(one: unknown, other: unknown) => boolean} */
  areAlike: (one, other) => Object.is(one, other) || stringify(content(one, 10000)) === stringify(content(other, 10000)),
};
