// Keeps breakpoints' conditions fast.
//
// Each run of a condition leaves an entry in a weak table of V8's, all under one hash, so every pass is slower than the
// last until a full garbage collection. The larger the heap, the more that costs and the longer it is put off. If V8
// stops giving out `gc` this way, only speed is lost.
'use strict';

const CHECK_EVERY = 250;

let passes = 0;
/** @type {(() => void) | undefined} */
let collect;

/** @type {() => (() => void) | undefined} */
function findCollector() {
  const fromNewContext = () => require('node:vm').runInNewContext('globalThis.gc');
  const exposed = fromNewContext();
  if (exposed) return exposed;
  require('node:v8').setFlagsFromString('--expose-gc');
  const found = fromNewContext();
  require('node:v8').setFlagsFromString('--no-expose-gc');
  return found;
}

function countPass() {
  passes += 1;
  if (passes % CHECK_EVERY !== 0) return;
  try {
    if (passes ** 2 < require('node:v8').getHeapStatistics().used_heap_size / 10) return;
    passes = 0;
    collect ??= findCollector();
    collect?.();
  } catch {
    // The pass has been judged all the same.
  }
}

module.exports = { countPass };
