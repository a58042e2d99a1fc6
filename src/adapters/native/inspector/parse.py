"""Parses the expressions that C, C++ and Rust have in common, with Rust's own forms."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from .values import Failure

TOKEN = re.compile(
    r"""\s*(?:(?P<number>0[xX][0-9a-fA-F_]+\w*|\d[\d_]*(?:\.\d[\d_]*|\.(?![\w.]))?(?:[eE][-+]?\d+)?\w*)
    |(?P<string>"(?:[^"\\]|\\.)*")|(?P<char>b?'(?:[^'\\]|\\.[^']*)')|(?P<name>[^\W\d]\w*(?:::[^\W\d]\w*)*)
    |(?P<mark>->|\+\+|--|\.\.|<<=?|>>=?|&&|\|\||[-+*/%&|^<>=!]=?|[~.,()\[\]]))""",
    re.VERBOSE,
)
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
ARITHMETIC = [["<<", ">>"], ["+", "-"], ["*", "/", "%"]]
# Loosest first. C binds `&` more loosely than `==`, and Rust does not.
C_LEVELS = [["||"], ["&&"], ["|"], ["^"], ["&"], ["==", "!="], ["<", "<=", ">", ">="], *ARITHMETIC]
RUST_LEVELS = [["||"], ["&&"], list(COMPARISONS), ["|"], ["^"], ["&"], *ARITHMETIC]
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")


class Unsupported(Failure):
    """Beyond this evaluator. The debugger's own may know better."""


class Node(NamedTuple):
    kind: str
    text: str
    operands: tuple[Node, ...] = ()


@lru_cache(maxsize=256)
def parse(expression: str, rust: bool) -> Node:
    parser = Parser(expression.strip().rstrip(";"), rust)
    node = parser.binary(0)
    if mark := parser.take(*ASSIGNMENTS):
        right = parser.binary(0)
        node = Node("assign", "", (node, right if mark == "=" else Node("binary", mark[:-1], (node, right))))
    if parser.rest.strip():
        raise parser.stuck()
    return node


class Parser:
    def __init__(self, text: str, rust: bool) -> None:
        self.rest = text
        self.rust = rust
        self.levels = RUST_LEVELS if rust else C_LEVELS

    def stuck(self) -> Unsupported:
        rest = self.rest.strip()
        return Unsupported(f"Cannot read the expression from `{rest[:40]}`" if rest else "The expression is unfinished")

    def take(self, *words: str) -> str:
        match = TOKEN.match(self.rest)
        if not match or match.group().strip() not in words:
            return ""
        self.rest = self.rest[match.end() :]
        return match.group().strip()

    def expect(self, word: str) -> None:
        if not self.take(word):
            raise self.stuck()

    def word(self) -> str:
        """A field's name or number. `a.0.1` holds no fraction."""
        match = re.match(r"\s*(\w+)", self.rest)
        if not match:
            raise self.stuck()
        self.rest = self.rest[match.end() :]
        return match.group(1)

    def binary(self, level: int) -> Node:
        if level == len(self.levels):
            node = self.unary()
            while self.rust and self.take("as"):
                node = Node("cast", self.word(), (node,))
            return node
        node = self.binary(level + 1)
        while mark := self.take(*self.levels[level]):
            node = Node("binary", mark, (node, self.binary(level + 1)))
        return node

    def unary(self) -> Node:
        if mark := self.take("-", "!", "~", "*", "&"):
            return Node("unary", mark, (self.unary(),))
        node = self.primary()
        while mark := self.take(".", "->", "["):
            if mark == "[":
                node = self.index(node)
                continue
            owner = Node("unary", "*", (node,)) if mark == "->" else node
            name = self.word()
            node = Node("method", name, (owner, *self.items(")"))) if self.take("(") else Node("field", name, (owner,))
        return node

    def index(self, owner: Node) -> Node:
        is_range = self.rust and self.take("..")
        first = Node("number", "0") if is_range else self.binary(0)
        if is_range or (self.rust and self.take("..")):
            return Node("slice", "", (owner, first, *self.items("]")))
        self.expect("]")
        return Node("index", "", (owner, first))

    def items(self, closing: str) -> tuple[Node, ...]:
        items: list[Node] = []
        while not self.take(closing):
            if items:
                self.expect(",")
            items.append(self.binary(0))
        return tuple(items)

    def primary(self) -> Node:
        if self.take("("):
            items = self.items(")")
            if len(items) != 1 and not self.rust:
                raise self.stuck()
            return items[0] if len(items) == 1 else Node("call", "", items)
        match = TOKEN.match(self.rest)
        if not match or not match.lastgroup or match.lastgroup == "mark":
            raise self.stuck()
        self.rest = self.rest[match.end() :]
        text = match.group(match.lastgroup)
        if match.lastgroup == "name" and self.take("("):
            if not self.rust:
                raise Unsupported("a call")
            return Node("call", text, self.items(")"))
        return Node(match.lastgroup, text)
