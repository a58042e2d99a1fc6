const assert = require('node:assert');
const { checkout } = require('./shop.js');

const { describe, it } = globalThis.it ? globalThis : require('node:test');

describe('shop', () => {
  it('no discount', () => {
    assert.strictEqual(checkout(100, 0, 1), 105);
  });

  it('big discount threshold', () => {
    assert.strictEqual(checkout(100, 19, 1), 86);
  });

  it('big discount', () => {
    const small = checkout(100, 10, 1);
    const got = checkout(300, 25, 1);
    assert.deepStrictEqual([small, got], [95, 230]); // @assert
  });

  it('small discount', () => {
    assert.strictEqual(checkout(200, 5, 1), 195);
  });
});
