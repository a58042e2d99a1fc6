const { Worker, isMainThread } = require('node:worker_threads');
const shop = require('./shop.js');

function double(n) {
  return shop.firstOver([n], 0) * 2; // @double
}

if (isMainThread) new Worker(__filename);
else console.log(double(4));
