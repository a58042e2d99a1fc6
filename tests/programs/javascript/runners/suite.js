const assert = require('node:assert');
const { discount } = require('./shop.js');

const { describe, it } = globalThis.describe ? globalThis : require('node:test');

describe('sound', () => {
  it('small', () => assert.equal(discount(100, 10), 10));
});

describe('broken', () => {
  const got = discount(300, 25);
  assert.equal(got, 75); // @assert
});
