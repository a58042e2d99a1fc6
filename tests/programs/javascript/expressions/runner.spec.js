const assert = require('node:assert');
const shop = require('./shop.js');

it('takes half off', () => {
  const got = shop.checkout(200, 50, 1);
  assert.strictEqual(got, 105); // @assert
});

it('passes', () => assert.strictEqual(shop.seen(), 3));
