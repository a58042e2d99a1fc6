import { expect, test } from "vitest";
import { never, refuse } from "./cases.cjs";

test("passes", async () => {
  await expect(Promise.resolve(1)).resolves.toBe(1);
  await expect(refuse()).rejects.toThrow();
});

test("resolves", async () => {
  const wanted = 2;
  await expect(Promise.resolve(1)).resolves.toBe(wanted); // @resolves
});

test("rejects", async () => {
  for (const value of [7]) {
    await expect(Promise.resolve(value)).rejects.toThrow(); // @rejects
  }
});

test("timeout", async () => {
  let step = 1;
  await null;
  step = 2;
  await never(); // @timeout
}, 400);

test.fails("is meant to fail", async () => {
  await expect(Promise.resolve(1)).resolves.toBe(2);
});
