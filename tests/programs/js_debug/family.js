const { fork } = require("node:child_process");
const { Worker, isMainThread } = require("node:worker_threads");

function greet(who) {
  console.log(`hello ${who}`); // @greet
}

if (!isMainThread) {
  greet("worker");
} else if (process.argv[2] === "child") {
  greet("child");
} else {
  greet("parent");
  fork(__filename, ["child"]).on("exit", () => new Worker(__filename));
}
