/* global test, expect */
const { total } = require("./cart.js");

test("expected failures", async () => {
  expect(() => total([1], 5)).toThrow(RangeError);
  expect(() => expect(1).toBe(2)).toThrow();
  await expect((async () => total([1], 5))()).rejects.toThrow();
});

test("discount", async () => {
  await null;
  const got = total([10, 20], 10);
  expect(got).toBe(20); // @assert
});

test("escaping error", async () => {
  await null;
  total([1], 9);
});
