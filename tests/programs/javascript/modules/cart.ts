export const TAX = 2;
export let count = 0;

export function total(prices: number[]): number {
  count += 1;
  return prices.reduce((sum, price) => sum + price, 0); // @total
}

export default function label(): string {
  return "cart";
}

export async function load(id: number): Promise<number> {
  throw new RangeError(`no ${id}`); // @inner
}
