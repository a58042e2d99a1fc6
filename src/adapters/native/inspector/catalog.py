"""The user's functions as the source has them: without instances, and with the closures inside them."""

from __future__ import annotations

import os
import re
from functools import cache, cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from .model import Program
from .places import function_name, is_generated, is_users, plain_path, real_path
from .settings import SETTINGS
from .source import line_of, source_of

if TYPE_CHECKING:
    from .lldb_probes import Symbol

RUST_LIBRARY = re.compile(r"(std|core|alloc|hashbrown)::")
CPP_LIBRARY = re.compile(r"(std|__gnu_cxx|testing)::")
CLOSURE = re.compile(r"::\{\{?closure|::('lambda\d*'|\{lambda|\$_\d)")
# What compilers add to a C++ file, and the parts that an optimizer splits off.
ADDED = re.compile(r"_GLOBAL__|__static_init|__cxx_global|__tls_init|thunk to |\.cold")
# googletest's macros make a class, of which only the body of the test is the user's.
TEST_MACRO = re.compile(r"\s*((TYPED_)?TEST(_F|_P)?|INSTANTIATE_\w+)\(")
TYPE = re.compile(r"[A-Z].*|[iuf](\d+|size)|char|str|bool")
TEST_PATH = re.compile(r"::tests?::|::(TestBody|SetUp|TearDown)(TestSuite)?$|C_A_T_C_H_|CATCH2_INTERNAL_|DOCTEST_ANON_")
# In lines.
LONGEST_HEADER = 12
# In bytes, the most source that is recorded by line.
SMALL_TREE = 100_000
SOURCE = re.compile(r"\.(rs|c|cc|cpp|cxx|h|hh|hpp)$")
TEST_ATTRIBUTE = re.compile(r"#\[(cfg\((all\()?test|(\w+::)*(test|rstest|bench))\b")


class Routine:
    """A function or a closure, with the address of each of its instances."""

    def __init__(self, path: str, file: str, line: int, is_closure: bool) -> None:
        self.path = path
        self.file = file
        self.line = line
        self.is_closure = is_closure
        self.starts: set[int] = set()

    @property
    def name(self) -> str:
        """Rust's modules are left out. They are told from types by their case."""
        *owners, last = self.path.split("::")
        if not self.file.endswith(".rs"):
            return self.path
        return f"{owners[-1]}::{last}" if owners and TYPE.fullmatch(owners[-1]) else last

    @property
    def is_constructor(self) -> bool:
        *owners, last = self.path.split("::")
        return owners[-1:] == [last]

    @property
    def is_recorded_by_line(self) -> bool:
        return is_small(tree_of(self.file))

    @cached_property
    def last_line(self) -> int:
        source = source_of(self.file)
        end = source.end_of(source.body_at(self.line))
        return source.lines[end] if end < len(source.lines) else self.line

    @cached_property
    def is_test(self) -> bool:
        if TEST_PATH.search(self.path) or not self.file.endswith(".rs"):
            return bool(TEST_PATH.search(self.path))
        source = source_of(self.file)
        body = source.body_at(self.line)
        return any(TEST_ATTRIBUTE.search("".join(source.before(each))) for each in (body, *source.enclosing(body)))


def is_librarys(name: str) -> bool:
    """Where a symbol's name tells, which spares reading its line. That of a C++ template starts with its result."""
    return bool(RUST_LIBRARY.match(name) if SETTINGS["rust"] else CPP_LIBRARY.match(name) and ">(" not in name)


def header_line(file: str, line: int, name: str) -> int:
    """A C function's code starts at its brace, or at a constructor's initializers, which may be below its name."""
    is_below = not file.endswith(".rs") and re.search(r"^\s*:|\{\s*(//.*)?$", line_of(file, line))
    nearby = range(line, max(line - LONGEST_HEADER, 0), -1) if is_below else ()
    above = takewhile(lambda each: each == line or not re.search(r"[;}]\s*$", line_of(file, each)), nearby)
    return next((each for each in above if re.search(rf"(?<!\w){re.escape(name)}\s*\(", line_of(file, each))), line)


def tree_of(file: str) -> str:
    """Every process must record a file in the same way, so that goes by the sources around it and not by the binary."""
    above, folder, _ = file.rpartition("/src/")
    return above + folder if folder else os.path.dirname(file)


@cache
def is_small(tree: str) -> bool:
    size = 0
    for folder, folders, names in os.walk(tree):
        folders[:] = folders if tree.endswith("/src/") else []
        paths = (os.path.join(folder, name) for name in names if SOURCE.search(name))
        size += sum(os.path.getsize(path) for path in paths if os.path.isfile(path))
        if size > SMALL_TREE:
            return False
    return True


class Catalog:
    def __init__(self, program: Program) -> None:
        self.program = program
        # By file, then by line, path and whether it is a closure.
        self.files: dict[str, dict[tuple[int, str, bool], Routine]] = {}
        self.function_ids: dict[Routine, int] = {}
        self.place_ids: dict[tuple[int, int], int] = {}

    def add(self, symbols: list[Symbol]) -> list[Routine]:
        """Gives the routines that they are instances of."""
        found: dict[Routine, None] = {}
        for symbol in symbols:
            if is_librarys(symbol.name) or ADDED.search(symbol.name):
                continue
            file, line = symbol.file_and_line()
            if not line or not is_users(file):
                continue
            file, is_closure = real_path(file), bool(CLOSURE.search(function_name(symbol.name)))
            is_added = TEST_MACRO.match(line_of(file, line)) and "::TestBody" not in symbol.name
            path = plain_path(symbol.name)
            if not SETTINGS["rust"] and CPP_LIBRARY.match(path):
                continue
            if is_closure or not (is_added or is_generated(file, line)):
                line = header_line(file, line, path.rpartition("::")[2])
                routines = self.files.setdefault(file, {})
                routine = routines.setdefault((line, path, is_closure), Routine(path, file, line, is_closure))
                routine.starts.add(symbol.address)
                found[routine] = None
        return list(found)

    def routines(self) -> list[Routine]:
        return [routine for routines in self.files.values() for routine in routines.values()]

    def owner(self, routine: Routine) -> Routine:
        """The named function around a closure. A macro may make several on one line."""
        others = self.files[routine.file].values() if routine.is_closure else ()
        around = [each for each in others if not each.is_closure and each.line <= routine.line <= each.last_line]
        return max(around, key=lambda each: (routine.path.startswith(each.path + "::"), each.line), default=routine)

    def function_id(self, routine: Routine) -> int:
        if routine not in self.function_ids:
            number = self.function_ids[routine] = len(self.function_ids) + 1
            path, file, line = routine.path, routine.file, routine.line
            names = {"name": routine.name, "qualified": path if "::" in path else "::" + path}
            function = {"id": number, **names, "file": file, "line": line, "isTest": routine.is_test}
            last_line = None if routine.is_recorded_by_line else routine.last_line
            self.program.announce("mcpCode", {"functions": [{**function, "lastLine": last_line}]})
        return self.function_ids[routine]

    def place_id(self, routine: Routine, line: int) -> int:
        place = self.function_id(self.owner(routine)), line
        if place not in self.place_ids:
            self.place_ids[place] = len(self.place_ids) + 1
            self.program.announce("mcpCode", {"places": [[self.place_ids[place], *place]]})
        return self.place_ids[place]
