import label, { load, TAX as tax, total } from "./cart";
import * as cart from "./cart";

function hide(total: number): number {
  return total + tax; // @hidden
}

export function order(): string {
  const prices = [3, 4];
  const sum = total(prices); // @order
  return `${label()} ${hide(sum)} ${cart.count}`;
}

export async function fail(): Promise<void> {
  const errors = await load(1).catch((cause) => [new Error("first", { cause }), "second"]); // @member
  throw new AggregateError(errors as unknown[], "all failed"); // @group
}
