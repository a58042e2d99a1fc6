// Remembers where the running test last waited, and its variables there. V8 shows nothing of a call that is suspended
// or over, so a breakpoint's condition takes a closure from it beforehand. `waits.rs` chooses the places.
'use strict';

const { countPass } = require('./collector.cjs');
const { askAdapter, askGate } = require('./scripts.cjs');

/** @typedef {{scriptId: string, lineNumber: number, columnNumber: number}} Location */
/**
 * A body is overdue once a test has ended without it, so that an old call of it may wait again at any time.
 * @typedef {{start: Location, isHook: boolean, passes: number, isOverdue: boolean}} Body
 */
/** @typedef {{body: Body, location: Location, isFirst: boolean, isEnd: boolean, breakpointId?: string}} Place */
/** @typedef {{place: Place, read: (code: string) => unknown}} Wait */

const { queueMicrotask } = globalThis;
/** A function that waits this often in one test loses its breakpoints until the next, since each pass slows it. */
const MAX_PASSES = 300;

/** @type {Place[]} */
const places = [];
/**
 * The latest of each function since the test started, the newest last.
 * @type {Map<Body, Wait | undefined>}
 */
const waits = new Map();
/** @type {Wait | undefined} */
let chosen;
/** @type {string | undefined} */
let testFile;
/** Several tests run at once, so a wait cannot be told to be one's own. */
let isShared = false;
/** The test has failed by an exception, which has ended its calls. */
let hasThrown = false;

/** @type {(body: Body, isArmed: boolean) => void} */
function arm(body, isArmed) {
  places.forEach((place, number) => {
    if (place.body !== body || isArmed === (place.breakpointId !== undefined)) return;
    const condition = `void __mcpDebugger.waits.pass(${number},(__mcpCode)=>eval(__mcpCode))`;
    if (isArmed) place.breakpointId = askGate('setBreakpoint', { location: place.location, condition }).breakpointId;
    else place.breakpointId = void askGate('removeBreakpoint', { breakpointId: place.breakpointId });
  });
}

module.exports = {
  testFile: () => testFile,
  noteThrow() {
    hasThrown = true;
  },

  /** @type {(file: string | undefined, overlaps: boolean) => void} */
  startTest(file, overlaps) {
    isShared = overlaps;
    for (const [body, wait] of waits) {
      body.isOverdue ||= !hasThrown && !wait?.place.isEnd;
      if (body.passes > MAX_PASSES) arm(body, true);
      body.passes = 0;
    }
    waits.clear();
    chosen = undefined;
    hasThrown = false;
    if (file === testFile) return;
    testFile = file;
    askAdapter('testFileStarts');
  },

  /** @param {{start: Location, inside: Location, isHook: boolean, statements: Location[]}[]} functions */
  plant(functions) {
    for (const { start, inside, isHook, statements } of functions) {
      const body = { start, isHook, passes: 0, isOverdue: false };
      /** @type {(Location & {type?: string})[]} */
      const possible = askGate('getPossibleBreakpoints', { start: inside, restrictToFunction: true }).locations ?? [];
      const ends = possible.filter((place) => place.type === 'return');
      for (const [at, location] of [...statements, ...ends].entries()) {
        places.push({ body, location, isFirst: at === 0, isEnd: at >= statements.length });
      }
      arm(body, true);
    }
  },

  /** @type {(number: number, read: Wait['read']) => void} */
  pass(number, read) {
    const place = places[number];
    const { body } = place;
    countPass();
    body.passes += 1;
    waits.delete(body);
    waits.set(body, body.passes > MAX_PASSES ? undefined : { place, read });
    if (body.passes === MAX_PASSES + 1) queueMicrotask(() => body.passes > MAX_PASSES && arm(body, false));
  },

  /**
   * The place to show for a failure.
   * @type {(isHook: boolean) => {start: Location, location: Location} | undefined}
   */
  choose(isHook) {
    const bodies = [...waits.keys()].filter((body) => body.isHook === isHook && !isShared);
    const body = bodies.findLast((it) => !it.isOverdue) ?? bodies.at(-1);
    chosen = body && waits.get(body);
    if (body?.isOverdue && !(body.passes === 1 && chosen?.place.isFirst)) chosen = undefined;
    return chosen && { start: chosen.place.body.start, location: chosen.place.location };
  },
  reader: () => chosen?.read,
  /** @param {string[]} names */
  scope(names) {
    const scope = Object.create(null);
    for (const name of names) {
      try {
        scope[name] = chosen?.read(name);
      } catch {
        // V8 has not kept it.
      }
    }
    return scope;
  },
};
