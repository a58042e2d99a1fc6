const assert = require('node:assert');
const test = require('node:test');
const shop = require('./shop.js');

test('takes half off', () => {
  const got = shop.checkout(200, 50, 1);
  assert.strictEqual(got, 105); // @assert
});

test('waits', async () => {
  await null;
  const later = shop.checkout(100, 50, 1);
  assert.strictEqual(later, 55); // @later
});
