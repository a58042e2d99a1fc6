// Names a function in a syntax tree, by the rules with which `outline/mod.rs` finds a function breakpoint's name.
'use strict';

/**
 * A node of acorn's tree, with a link to the one around it.
 * @typedef {{type: string, start: number, end: number, parent: Node, [field: string]: any}} Node
 */
/**
 * `words` are the names without an owner that select it.
 * @typedef {{name: string, words: string[]}} Naming
 */

const TEST_CALL = /(^|[.(])(it|test|describe|suite|(before|after)(Each|All)?)\b/;

/** @type {(node?: Node) => string | undefined} */
function lastWord(node) {
  if (node?.type === 'MemberExpression') return node.computed ? undefined : lastWord(node.property);
  if (node?.type === 'PrivateIdentifier') return `#${node.name}`;
  if (node?.type === 'Literal') return /^[\w$-]+$/.test(node.value) ? String(node.value) : undefined;
  return node?.type === 'Identifier' ? node.name : undefined;
}

/**
 * The name that a value is given where it is written, and the class or object that has it.
 * @type {(value: Node) => {key?: string, owner?: string}}
 */
function assignment(value) {
  const { parent } = value;
  switch (parent.type) {
    // esbuild wraps every function as `__name(value, "name")`.
    case 'CallExpression':
      return parent.callee.name === '__name' ? assignment(parent) : {};
    case 'ExportDefaultDeclaration':
      return { key: 'default' };
    case 'VariableDeclarator':
      return { key: lastWord(parent.id) };
    case 'AssignmentExpression':
    case 'AssignmentPattern': {
      const { object } = parent.left;
      if ((parent.operator ?? '=') !== '=') return {};
      return { key: lastWord(parent.left), owner: lastWord(lastWord(object) === 'prototype' ? object.object : object) };
    }
    case 'Property':
    case 'PropertyDefinition':
    case 'MethodDefinition': {
      const holder = parent.parent.type === 'ClassBody' ? parent.parent.parent : parent.parent;
      const assigned = assignment(holder);
      const owner = holder.id?.name ?? (assigned.key === 'prototype' ? assigned.owner : assigned.key);
      return parent.computed ? {} : { key: lastWord(parent.key), owner };
    }
    default:
      return {};
  }
}

/**
 * Babel makes a member of a class as `_createClass(Cart, [{key: "total", value: function}])`.
 * @type {(value: Node) => {key?: string, owner?: string} | undefined}
 */
function compiledMember({ parent: { parent: descriptor } }) {
  const call = descriptor?.parent?.parent;
  if (call?.callee?.name !== '_createClass' || !descriptor.properties) return undefined;
  return { key: lastWord(descriptor.properties[0].value), owner: lastWord(call.arguments[0]) };
}

/** @type {(node: Node) => Naming | undefined} */
function namingOf(node) {
  const member = compiledMember(node);
  const { key, owner } = member ?? assignment(node);
  const own = member?.key ? undefined : node.id?.name;
  if (own && own !== key) return { name: own, words: key ? [own, key] : [own] };
  if (!key) return undefined;
  return { name: owner ? `${owner}.${key}` : key, words: key === 'constructor' && owner ? [key, owner] : [key] };
}

/** @type {(node: Node, source: string) => boolean} */
const isTest = ({ parent }, source) => parent.type === 'CallExpression' && TEST_CALL.test(source.slice(parent.callee.start, parent.callee.end));

module.exports = { isTest, namingOf };
