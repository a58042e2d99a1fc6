const { execFileSync, fork } = require("node:child_process");
const { Worker, isMainThread, workerData } = require("node:worker_threads");

function work(role) {
  console.log(role); // @work
}

if (!isMainThread) {
  work(workerData);
} else if (process.argv[2]) {
  work(process.argv[2]);
  process.exit(0);
} else {
  const output = execFileSync(process.execPath, [__filename, "blocking"], { stdio: ["ignore", "pipe", "inherit"] });
  process.stdout.write(output);
  fork(__filename, ["forked"]).on("exit", () => new Worker(__filename, { workerData: "worker" }));
}
