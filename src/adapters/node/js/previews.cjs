// One line for each value, in the grammar of docs/protocol.md.
'use strict';

const types = require('node:util/types');
const { callGetter, childrenOf, className, hiddenFields, inherited, isNote, isObject } = require('./values.cjs');

/** How much a string shows by itself, and inside another value. */
const STRING_CHARS = 8192;
const NESTED_STRING_CHARS = 160;
const PREVIEW_CHARS = 240;
const IDENTIFIER = /^(#?[\p{ID_Start}$_][\p{ID_Continue}$]*|\d+|\[.*\])$/u;
const PATTERN_FLAGS = { hasIndices: 'd', global: 'g', ignoreCase: 'i', multiline: 'm', dotAll: 's', unicode: 'u', unicodeSets: 'v', sticky: 'y' };

// Taken now, since programs and test runners replace globals.
const { stringify } = JSON;
const { apply } = Reflect;
const { DOMException } = globalThis;
const dateText = Date.prototype.toISOString;

/** @type {(text: string, limit: number) => string} */
function quote(text, limit) {
  // A cut must not split a surrogate pair.
  const shown = text.length > limit && /[\ud800-\udbff]/.test(text[limit - 1]) ? limit - 1 : limit;
  const escaped = stringify(text.slice(0, shown)).slice(1, -1);
  const body = escaped.replace(/\\.|'/g, (found) => {
    if (found === '\\"') return '"';
    return found === "'" ? "\\'" : found;
  });
  return text.length > shown ? `'${body}'…${text.length - shown} more` : `'${body}'`;
}

/**
 * Any other text, on one line and within bounds.
 * @type {(text: string) => string}
 */
function clip(text) {
  const line = text.slice(0, PREVIEW_CHARS).replaceAll('\n', '\\n').replaceAll('\r', '\\r');
  return text.length > PREVIEW_CHARS ? `${line}…` : line;
}

/**
 * Its `toString` would call the getters of a subclass.
 * @type {(pattern: RegExp) => string}
 */
function patternText(pattern) {
  const flags = Object.entries(PATTERN_FLAGS).filter(([name]) => callGetter(RegExp.prototype, name, pattern));
  return `/${callGetter(RegExp.prototype, 'source', pattern)}/${flags.map(([, letter]) => letter).join('')}`;
}

/**
 * The text for values that are not shown by their children.
 * @type {(value: object, depth: number) => string | undefined}
 */
function atom(value, depth) {
  if (isNote(value)) return value.text;
  if (types.isProxy(value)) return `Proxy(${preview(hiddenFields(value)[0]?.[1], depth)})`;
  if (typeof value === 'function') {
    const name = inherited(value, 'name');
    const kind = Function.prototype.toString.call(value).startsWith('class') ? 'class' : 'Function';
    return `[${kind} ${typeof name === 'string' && name ? name : '(anonymous)'}]`;
  }
  if (types.isDate(value)) return Number.isNaN(Date.prototype.getTime.call(value)) ? 'Invalid Date' : apply(dateText, value, []);
  if (types.isRegExp(value)) return clip(patternText(value));
  if (types.isNativeError(value)) {
    const { type, message } = describeThrown(value);
    return message ? `${type}: ${clip(message)}` : type;
  }
  if (types.isArrayBuffer(value)) return `ArrayBuffer(${callGetter(ArrayBuffer.prototype, 'byteLength', value)})`;
  if (types.isDataView(value)) return `DataView(${callGetter(DataView.prototype, 'byteLength', value)})`;
  const tag = inherited(value, Symbol.toStringTag);
  if (typeof tag === 'string' && /^WeakRef$| Iterator$/.test(tag)) return `${tag} {<contents unknown>}`;
  if (types.isWeakMap(value) || types.isWeakSet(value)) return `${className(value)} {<entries unknown>}`;
  if (types.isPromise(value)) {
    const [state, result] = hiddenFields(value).map(([, item]) => item);
    return `Promise {<${state}>${state === 'pending' ? '' : ` ${preview(result, depth + 1)}`}}`;
  }
  return undefined;
}

/**
 * One line for a value. `depth` is how far it lies inside the value that was asked for.
 * @type {(value: unknown, depth?: number, stringChars?: number) => string}
 */
function preview(value, depth = 0, stringChars = depth === 0 ? STRING_CHARS : NESTED_STRING_CHARS) {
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
  let prefix = indexed ? `${name}(${size}) ` : `${name} `;
  if (name === 'Object' || name === 'Array') prefix = '';
  /** @type {string[]} */
  const items = [];
  let room = PREVIEW_CHARS >> depth;
  for (const [key, item] of page(0, depth > 2 ? 0 : 40)) {
    if (room <= 0) break;
    let label = '';
    if (items.length >= (size ?? 0)) label = `${IDENTIFIER.test(key) ? key : quote(key, 60)}: `;
    else if (types.isMap(value)) label = `${preview(key, depth + 1)} => `;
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
  if (isNote(value)) return '';
  return typeof value === 'function' ? 'function' : className(value);
}

/**
 * It keeps its name and message behind getters. Node's own are called, and they refuse any other class of that name.
 * @type {(thrown: object) => {type: string, message: string} | undefined}
 */
function describeDomException(thrown) {
  try {
    const { prototype } = DOMException;
    return { type: callGetter(prototype, 'name', thrown), message: callGetter(prototype, 'message', thrown) };
  } catch {
    return undefined;
  }
}

/** @type {(thrown: unknown) => {type: string, message: string}} */
function describeThrown(thrown) {
  const message = isObject(thrown) ? inherited(thrown, 'message') : thrown;
  if (!isObject(thrown)) return { type: typeName(thrown), message: String(thrown) };
  if (typeof message === 'string') {
    const name = inherited(thrown, 'name');
    const type = className(thrown);
    const isVague = type === 'Error' || (type === 'Object' && types.isNativeError(thrown));
    return { type: isVague && typeof name === 'string' ? name : type, message };
  }
  const described = className(thrown) === 'DOMException' ? describeDomException(thrown) : undefined;
  if (described) return described;
  return { type: typeName(thrown), message: types.isNativeError(thrown) ? '' : preview(thrown) };
}

/** @type {(thrown: unknown) => string} */
function failure(thrown) {
  const { type, message } = describeThrown(thrown);
  return `${type}: ${message}`;
}

module.exports = { atom, describeThrown, failure, patternText, preview, quote, typeName };
