// Writes our own data as JSON. `JSON.stringify` would call a `toJSON` that the program has given to all arrays or objects.
'use strict';

const { stringify: builtIn } = JSON;
const { entries, fromEntries, setPrototypeOf } = Object;
const { isArray } = Array;

/** @type {(data: unknown) => unknown} */
function withoutPrototypes(data) {
  if (typeof data !== 'object' || data === null) return data;
  const copy = isArray(data) ? data.map(withoutPrototypes) : fromEntries(entries(data).map(([name, part]) => [name, withoutPrototypes(part)]));
  return setPrototypeOf(copy, null);
}

/**
 * For data that Node will write, as it does the parameters of a request to its inspector.
 * @type {(data: any) => any}
 */
const shielded = (data) => ('toJSON' in [] ? withoutPrototypes(data) : data);

/** @type {(data: unknown) => string} */
const stringify = (data) => builtIn(shielded(data));

module.exports = { shielded, stringify };
