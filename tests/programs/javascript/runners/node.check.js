const assert = require("node:assert");
const { test } = require("node:test");
const { total } = require("./cart.js");

test("expected failures", async () => {
  assert.throws(() => total([1], 5), RangeError);
  assert.throws(() => assert.strictEqual(1, 2));
  await assert.rejects(async () => total([1], 5));
});

test("discount", async () => {
  await null;
  const got = total([10, 20], 10);
  assert.strictEqual(got, 20); // @assert
});

test("escaping error", async () => {
  await null;
  total([1], 9);
});
