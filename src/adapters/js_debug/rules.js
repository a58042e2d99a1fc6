/**
 * Judges one pass of a line inside the program, as its breakpoint's condition.
 *
 * @param {{key: number, condition?: string, record?: string[],
 *   hitCondition?: {only?: number, from?: number, every?: number}}[]} rules
 * @param {string} symbol the name under which `process` has the tallies
 * @param {(expression: string) => unknown} evaluate in the scope of the breakpoint
 * @returns {boolean} whether to stop
 */
// eslint-disable-next-line no-unused-vars -- the dialect wraps this file in a call
function applyRules(rules, symbol, evaluate) {
  /** @typedef {{passes: number, reached?: boolean, failed?: boolean, stopped?: boolean}} Tally */
  const { process, Symbol, JSON, String } = globalThis;
  /** @type {Record<number, Tally>} */
  const tallies = (/** @type {any} */ (process)[Symbol.for(symbol)] ??= {});
  /** @type {(name: string) => any} */
  const load = (name) => process.getBuiltinModule?.(name) ?? process.mainModule?.require(name);

  /** @type {(event: string, body: object) => void} */
  function send(event, body) {
    // This console reaches the debugger alone, which would take a percent sign for a format.
    const text = JSON.stringify([event, body]).replaceAll("%", "\\u0025");
    load("inspector").console.log(`mcp-debugger:${text}`);
  }

  /**
   * Node's own text for a value, with its marks for what is left out turned into ours.
   * @param {unknown} value
   */
  function preview(value) {
    const limit = 8192;
    const style = { breakLength: Infinity, compact: true, maxArrayLength: 20, maxStringLength: limit };
    /** @type {string} */
    const text = load("util").inspect(value, style);
    if (typeof value === "string") return text.replace(/\.\.\. (\d+) more characters?$/, "…$1 more");
    const marked = text.replace(/\.\.\. (\d+) more (?:item|character)s?/g, "…$1 more");
    return marked.length > limit ? `${marked.slice(0, limit)}…` : marked;
  }

  /** @type {(rule: typeof rules[0], tally: Tally) => boolean} */
  function stops({ key, condition, record, hitCondition: { only, from = 1, every = 1 } = {} }, tally) {
    if (!tally.reached) send("mcpFact", { key, fact: "reached" });
    tally.reached = true;
    try {
      if (condition !== undefined && !evaluate(condition)) return false;
    } catch (error) {
      if (!tally.failed) send("mcpFact", { key, fact: "conditionError", error: String(error) });
      tally.failed = true;
      return false;
    }
    tally.passes += 1;
    const count = tally.passes;
    if (count < from || count % every !== 0 || count !== (only ?? count)) return false;
    if (record === undefined) return true;
    const values = record.map((expression) => {
      try {
        return { value: preview(evaluate(expression)) };
      } catch (error) {
        return { error: String(error) };
      }
    });
    send("mcpRecord", { key, values });
    return false;
  }

  let anyStops = false;
  for (const rule of rules) {
    const tally = (tallies[rule.key] ??= { passes: 0 });
    tally.stopped = stops(rule, tally);
    anyStops ||= tally.stopped;
  }
  return anyStops;
}
