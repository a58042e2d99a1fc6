import { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(import.meta.url);

function forgiving() {
  try {
    JSON.parse("{");
  } catch {
    return "recovered";
  }
}

async function fetchPrice(item) {
  await sleep(5);
  return item.length; // @price
}

async function main() {
  const emitter = new EventEmitter().on("ping", (count) => {
    console.log(count); // @handler
  });
  const { twice } = require("./library.cjs"); // @require
  const word = forgiving(); // @forgiving
  emitter.emit("ping", twice(2)); // @emit
  const price = await fetchPrice(word); // @await
  console.log(price); // @done
}

await main();
