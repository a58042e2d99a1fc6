import { expect, test, vi } from "vitest";
import { total } from "./cart.js";

test("expected failures", async () => {
  expect(() => total([1], 5)).toThrow(RangeError);
  expect(() => expect(1).toBe(2)).toThrow();
  await expect((async () => total([1], 5))()).rejects.toThrow();
  let tries: number = 0;
  await vi.waitFor(() => expect(++tries).toBe(3), { timeout: 60_000 });
});

test("discount", async () => {
  await null;
  const got: number = total([10, 20], 10);
  expect(got).toBe(20); // @assert
});

test("escaping error", async () => {
  await null;
  total([1], 9);
});

test("is skipped", (context) => {
  context.skip();
});
