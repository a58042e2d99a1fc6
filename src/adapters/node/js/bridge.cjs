// Starts the thread that connects a launched process to the adapter, and waits to be released.
'use strict';

const threads = require('node:worker_threads');

/** Slots of the array that this thread shares with the bridge. */
const PHASE = 0;
const LOCK = 1;
const SOCKET = 2;

/** Values of the `PHASE` slot. */
const STARTING = 0;
const RUNNING = 1;
const GONE = 2;

const HARMLESS_SIGNALS = /^(0|SIG(CHLD|CONT|STOP|TSTP|TTIN|TTOU|URG|USR1|WINCH))$/;

/**
 * Writes one line to the adapter. Both threads write, so it takes a lock. It blocks while the adapter is behind, which
 * bounds memory and means that a line once written survives any way of exiting.
 * @param {Int32Array} shared
 * @param {string} line
 */
function writeLine(shared, line) {
  let rest = Buffer.from(`${line}\n`);
  while (Atomics.compareExchange(shared, LOCK, 0, 1) !== 0) Atomics.wait(shared, LOCK, 1, 100);
  try {
    while (rest.length > 0 && Atomics.load(shared, PHASE) !== GONE) {
      try {
        rest = rest.subarray(writeSync(shared[SOCKET], rest));
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EAGAIN') return;
        Atomics.wait(shared, LOCK, 1, 1);
      }
    }
  } finally {
    Atomics.store(shared, LOCK, 0);
    Atomics.notify(shared, LOCK);
  }
}

// Taken now, since tests replace what `fs` exports.
const { openSync, readFileSync, writeSync } = require('node:fs');

/**
 * A pipe is busy between one client and the adapter's next instance.
 * @param {string} name
 */
function openPipe(name) {
  for (const deadline = Date.now() + 30000; ; Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2)) {
    try {
      return openSync(name, 'r+');
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EBUSY' || Date.now() > deadline) throw error;
    }
  }
}

/**
 * Gives a socket to read from, and calls `ready` with a descriptor on which both threads can write synchronously.
 * @param {(descriptor: number) => void} ready
 */
function connect(ready) {
  const path = require('node:path').join(__dirname, 'node.sock');
  if (process.platform !== 'win32') {
    // Node has no public way to a socket's descriptor.
    const socket = require('node:net').connect(path, () => ready(/** @type {any} */ (socket)._handle.fd));
    return socket;
  }
  // The file names a pipe to write to, which is opened once the pipe for replies has sent an empty line.
  const socket = new (require('node:net').Socket)();
  /** @type {(step: () => unknown) => void} */
  const attempt = (step) => {
    try {
      step();
    } catch (error) {
      socket.destroy(/** @type {Error} */ (error));
    }
  };
  attempt(() => {
    const name = readFileSync(path, 'utf8');
    socket.connect(`${name}-replies`).once('data', () => attempt(() => ready(openPipe(name))));
  });
  return socket;
}

/**
 * The bridge thread: relays JSON lines between the adapter's socket and the main thread's inspector.
 * @param {{shared: Int32Array, hello: object}} data
 */
function bridge({ shared, hello }) {
  const session = new (require('node:inspector').Session)();
  const post = /** @type {(method: string, params?: object, done?: (error: Error | null, result?: object) => void) => void} */ (
    session.post.bind(session)
  );
  /** @param {number} phase */
  const enter = (phase) => {
    Atomics.store(shared, PHASE, phase);
    Atomics.notify(shared, PHASE);
  };

  // The inspector delivers by interrupt, even in the middle of a write.
  /** @type {object[]} */
  const queue = [];
  /** @param {object} message */
  const send = (message) => {
    if (queue.push(message) > 1) return;
    for (; queue.length > 0; queue.shift()) writeLine(shared, JSON.stringify(queue[0]));
  };

  /** @param {{method: string, params: any}} event */
  const relay = (event) => {
    const { method, params } = event;
    if (method === 'Debugger.scriptParsed' && !params.url) return;
    if (method === 'NodeWorker.attachedToWorker' && params.workerInfo.workerId === String(threads.threadId)) return;
    send(event);
  };

  let connected = false;
  const leave = () => {
    if (!connected) return enter(GONE);
    connected = false;
    // The answer comes after every event so far, so none is left unsent.
    post('Runtime.runIfWaitingForDebugger');
    post('Runtime.evaluate', { expression: 'globalThis.__mcpDebugger?.dispose()' }, () => {
      setImmediate(() => {
        session.disconnect();
        enter(GONE);
      });
    });
  };

  let partial = '';
  const socket = connect((descriptor) => {
    shared[SOCKET] = descriptor;
    session.connectToMainThread();
    session.on('inspectorNotification', relay);
    connected = true;
    send(hello);
  });
  socket.setEncoding('utf8');
  socket.on('data', (chunk) => {
    const lines = (partial + chunk).split('\n');
    partial = lines.pop() ?? '';
    for (const line of connected ? lines.filter(Boolean) : []) {
      const { id, method, params } = JSON.parse(line);
      post(method, params, (error, result) => {
        send(error ? { id, error: { message: error.message.replace(/^Inspector error -?\d+: /, '') } } : { id, result });
        if (method === 'Runtime.runIfWaitingForDebugger' && shared[PHASE] === STARTING) enter(RUNNING);
      });
    }
  });
  // The descriptor stays open, so that a late write from the main thread cannot reach a file that took its number.
  socket.allowHalfOpen = true;
  socket.on('end', leave);
  socket.on('error', () => {
    enter(GONE);
    if (connected) leave();
  });
  threads.parentPort?.on('message', leave);
}

/**
 * Calls `leave` at the last moment of each way of exiting. Node prints a banner if a debugger is still there.
 * `reallyExit` is Node's undocumented last step of `process.exit`; without it, the banner would come back.
 * @param {() => void} leave
 */
function beforeExit(leave) {
  /** @type {(name: string, wrap: (original: Function) => Function) => void} */
  const replace = (name, wrap) => {
    const original = Reflect.get(process, name);
    Object.defineProperty(process, name, { value: wrap(original), writable: true, configurable: true });
  };
  replace('emit', (emit) => (/** @type {unknown[]} */ ...args) => {
    const listened = emit.apply(process, args);
    if (args[0] === 'exit') leave();
    return listened;
  });
  replace('reallyExit', (exit) => (/** @type {number} */ code) => {
    leave();
    return exit.call(process, code);
  });
  replace('kill', (kill) => (/** @type {number} */ pid, /** @type {string | number} */ signal = 'SIGTERM') => {
    const fatal = !HARMLESS_SIGNALS.test(String(signal)) && process.listenerCount(String(signal)) === 0;
    if (fatal && typeof signal === 'string' && Math.abs(pid) === process.pid) leave();
    return kill.call(process, pid, signal);
  });
}

/** @param {boolean} main it is the command's own process */
function start(main) {
  const shared = new Int32Array(new SharedArrayBuffer(12));
  const hello = { pid: process.pid, main, script: process.argv[1] ?? '' };
  const options = { workerData: { bridge: __filename, shared, hello }, execArgv: [], env: {}, stdout: true, stderr: true };
  const worker = new threads.Worker(__filename, options);
  worker.unref();
  /** @type {(phase: number, milliseconds: number) => void} */
  const waitWhile = (phase, milliseconds) => void Atomics.wait(shared, PHASE, phase, milliseconds);

  // The adapter's runtime takes this, and writes its records without a detour through the bridge.
  const write = (/** @type {string} */ line) => writeLine(shared, line);
  Object.defineProperty(globalThis, '__mcpDebuggerWrite', { value: write, configurable: true });
  beforeExit(() => {
    worker.postMessage('leave');
    waitWhile(RUNNING, 5000);
  });
  waitWhile(STARTING, 60000);
}

module.exports = { start };

if (threads.workerData?.bridge === __filename) bridge(threads.workerData);
