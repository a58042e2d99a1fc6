const assert = require('node:assert');
const { test } = require('node:test');
const { inChild, inWorker } = require('./family.js');

test('small', async () => assert.deepStrictEqual([inChild(2), await inWorker(2)], [6, 6]));
test('six', async (t) => {
  await t.test('part', () => assert.strictEqual(inChild(6), 18));
});
test('seven', async () => assert.strictEqual(await inWorker(7), 21));
test('not yet', { todo: true }, () => assert.fail());
