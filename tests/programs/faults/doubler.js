// A program to attach to: it answers each line of stdin.
const inspector = require("node:inspector");
inspector.open(0, "127.0.0.1");
console.log(new URL(inspector.url()).port);
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const answer = Number(line) * 2;
  console.log(String(answer)); // @answer
});
