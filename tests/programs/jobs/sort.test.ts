import { expect, test } from "vitest";

function smallest(numbers: number[]): number[] {
  return [...numbers].sort();
}

test("smallest first", () => {
  const sorted: number[] = smallest([10, 9, 1]);
  expect(sorted[1]).toBe(9);
});
