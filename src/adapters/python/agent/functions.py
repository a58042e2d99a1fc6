"""The user's functions and their places, under the ids by which the server knows them.

This runs in the middle of tests, which often have mocks in place of `open` and of what is in `os`.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from _io import FileIO
from collections.abc import Callable
from os import F_OK, access, sep
from types import CodeType

from .files import Files, real
from .protocol import Json, SendEvent
from .source import IS_FUNCTION, Source

BOM = "\ufeff".encode()
DEFINITION = re.compile(rb"\s*(async\s+)?def\s")
# What the runners call tests and their hooks.
TEST_NAME = re.compile(r"(^|\.)(test|set_?up|tear_?down)", re.IGNORECASE)


class Function:
    def __init__(self, number: int, name: str, path: str, line: int) -> None:
        self.id = number
        self.name = name
        self.path = path
        self.line = line


class Functions:
    def __init__(self, files: Files, source: Callable[[str], Source], send_event: SendEvent) -> None:
        self._files = files
        self._source = source
        self._send_event = send_event
        self._ids = itertools.count(1)
        self._texts: dict[str, list[bytes]] = {}
        # By the id of a code object. Each has its code, which keeps that id in use.
        self._known: dict[int, tuple[Function, CodeType]] = {}
        self._untold: list[Function] = []
        self.test_files: set[str] = set()

    def is_users_file(self, filename: str) -> bool:
        return bool(self._text(real(filename)))

    def _text(self, path: str) -> list[bytes]:
        """Empty for a library, and for code without a file."""
        if path not in self._texts:
            self._texts[path] = []
            if not path.startswith("<") and not self._files.is_library(path):
                with contextlib.suppress(OSError, ValueError), FileIO(path) as file:
                    self._texts[path] = file.read().removeprefix(BOM).splitlines()
        return self._texts[path]

    def of(self, code: CodeType) -> Function | None:
        """The function that a user's code belongs to. A lambda or a comprehension is part of the one around it."""
        if id(code) in self._known:
            return self._known[id(code)][0]
        path = real(code.co_filename)
        is_part = code.co_name.startswith("<") and code.co_name != "<lambda>"
        if is_part or not code.co_flags & IS_FUNCTION or not (text := self._text(path)):
            return None
        # Its first line is that of its first decorator.
        lines = range(code.co_firstlineno, len(text) + 1) if is_named(code) else ()
        line = next((line for line in lines if DEFINITION.match(text[line - 1])), code.co_firstlineno)
        function = Function(next(self._ids), self._name(path, code), path, line)
        self._untold.append(function)
        parts = [code]
        for part in parts:
            self._known[id(part)] = (function, part)
            parts += [it for it in part.co_consts if isinstance(it, CodeType) and not is_named(it)]
        return function

    def _name(self, path: str, code: CodeType) -> str:
        if hasattr(code, "co_qualname"):
            return str(code.co_qualname).replace("<locals>.", "")
        return self._source(path).name_of(code)

    def tell(self, places: list[list[int]]) -> None:
        """Send the new functions, with these new places."""
        count = len(self._untold)
        if count or places:
            functions = [self._describe(function) for function in self._untold[:count]]
            del self._untold[:count]
            self._send_event("mcpCode", {"functions": functions, "places": places})

    def _describe(self, function: Function) -> Json:
        folder, _, module = function.path.removesuffix(".py").removesuffix(f"{sep}__init__").rpartition(sep)
        if access(f"{folder}{sep}__init__.py", F_OK):
            module = f"{folder.rpartition(sep)[2]}.{module}"
        return {
            "id": function.id,
            "name": function.name,
            "qualified": f"{module}.{function.name}",
            "file": self._files.to_server(function.path),
            "line": function.line,
            "isTest": function.path in self.test_files and bool(TEST_NAME.search(function.name)),
        }


def is_named(code: CodeType) -> bool:
    return not code.co_name.startswith("<")
