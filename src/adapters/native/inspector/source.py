"""The user's sources as tokens, for what the debug information does not tell."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice

LONGEST_FILE = 1 << 21
MOST_FILES = 5000
# Comments and literals come first, so that nothing in them is taken for code.
TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(\#*)".*?"\1|"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\[^\n][^'\n]*)'"""
    r"|\w+|::|->|=>|[=!<>]=|&&|\|\||\.\.|\S",
    re.DOTALL,
)
OPENINGS, CLOSINGS = ("(", "[", "{"), (")", "]", "}")


def text_of(file: str) -> str:
    try:
        with open(file, encoding="utf-8", errors="replace", newline="") as source:
            return source.read(LONGEST_FILE)
    except OSError:
        return ""


class Source:
    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.lines: list[int] = []
        self.columns: list[int] = []
        # For each token, the bracket that is open there, or -1. For each opening bracket, the one that closes it.
        self.parents: list[int] = []
        self.closings: dict[int, int] = {}
        self.statements: dict[int, range] = {}
        line, counted, opened = 1, 0, [-1]
        for match in TOKEN.finditer(text):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            word = match.group()
            if word.startswith(("//", "/*")):
                continue
            if word in CLOSINGS and len(opened) > 1:
                self.closings[opened.pop()] = len(self.words)
            self.parents.append(opened[-1])
            if word in OPENINGS:
                opened.append(len(self.words))
            self.words.append(word)
            self.lines.append(line)
            self.columns.append(match.start() - text.rfind("\n", 0, match.start()))

    def word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def start_of(self, line: int) -> int:
        return bisect_left(self.lines, line)

    def end_of(self, opening: int) -> int:
        return self.closings.get(opening, len(self.words))

    def find(self, word: str, start: int, end: int) -> list[int]:
        return [index for index in range(start, min(end, len(self.words))) if self.words[index] == word]

    def body_at(self, line: int) -> int:
        """The opening brace of the function that starts on this line."""
        start = self.start_of(line)
        return next((index for index in range(start, len(self.words)) if self.words[index] == "{"), -1)

    def enclosing(self, index: int) -> Iterator[int]:
        """The brackets that are open at a token, innermost first."""
        while 0 <= index < len(self.words) and (index := self.parents[index]) >= 0:
            yield index

    def statement(self, index: int) -> range:
        """The tokens around one, up to the nearest semicolon or brace on each side."""
        if index in self.statements:
            return self.statements[index]
        start = end = index
        while self.word(start - 1) not in (";", "{", "}", ""):
            start -= 1
        while self.word(end) not in (";", "{", "}", ""):
            end += 1
        return self.statements.setdefault(index, range(start, end))

    def before(self, index: int) -> list[str]:
        """The words of a token's statement that come before it."""
        return self.words[self.statement(index).start : index]


@lru_cache(maxsize=32)
def source_of(file: str) -> Source:
    return Source(text_of(file))


@lru_cache(maxsize=256)
def lines_of(file: str) -> list[str]:
    return text_of(file).split("\n")


def line_of(file: str, line: int) -> str:
    return "".join(lines_of(file)[line - 1 : line])


def has_statement_after_brace(file: str, line: int) -> bool:
    """Whether a C function's body begins on its first line."""
    return bool(re.search(r"\{\s*[^\s/]", line_of(file, line)))


@cache
def rust_types_around(file: str) -> tuple[set[str], set[str]]:
    """The names of the types that this file's workspace defines, and of those with a hand-written comparison."""
    files, folder = [file], file
    while folder != (folder := os.path.dirname(folder)):
        if os.path.isfile(os.path.join(folder, "Cargo.toml")):
            files = [file, *islice(rust_files(folder), MOST_FILES)]
    defined: set[str] = set()
    compared: set[str] = set()
    for text in map(text_of, files):
        defined.update(re.findall(r"\b(?:struct|enum)\s+(\w+)", text))
        compared.update(re.findall(r"\bimpl\b[^{;]*\bPartial(?:Eq|Ord)\b[^{;]*?\bfor\s+(?:\w+::)*(\w+)", text))
    return defined, compared


def rust_files(root: str) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in ("target", "node_modules") and name[0] != "."]
        yield from (os.path.join(folder, name) for name in names if name.endswith(".rs"))
