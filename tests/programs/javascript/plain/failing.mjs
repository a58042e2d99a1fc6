import { readFileSync } from "node:fs";

function parse(text) {
  const size = text.length;
  throw new SyntaxError(`bad input of ${size}`); // @throw
}

async function load(id) {
  const attempt = id + 1;
  await null;
  throw new TypeError(`no record ${attempt}`); // @reject
}

function read(path) {
  return readFileSync(path); // @read
}

const cases = {
  load: () => parse("abc"),
  library: () => read("/no/such/file"),
  timer: () => setTimeout(() => parse("abc")),
  awaited: async () => await load(41),
  unhandled: () => void load(41),
  async handled() {
    try {
      parse("abc");
    } catch {
      console.log("caught");
    }
    await load(1).catch(() => console.log("handled"));
    const late = Promise.reject(new Error("late"));
    late.catch(() => console.log("late"));
    await new Promise(() => parse("")).catch(() => console.log("executor"));
  },
};

await cases[process.argv[2]]();
