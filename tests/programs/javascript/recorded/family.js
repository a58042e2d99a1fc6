const { spawnSync } = require('node:child_process');
const { Worker, isMainThread } = require('node:worker_threads');

function triple(n) {
  if (n > 5) return n * 4; // @bug
  return n * 3;
}

function many(count) {
  let sum = 0;
  for (let n = 0; n < count; n++) sum += triple(n % 2);
  return sum;
}

exports.inChild = (n) => Number(spawnSync(process.execPath, [__filename, n]).stdout);
exports.inWorker = (n) => new Promise((resolve) => new Worker(__filename, { workerData: n }).on('message', resolve));

if (!isMainThread) require('node:worker_threads').parentPort.postMessage(triple(require('node:worker_threads').workerData));
else if (process.argv[2] === 'many') [many(150000), many(2)];
else if (require.main === module) console.log(String(triple(Number(process.argv[2]))));
