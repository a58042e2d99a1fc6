"""What a file's text and bytecode say about where a breakpoint belongs and when it counts."""

from __future__ import annotations

import ast
import dis
import functools
import itertools
import sys
from collections.abc import Container, Iterator
from io import FileIO
from types import CodeType, FrameType

from . import quiet

# Flags of a code object. `inspect` has them too, but is slow to import.
IS_FUNCTION, HAS_ARGS, HAS_KEYWORDS = 0x1, 0x4, 0x8
IS_GENERATOR, IS_COROUTINE, IS_ASYNC_GENERATOR = 0x20, 0x80, 0x200
IS_RESUMABLE = IS_GENERATOR | IS_COROUTINE | IS_ASYNC_GENERATOR
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
# No statement begins with these.
CLEAN_UP = (dis.opmap["RERAISE"], dis.opmap.get("COPY"))


class Source:
    """Raises OSError, SyntaxError or ValueError for a file that Python could not run."""

    def __init__(self, path: str) -> None:
        with FileIO(path) as file, quiet.compiling(path):
            text = file.read()
            tree = ast.parse(text, path)
            self._codes = list(walk(compile(tree, path, "exec", dont_inherit=True), ""))
        self._text = text.splitlines()
        self._statements = [node for node in nodes(tree) if isinstance(node, ast.stmt)]
        self._lines = {line for _, code in self._codes for _, line in body_lines(code)}
        self._spans: dict[int, int | None] = {}

    def place(self, line: int) -> int | None:
        """The line itself if it has code, else the first of its statement that has, else its function's next."""
        if line in self._lines:
            return line
        around = (node for node in self._statements if node.lineno <= line <= (node.end_lineno or 0))
        start = next((node.lineno for node in around if not hasattr(node, "body") and not hasattr(node, "cases")), line)
        found = min((candidate for candidate in self._lines if candidate >= start), default=None)
        function = self._function_around(line)
        return None if found and function and found > (function.end_lineno or 0) else found

    def _function_around(self, line: int) -> ast.stmt | None:
        """The innermost. A comment after a function's last statement belongs to it, if it is indented that far."""
        functions = (node for node in self._statements if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
        around = [node for node in functions if node.lineno <= line <= self._last_indented_line(node)]
        return max(around, key=lambda node: node.lineno, default=None)

    def _last_indented_line(self, function: ast.stmt) -> int:
        last = function.end_lineno or 0
        for number in range(last + 1, len(self._text) + 1):
            text = self._text[number - 1]
            if text.strip():
                if len(text) - len(text.lstrip()) <= function.col_offset:
                    break
                last = number
        return last

    def starts(self, lines: Container[int]) -> set[int]:
        """The lines on which code that has one of these lines begins or is resumed."""
        found = set()
        for _, code in self._codes:
            own = {line for _, line in body_lines(code)}
            if any(line in lines for line in own):
                found |= {code.co_firstlineno, *(own if code.co_flags & IS_RESUMABLE else ())}
        return found

    def functions(self) -> Iterator[tuple[str, int]]:
        """Each function's dotted name, and the line that it runs first."""
        for name, code in self._codes:
            if code.co_flags & IS_FUNCTION:
                yield name, next((line for _, line in body_lines(code)), code.co_firstlineno)

    def name_of(self, code: CodeType) -> str:
        """Python 3.10 has no `co_qualname`."""
        wanted = (code.co_firstlineno, code.co_name)
        same = (name for name, it in self._codes if (it.co_firstlineno, it.co_name) == wanted)
        return next(same, code.co_name).lstrip(".")

    def is_repeat(self, frame: FrameType) -> bool:
        """Whether Python reports this line again within one run of its statement.

        It does so on its way back from the later lines of a long statement, on leaving a `with`, and for each item of
        a comprehension.
        """
        line = frame.f_lineno
        last = self.repeats_until(line)
        if last is None:
            return False
        return frame.f_code.co_name in COMPREHENSIONS or frame.f_lasti in repeats(frame.f_code, line, last)

    def repeats_until(self, line: int) -> int | None:
        """The last line from which Python may come back to this one in that way. None if it never does."""
        if line not in self._spans:
            starting = [node for node in self._statements if node.lineno == line]
            self._spans[line] = last_line(starting[0]) if len(starting) == 1 else None
        return self._spans[line]


def nodes(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, which imports a module when it runs."""
    found = [root]
    for node in found:
        found += ast.iter_child_nodes(node)
    return found


def last_line(statement: ast.stmt) -> int | None:
    """The end of the part of a statement from which control may come back to its first line without starting anew."""
    if isinstance(statement, (ast.With, ast.AsyncWith)):
        return statement.end_lineno
    head = statement.test if isinstance(statement, ast.If) else statement
    if head is statement and (hasattr(statement, "body") or hasattr(statement, "cases")):
        return None
    loops = any(isinstance(node, ast.comprehension) for node in nodes(head))
    return head.end_lineno if loops or head.end_lineno != statement.lineno else None


@functools.lru_cache(maxsize=256)
def repeats(code: CodeType, first: int, last: int) -> frozenset[int]:
    """The offsets in a statement that begins on its first line, other than that beginning.

    The compiler copies a `finally` block, so a statement can begin at several offsets.
    """
    lines = {offset: line for start, end, line in code.co_lines() for offset in range(start, end, 2)}
    start = next((offset for offset, _ in body_lines(code)), 0)
    found: set[int] = set()
    begins_on: int | None = None
    for this, following in itertools.pairwise(dis.get_instructions(code)):
        line = lines.get(this.offset)
        leaves_with = "WITH_EXCEPT_START" in (this.opname, following.opname)
        begins_copy = this.opname == "PUSH_EXC_INFO" and lines.get(following.offset) == first
        if leaves_with or (begins_on == first and line == first):
            found.add(this.offset)
        elif this.offset < start or begins_copy or (line and not first <= line <= last):
            begins_on = None
        elif begins_on is None:
            begins_on = line
    return frozenset(found)


@functools.lru_cache(maxsize=256)
def entry(code: CodeType, line: int) -> tuple[int, bool]:
    """The offset at which a function first comes to `line`, and whether a loop can bring it there again."""
    offset = next((offset for offset, at in body_lines(code) if at == line), -1)
    return offset, any(it.offset == offset and it.is_jump_target for it in dis.get_instructions(code))


def body_start(code: CodeType) -> int:
    """The offset after the prologue, for which Python reports no line. In Python 3.10 only a generator has one."""
    return code.co_code[::2].find(dis.opmap.get("RESUME") or dis.opmap["GEN_START"]) * 2 + 2


def body_lines(code: CodeType) -> Iterator[tuple[int, int]]:
    """Offsets with their lines, without the prologue."""
    start = body_start(code)
    return ((max(offset, start), line) for offset, end, line in code.co_lines() if line and end > start)


def walk(code: CodeType, name: str) -> Iterator[tuple[str, CodeType]]:
    yield name, code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            own = "" if inner.co_name.startswith("<generic parameters") else f".{inner.co_name}"
            yield from walk(inner, name + own)


def parameters(code: CodeType) -> tuple[str, ...]:
    starred = bool(code.co_flags & HAS_ARGS) + bool(code.co_flags & HAS_KEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def is_clean_up(frame: FrameType) -> bool:
    """Whether a frame's line event is for passing an exception on at the end of a `finally`.

    Before Python 3.12 those instructions have the block's last line, whether or not that has run.
    """
    return sys.version_info < (3, 12) and frame.f_code.co_code[frame.f_lasti] in CLEAN_UP


def exit_kind(frame: FrameType) -> str:
    """Why a frame that reports a return is being left: `return`, `yield` or `raise`."""
    here = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 4 : 2]
    names = [dis.opname[opcode] for opcode in here]
    if names[0] in ("RETURN_VALUE", "RETURN_CONST"):
        return "return"
    return "yield" if names[0] in ("YIELD_VALUE", "RESUME") or "YIELD_FROM" in names else "raise"


@functools.lru_cache(maxsize=1024)
def line_at(code: CodeType, offset: int) -> int | None:
    return next((line for start, end, line in code.co_lines() if start <= offset < end), None)


def text_of(path: str, line: int) -> str:
    """Without its indentation. Empty if the file cannot be read."""
    try:
        with FileIO(path) as file:
            return file.read().splitlines()[line - 1].decode(errors="replace").strip()
    except (OSError, IndexError):
        return ""
