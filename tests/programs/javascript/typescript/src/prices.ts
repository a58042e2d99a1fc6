export interface Item {
  name: string;
  price: number;
}

const rate: number = 2;
export const base: number = rate * 50; // @load

export function total(items: Item[]): number {
  let sum: number = 0; // @first
  for (const item of items) {
    sum += item.price * rate; // @add
  }
  return sum;
}
