import { base, total, type Item } from "./prices.ts";

type Unused = { note: string };

const items: Item[] = [{ name: "tea", price: 4 }]; // @entry
const due: number = total(items); // @call
console.log(base + due);
