// Adds to a script the code that tells `recorder.cjs` what runs.
//
// No line moves. What is added goes at the end of the code before it, where it can, so that few columns move. It lies
// between a vertical tab and a form feed, which are white space, so that a function's own text can be given back.
'use strict';

const { isTest, namingOf } = require('./names.cjs');

/** @typedef {import('./names.cjs').Node} Node */
/**
 * Positions are those of the text as it was, from 0. `needsLine` says that the name alone would select others too.
 * @typedef {{name: string, needsLine: boolean, isTest: boolean, mayBeHelper: boolean, at: number[]}} Outlined
 * @typedef {{args: string[], isAsync: boolean, hasResult: boolean}} Signature
 * @typedef {object} Rewritten
 * @property {string} text
 * @property {Signature[]} signatures
 * @property {number[]} owners the function of each place
 * @property {{functions: Outlined[], places: number[][], insertions: number[][]}} outline `Unit` in `units.rs`
 */
/**
 * The function that is being walked. `owner` is the one whose places these are.
 * @typedef {{owner?: number, isNamed?: boolean, mayBeHelper?: boolean, signature?: Signature, resumes?: boolean, self: {isUsed: boolean}, variables: Set<string>}} Within
 */

const { process } = globalThis;
const CALL = '__mcpCall';
/** After an `if` that ends in one of these, the next statement stands for its `else`. */
const JUMP = /^(Return|Throw|Break|Continue)Statement$/;
/** Compilers export through getters, which are not the user's functions. */
const EXPORTING = /^(__export\(|__vite_ssr_exportName__\(|Object\.defineProperty\((exports|__vite_ssr_exports__),)/;

/** @type {{parse: (source: string, options: object) => Node} | undefined} */
let acorn;

/** @type {Record<string, string> | undefined} */
let builtins;

/** @type {(id: string) => string} */
function sourceOfBuiltin(id) {
  if (!builtins) {
    // Under `--pending-deprecation`, Node would print a warning.
    const isHushed = !('noDeprecation' in process) && Reflect.set(process, 'noDeprecation', true);
    builtins = Reflect.get(process, 'binding')('natives');
    if (isHushed) Reflect.deleteProperty(process, 'noDeprecation');
  }
  return builtins?.[id] ?? '';
}

/** @type {(source: string, isModule: boolean) => Node} */
function parse(source, isModule) {
  // Node has a parser of its own, for the syntax that it runs.
  if (!acorn) new Function('exports', 'module', sourceOfBuiltin('internal/deps/acorn/acorn/dist/acorn'))((acorn = /** @type {any} */ ({})), {});
  const options = { ecmaVersion: 'latest', sourceType: isModule ? 'module' : 'script', allowReturnOutsideFunction: true, preserveParens: true };
  return /** @type {Node} */ (acorn?.parse(source, options));
}

/** @type {(pattern: Node | null) => string[]} */
function boundNames(pattern) {
  if (!pattern) return [];
  if (pattern.type === 'Identifier') return [pattern.name];
  return (pattern.elements ?? pattern.properties ?? [pattern.left ?? pattern.argument ?? pattern.value]).flatMap(boundNames);
}

/**
 * Gives the line and column of an offset.
 * @type {(source: string) => (offset: number) => number[]}
 */
function locator(source) {
  const starts = [0, ...Array.from(source.matchAll(/\r\n?|[\n\u2028\u2029]/g), (end) => end.index + end[0].length)];
  return (offset) => {
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (starts[middle] <= offset) low = middle;
      else high = middle;
    }
    return [low, offset - starts[low]];
  };
}

class Rewriter {
  /** @type {{at: number, code: string}[]} */
  insertions = [];
  /** @type {(import('./names.cjs').Naming & {at: number, isTest: boolean, mayBeHelper: boolean})[]} */
  functions = [];
  /** @type {Signature[]} */
  signatures = [];
  /** @type {{at: number, owner: number}[]} */
  places = [];

  /**
   * @param {string} source
   * @param {string} unit the variable through which the script reaches the recorder
   * @param {boolean} hasCalls
   */
  constructor(source, unit, hasCalls) {
    this.source = source;
    this.unit = unit;
    this.hasCalls = hasCalls;
    this.isCompiled = source.includes('//# sourceMappingURL=');
  }

  /** @type {(at: number, code: string) => {code: string}} */
  insert(at, code) {
    const insertion = { at, code };
    this.insertions.push(insertion);
    return insertion;
  }

  /** @type {(before: string, node: Node, after: string, within: Within) => void} */
  wrap(before, node, after, within) {
    this.insert(node.start, before);
    this.visit(node, within);
    this.insert(node.end, after);
  }

  /** @type {(at: number, within: Within) => string} */
  counter(at, { owner = 0 }) {
    const place = this.places.push({ at, owner }) - 1;
    return `${this.unit}[${place}]||${this.unit}.hit(${place})`;
  }

  /** @type {(list: Node[], start: number, within: Within) => void} */
  statements(list, start, within) {
    for (const statement of list) {
      const runs = statement.directive === undefined && !/^(FunctionDeclaration|EmptyStatement)$/.test(statement.type);
      if (runs) this.insert(start, `;${this.counter(statement.start, within)};`);
      this.visit(statement, within);
      start = statement.end;
    }
  }

  /** @type {(body: Node, within: Within) => void} */
  branch(body, within) {
    if (body.type === 'BlockStatement') this.visit(body, within);
    else this.wrap(`{${this.counter(body.start, within)};`, body, '}', within);
  }

  /** @type {(operand: Node, within: Within) => void} */
  operand(operand, within) {
    this.wrap(`(${this.counter(operand.start, within)},`, operand, ')', within);
  }

  /** @type {(node: Node, within: Within) => void} */
  visit(node, within) {
    /** @type {Node[]} */
    const children = [];
    for (const key in node) {
      const value = node[key];
      if (key === 'parent' || typeof value !== 'object') continue;
      for (const child of Array.isArray(value) ? value : [value]) {
        if (!child?.type) continue;
        child.parent = node;
        children.push(child);
      }
    }
    if (node.params) return this.function(node, within);
    if (node.type === 'CallExpression' && this.isCompiled && EXPORTING.test(this.source.slice(node.start, node.start + 50))) return;
    if (node.type === 'ThisExpression' || node.type === 'Super') within.self.isUsed = true;
    if (node.kind === 'var') node.declarations.flatMap((/** @type {Node} */ { id }) => boundNames(id)).forEach((/** @type {string} */ name) => within.variables.add(name));
    if (within.signature && this.passage(node, within)) return;
    if (within.owner !== undefined && this.fork(node, within)) return;
    for (const child of children) this.visit(child, within);
  }

  /**
   * Counts each way through a node that has several. It says whether this is one.
   * @type {(node: Node, within: Within) => boolean}
   */
  fork(node, within) {
    switch (node.type) {
      case 'BlockStatement':
        if (within.resumes && (node.parent.type === 'CatchClause' || node.parent.finalizer === node)) this.insert(node.start + 1, `${CALL}.resumes();`);
        this.statements(node.body, node.start + 1, within);
        return true;
      case 'SwitchCase':
        if (node.test) this.visit(node.test, within);
        this.statements(node.consequent, node.consequent[0]?.start, within);
        return true;
      case 'IfStatement':
        this.visit(node.test, within);
        this.branch(node.consequent, within);
        if (node.alternate) this.branch(node.alternate, within);
        else if (!JUMP.test((node.consequent.body?.at?.(-1) ?? node.consequent).type)) this.insert(node.end, `else{${this.counter(node.start, within)}}`);
        return true;
      case 'ForStatement':
      case 'ForInStatement':
      case 'ForOfStatement':
      case 'WhileStatement':
      case 'DoWhileStatement':
      case 'WithStatement':
        for (const part of [node.init, node.left, node.right, node.test, node.update, node.object]) if (part) this.visit(part, within);
        this.branch(node.body, within);
        return true;
      case 'ConditionalExpression':
        this.visit(node.test, within);
        this.operand(node.consequent, within);
        this.operand(node.alternate, within);
        return true;
      case 'LogicalExpression':
        this.visit(node.left, within);
        this.operand(node.right, within);
        return true;
      default:
        return false;
    }
  }

  /**
   * Reports a node by which a call is left or suspended. It says whether this is one.
   * @type {(node: Node, within: Within) => boolean}
   */
  passage(node, within) {
    if (node.type === 'ForOfStatement' && node.await) {
      this.visit(node.left, within);
      this.wrap(`${CALL}.suspends(`, node.right, ')', within);
      this.insert(node.body.start, `{${CALL}.resumes();try{`);
      this.branch(node.body, within);
      this.insert(node.end, `}finally{${CALL}.suspends()}}${CALL}.resumes();`);
      return true;
    }
    const isReturn = node.type === 'ReturnStatement';
    if (!isReturn && node.type !== 'AwaitExpression' && node.type !== 'YieldExpression') return false;
    let method = node.type === 'YieldExpression' && !node.delegate ? 'yields' : 'suspends';
    if (isReturn) method = 'returns';
    else this.insert(node.start, `${CALL}.resumes(`);
    if (node.argument) this.wrap(`${CALL}.${method}((`, node.argument, '))', within);
    else this.insert(node.start + (isReturn ? 'return' : 'yield').length, `${CALL}.${method}()`);
    if (!isReturn) this.insert(node.end, ')');
    else if (node.argument && within.signature) within.signature.hasResult = true;
    return true;
  }

  /**
   * Whether a test runner or tsx has put the whole file in this function.
   * @type {(node: Node, outer: Within) => boolean}
   */
  isWrapper(node, outer) {
    if (outer.owner !== undefined || this.source.lastIndexOf('\n', node.start) >= 0) return false;
    const isByTsx = this.source.startsWith('__filename=') && node.start === this.source.indexOf('(()=>{') + 1;
    return isByTsx || node.params.some((/** @type {Node} */ { name }) => name === '__dirname' || name === '__vite_ssr_import__');
  }

  /** @type {(node: Node, outer: Within) => void} */
  function(node, outer) {
    const { body } = node;
    const isArrow = node.type === 'ArrowFunctionExpression';
    /** @type {Within} */
    const within = { owner: outer.owner, isNamed: outer.isNamed, self: isArrow ? outer.self : { isUsed: false }, variables: new Set() };
    if (this.isWrapper(node, outer)) return this.visit(body, within);
    const naming = namingOf(node);
    const mayBeHelper = Boolean(outer.mayBeHelper || (this.isCompiled && naming?.name.startsWith('_')));
    within.mayBeHelper = mayBeHelper;
    if (naming || !outer.isNamed) {
      const outlined = { name: '<anonymous>', words: [], ...naming, at: node.id?.end ?? node.start, isTest: !naming && isTest(node, this.source), mayBeHelper };
      within.owner = this.functions.push(outlined) - 1;
      within.isNamed = Boolean(naming);
    }
    for (const parameter of node.params) this.visit(parameter, within);
    const isRecorded = this.hasCalls && within.owner !== outer.owner;
    if (node.expression && !isRecorded) return this.operand(body, within);
    /** @type {Node[]} */
    const list = node.expression ? [] : body.body;
    const start = list.findLast((statement) => statement.directive !== undefined)?.end ?? body.start + (node.expression ? 0 : 1);
    if (isRecorded) this.recorded(node, list, start, within);
    else this.functionBody(node, start, within);
  }

  /** @type {(node: Node, start: number, within: Within) => void} */
  functionBody(node, start, within) {
    if (node.body.body.length === 0) this.insert(start, `${this.counter(node.body.start, within)};`);
    this.visit(node.body, within);
  }

  /** @type {(node: Node, list: Node[], start: number, within: Within) => void} */
  recorded(node, list, start, within) {
    const { body, expression } = node;
    const args = node.params.flatMap(boundNames);
    // TypeScript compiles an async function to one that returns this call.
    const isAsync = (node.async && !node.generator) || (expression ? body : list.at(-1)?.argument)?.callee?.name === '__awaiter';
    const signature = { args, isAsync, hasResult: expression };
    this.signatures[within.owner ?? 0] = signature;
    Object.assign(within, { signature, resumes: node.async || node.generator });
    const opening = this.insert(start, '');
    if (expression) this.wrap(`${this.counter(body.start, within)};return ${CALL}.returns(`, body, ')', within);
    else this.functionBody(node, start, within);

    // Until `super` has returned there is no `this`, so a constructor shows it as its result.
    const isConstructor = node.parent.kind === 'constructor';
    const isOwnReceiver = node.type !== 'ArrowFunctionExpression' || (node.parent.type === 'PropertyDefinition' && node.parent.value === node);
    if (within.self.isUsed && isOwnReceiver && !isConstructor) args.unshift('this');
    // In a block, a function may not share its name with a `var` or with another function.
    const declared = list.filter(({ type }) => type === 'FunctionDeclaration').map(({ id }) => id.name);
    const clashes = declared.some((name, at) => within.variables.has(name) || args.includes(name) || declared.indexOf(name) < at);
    const entry = `${expression ? '{' : ';'}const ${CALL}=${this.unit}.enter(${[within.owner, ...args]});`;
    opening.code = entry + (clashes ? `${CALL}.isLost();` : 'try{');
    if (clashes) return;
    const result = `;${CALL}.returns(${isConstructor ? 'this' : ''})`;
    const closing = `${result}}catch(__mcpError){${CALL}.raises(__mcpError)}finally{${CALL}.ends()}`;
    this.insert(expression ? body.end : body.end - 1, expression ? `${closing}}` : closing);
  }
}

/**
 * It throws if the source cannot be parsed.
 * @type {(source: string, isModule: boolean, unit: string, hasCalls: boolean) => Rewritten}
 */
function rewrite(source, isModule, unit, hasCalls) {
  const rewriter = new Rewriter(source, unit, hasCalls);
  rewriter.visit(parse(source, isModule), { self: { isUsed: false }, variables: new Set() });
  const locate = locator(source);
  let [text, copied] = ['', 0];
  const insertions = [];
  for (const { at, code } of rewriter.insertions.sort((one, other) => one.at - other.at)) {
    text += `${source.slice(copied, at)}\v${code}\f`;
    copied = at;
    if (source[at] !== '\n') insertions.push([...locate(at), code.length + 2]);
  }

  /** The words that select a function of another name. */
  const shared = new Set(rewriter.functions.flatMap(({ name, words }) => words.filter((word) => word !== name)));
  const functions = rewriter.functions.map(({ words, at, ...rest }) => ({ ...rest, needsLine: words.length === 0 || shared.has(rest.name), at: locate(at) }));
  const outline = { functions, places: rewriter.places.map(({ at, owner }) => [...locate(at), owner]), insertions };
  return { text: text + source.slice(copied), signatures: rewriter.signatures, owners: rewriter.places.map(({ owner }) => owner), outline };
}

/**
 * The text of a function as it was written.
 * @type {(text: string) => string}
 */
const restore = (text) => (text.includes('__mcp') ? text.replace(/\v[^\f]*\f?/g, '') : text);

module.exports = { restore, rewrite, sourceOfBuiltin };
