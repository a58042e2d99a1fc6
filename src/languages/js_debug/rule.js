/**
 * Decides one hit inside the program, as the breakpoint's condition. A stop costs js-debug many round trips.
 *
 * @param {{key: number, condition?: string, record?: string[],
 *   hitCondition?: {only?: number, from?: number, every?: number}}} rule
 * @param {string} session
 * @param {(expression: string) => unknown} evaluate in the scope of the breakpoint
 * @returns {boolean} whether to stop
 */
// eslint-disable-next-line no-unused-vars -- the dialect wraps this file in a call
function applyRule(rule, session, evaluate) {
  const { process, Symbol, JSON, String } = globalThis;
  /** @type {(name: string) => any} */
  const load = (name) => process.getBuiltinModule?.(name) ?? process.mainModule?.require(name);
  const { key, condition, record, hitCondition: { only, from = 1, every = 1 } = {} } = rule;
  /** @type {{passes: number, reached?: boolean, failed?: boolean}} */
  const tally = (/** @type {any} */ (process)[Symbol.for(`mcp-debugger ${session} ${key}`)] ??= { passes: 0 });
  /** @type {(event: string, body: object) => void} */
  const tell = (event, body) => {
    // This console reaches the debugger alone, which would take a percent sign for a format.
    const text = JSON.stringify([event, { key, ...body }]).replaceAll("%", "\\u0025");
    load("inspector").console.log(`mcp-debugger:${text}`);
  };
  if (!tally.reached) tell("mcpFact", { fact: "reached" });
  tally.reached = true;
  try {
    if (condition !== undefined && !evaluate(condition)) return false;
  } catch (error) {
    if (!tally.failed) tell("mcpFact", { fact: "conditionError", error: String(error) });
    tally.failed = true;
    return false;
  }
  const count = ++tally.passes;
  if (count < from || count % every !== 0 || count !== (only ?? count)) return false;
  if (record === undefined) return true;
  const style = { breakLength: Infinity, compact: true, maxArrayLength: 20, maxStringLength: 4096 };
  const values = record.map((expression) => {
    try {
      return { value: load("util").inspect(evaluate(expression), style).slice(0, 8192) };
    } catch (error) {
      return { error: String(error) };
    }
  });
  tell("mcpRecord", { values });
  return false;
}
