"""Tells whether a local holds a value, or only what its memory held before or since.

Debug information gives a local a place for the whole of its scope. It says nothing of a missing initializer or a move,
so those are read from the source. Whatever a macro hides, or a source that has changed since the build, is not seen.
"""

from __future__ import annotations

from collections.abc import Set
from functools import cache, lru_cache
from typing import NamedTuple

from .model import Frame, Variable
from .places import local_path
from .source import CLOSINGS, OPENINGS, Source, source_of
from .values import MOVED, NUMBERS, UNSET, Type, Value

PERHAPS_MOVED = "<perhaps moved>"
# A local of an `async` body that the compiler did not save across an `.await`.
NOT_SAVED = "<not kept across await>"
OWNING_POINTERS = ("core::ptr::unique::Unique<", "core::ptr::non_null::NonNull<", "alloc::boxed::Box<")
EXITS = ("return", "break", "continue", "panic", "unreachable", "todo", "bail")
# Methods of the standard library that take `self`, besides `into…`.
CONSUMERS = (
    *("unwrap", "unwrap_or", "unwrap_or_else", "unwrap_or_default", "unwrap_err", "expect", "expect_err"),
    *("map", "map_err", "map_or", "and_then", "ok", "ok_or", "ok_or_else", "collect"),
)


class Position(NamedTuple):
    source: Source
    line: int
    # Some of the line's code has run already.
    is_under_way: bool
    # The lines that this call has run, if it is being traced.
    ran: Set[int] | None

    def has_run(self, index: int) -> bool:
        """Whether the token's statement may have run."""
        tokens, lines = self.source.statement(index), self.source.lines
        return self.ran is None or any(lines[each] in self.ran for each in (index, *tokens))


def in_scope(frame: Frame) -> list[Variable]:
    """In the order of declaration, without those that an inner one hides."""
    if frame.ran is None or frame.departed or frame.future():
        return list_in_scope(frame)
    key = frozenset(frame.ran), frame.shown_line, len(frame.program.assigned)
    return frame.remembered("in scope", key, lambda: list_in_scope(frame))


def list_in_scope(frame: Frame) -> list[Variable]:
    blocks = [[judged(frame, each) for each in block] for block in frame.variables()]
    visible = {each.name: each for block in reversed(blocks) for each in block if each.is_ready and each.name}
    visible.update((each.name, each) for each in frame.departed)
    # A trace would take the loss of a value for a change to it.
    return [each for each in visible.values() if frame.ran is None or each.value.absence != NOT_SAVED]


def judged(frame: Frame, variable: Variable) -> Variable:
    value = variable.value
    if is_loop_iterator(frame, variable) or is_residual(frame, variable):
        return variable._replace(is_ready=False)
    if not variable.is_ready or not variable.line or value.address is None:
        return variable
    if 0 < frame.shown_line <= variable.line:
        return variable._replace(is_ready=False)
    _, file, line, _ = frame.place()
    source = source_of(local_path(file))
    declarations = declarations_of(source, variable.name, variable.line)
    if declarations and not frame.rust and is_ahead_on_only_line(frame, variable, source, declarations[0]):
        return without_value(variable, UNSET)
    if declarations and not frame.rust and variable.line < line <= last_line_of(source, declarations[0]):
        return variable._replace(is_ready=variable.is_parameter or frame.opening_line() > variable.line)
    here = Position(source, line, frame.is_within_line, frame.ran)
    if declarations and not frame.rust and not variable.is_parameter and may_be_skipped(here, declarations[0]):
        return variable._replace(is_ready=False)
    if not declarations or not (frame.rust or lacks_initializer(source, declarations[0], False)):
        return variable
    if not frame.rust:
        is_unset = is_raw(value.type, file) and not variable.is_parameter and is_unwritten(here, declarations[0])
        return without_value(variable, UNSET) if is_unset else variable
    declaration = next((index for index in declarations if is_binding(source, index)), declarations[0])
    if not variable.is_parameter and awaits_binding(here, declaration):
        return variable._replace(is_ready=False)
    if lacks_initializer(source, declaration, True) and is_unwritten(here, declaration):
        return without_value(variable, UNSET)
    if is_left_on_old_stack(frame, here, declaration, value.address):
        # The future still holds the arguments as they were given.
        copies = [each for block in frame.variables(variable.name) for each in block if each.line == variable.line]
        is_argument = len(copies) > 1 and source.word(declaration - 1) != "mut" and not owns_memory(value.type)
        return copies[-1] if is_argument else without_value(variable, NOT_SAVED)
    is_box = value.type.kind == "pointer" and source.word(declaration + 2) == "Box"
    if is_box or owns_memory(value.type):
        # What a closure has captured is declared outside it, and is its own from its first line on.
        start = max(declaration + 1, source.start_of(frame.opening_line() + 1))
        # A trace shows a caller's frame only as an exception leaves it, when the line's moves have been made.
        is_left = frame.ran is not None and not frame.is_innermost
        return without_value(variable, moved(here._replace(line=line + is_left), variable.name, start))
    return variable


def is_ahead_on_only_line(frame: Frame, variable: Variable, source: Source, declaration: int) -> bool:
    """Whether a local that is declared on its function's first line has not been reached. gdb tells no columns."""
    function, (_, _, line, column) = frame.function(), frame.place()
    if variable.is_parameter or not function or not variable.line == line == frame.opening_line():
        return False
    if {"static", "extern"} & set(source.before(declaration)) or source.body_at(line) > declaration:
        return False
    end = declarator_end(source, declaration)
    is_before_end = column > 1 and end < len(source.words) and (source.lines[end], source.columns[end]) > (line, column)
    is_in_loop = any(word in ("for", "while", "do") for word in source.words[source.start_of(line) : declaration])
    return frame.pc() <= function.body or (is_before_end and not is_in_loop)


def may_be_skipped(here: Position, declaration: int) -> bool:
    """Whether the program is at the closing brace of a C local's block, and may have jumped there over the local."""
    source = here.source
    block = source.parents[declaration]
    if source.word(block) != "{" or source.end_of(block) != source.start_of(here.line):
        return False
    if {"static", "extern"} & set(source.before(declaration)):
        return False
    if here.ran is not None and not lacks_initializer(source, declaration, False):
        return not here.has_run(declaration)
    is_inner = source.word(source.parents[block]) == "{"
    jumps = ("return", "goto", "break", "continue") if is_inner else ("return", "goto")
    return any(source.find(jump, block, declaration) for jump in jumps)


def is_residual(frame: Frame, variable: Variable) -> bool:
    """rustc's name for the error that a `?` is returning."""
    if not frame.rust or variable.name != "residual":
        return False
    return not declarations_of(source_of(local_path(frame.place().file)), variable.name, variable.line)


def is_loop_iterator(frame: Frame, variable: Variable) -> bool:
    """rustc calls that of a `for` loop `iter`. The program cannot name it, yet it hides a namesake."""
    if not frame.rust or variable.name != "iter" or variable.is_parameter or not variable.line:
        return False
    return is_loop_head(source_of(local_path(frame.place().file)), variable.line)


@lru_cache(maxsize=1024)
def is_loop_head(source: Source, line: int) -> bool:
    """Of a `for` that does not itself name an `iter`."""
    start, end = source.start_of(line), source.start_of(line + 1)
    is_on_loop = any(source.word(each) == "for" for each in (*source.statement(start), *range(start, end)))
    return is_on_loop and not uses(source, "iter", start, end)


def without_value(variable: Variable, absence: str) -> Variable:
    value = variable.value
    if not absence or value.address in value.program.assigned:
        return variable
    return variable._replace(value=Value(value.program, value.type, value.address, absence=absence))


@lru_cache(maxsize=1024)
def declarations_of(source: Source, name: str, line: int) -> list[int]:
    return source.find(name, source.start_of(line), source.start_of(line + 1))


def declarator_end(source: Source, declaration: int) -> int:
    end = declaration
    while source.word(end) not in (";", ",", "", *CLOSINGS):
        end = source.end_of(end) + 1 if source.word(end) in OPENINGS else end + 1
    return end


@lru_cache(maxsize=1024)
def last_line_of(source: Source, declaration: int) -> int:
    """Where a C declarator ends. A lambda, for one, is made only on its last line."""
    end = declarator_end(source, declaration)
    is_statement = source.word(source.parents[declaration]) == "{" and source.word(end) == ";"
    return source.lines[end] if is_statement else 0


@lru_cache(maxsize=1024)
def lacks_initializer(source: Source, declaration: int, rust: bool) -> bool:
    if source.word(source.parents[declaration]) != "{":
        return False
    if rust:
        rest = source.statement(declaration)
        is_plain = source.before(declaration) in (["let"], ["let", "mut"])
        return is_plain and source.word(rest.stop) == ";" and not source.find("=", declaration, rest.stop)
    after = declaration + 1
    while source.word(after) == "[":
        after = source.end_of(after) + 1
    return source.word(after) in (";", ",") and not {"static", "extern"} & set(source.before(declaration))


def outlasts_its_block(type_: Type, file: str) -> bool:
    """Whether a local still reads true just after its block has ended."""
    return not owns_memory(type_) if type_.rust else is_raw(type_, file)


def is_raw(type_: Type, file: str) -> bool:
    """Whether no constructor can have given it a value."""
    if type_.kind == "array":
        return is_raw(type_.target, file)
    return type_.kind in (*NUMBERS, "pointer") or file.endswith(".c")


def is_unwritten(here: Position, declaration: int) -> bool:
    """Whether no code that names the variable can have run."""
    source = here.source
    end = source.start_of(here.line + here.is_under_way)
    scope_end = source.end_of(source.parents[declaration])
    if here.ran is not None or source.find("goto", declaration, scope_end):
        end = scope_end
    for loop in range(declaration, min(source.start_of(here.line + 1), scope_end)):
        if source.words[loop] in ("for", "while", "do", "loop"):
            end = max(end, end_of_loop(source, loop))
    words = source.words
    return not any(
        here.has_run(index)
        for index in range(declaration + 1, min(end, len(words)))
        if words[index] == words[declaration] or (words[index].isupper() and source.word(index + 1) == "(")
    )


def end_of_loop(source: Source, keyword: int) -> int:
    index = keyword
    while source.word(index) not in (";", "{", ""):
        index = source.end_of(index) if source.word(index) == "(" else index + 1
    end = source.end_of(index) if source.word(index) == "{" else index
    return source.statement(end + 1).stop if source.words[keyword] == "do" else end


def awaits_binding(here: Position, declaration: int) -> bool:
    """The scope of an `if let` takes in its test, and that of a `let` the storing of a constant."""
    source = here.source
    words = source.before(declaration)
    if "let" not in words:
        return False
    if "if" in words or "while" in words:
        return here.line <= source.lines[min(source.statement(declaration).stop, len(source.lines) - 1)]
    return here.line == source.lines[declaration] and not here.is_under_way


def is_left_on_old_stack(frame: Frame, here: Position, declaration: int, address: int) -> bool:
    source = here.source
    awaits = source.find("await", source.statement(declaration).stop, source.start_of(here.line + here.is_under_way))
    future = frame.future() if awaits else None
    if not future or future.address is None or 0 <= address - future.address < future.type.size:
        return False
    return not is_unresumed(future)


def is_unresumed(future: Value) -> bool:
    """Whether an `async` body has never been suspended, nor has ended."""
    return future.type.variant(future).type.name.endswith("::Unresumed")


@cache
def owns_memory(type_: Type) -> bool:
    """A move leaves other values as they were, and still true to read."""
    if type_.name.startswith(OWNING_POINTERS):
        return True
    if type_.kind == "array":
        return owns_memory(type_.target)
    fields = [field for layout in type_.layouts() or [type_.fields] for field in layout]
    return any(owns_memory(field.type) for field in fields)


@cache
def borrows(type_: Type) -> bool:
    """Whether a Rust value holds a reference."""
    if not type_.rust or type_.kind == "pointer":
        return type_.rust
    if type_.kind == "array":
        return borrows(type_.target)
    return any(borrows(field.type) for layout in type_.layouts() or [type_.fields] for field in layout)


def moved(here: Position, name: str, start: int) -> str:
    """Goes by the uses of the name since its declaration."""
    source, end = here.source, here.source.start_of(here.line)
    blocks = set(source.enclosing(end))
    verdict = ""
    for use in uses(source, name, start, end):
        if is_binding(source, use):
            # From here on the name may be another variable's.
            break
        if not here.has_run(use):
            continue
        if source.word(use + 1) == "=":
            verdict = ""
        elif is_move(source, use, start) and verdict != MOVED:
            verdict = MOVED if here.ran is not None else effect_of_move(source, use, blocks) or verdict
    # The compiler allows no use of a value that may have been moved.
    later = uses(source, name, end, source.end_of(max(blocks, default=-1)))
    is_used = later and source.word(later[0] + 1) != "=" and not is_binding(source, later[0])
    return "" if is_used else verdict


def uses(source: Source, name: str, start: int, end: int) -> list[int]:
    found = source.find(name, start, end)
    return [each for each in found if source.word(each - 1) not in (".", "::") and source.word(each + 1) != "::"]


@lru_cache(maxsize=4096)
def is_binding(source: Source, use: int) -> bool:
    before = source.before(use)
    opener = next((word for word in reversed(before) if word in ("let", "for", "=", "in", "=>")), "")
    after = use + 1
    while source.word(after) in (")", "]"):
        after += 1
    return opener in ("let", "for") or before.count("|") % 2 == 1 or source.word(after) in ("=>", "if")


def is_move(source: Source, use: int, start: int) -> bool:
    previous, following = source.word(use - 1), source.word(use + 1)
    if any("move" in source.before(each) for each in (use, *source.enclosing(use)) if each >= start):
        return True
    if following == ".":
        method = source.word(use + 2)
        return source.word(use + 3) in ("(", "::") and (method.startswith("into") or method in consumers(source))
    if previous in ("&", "mut", "*", "==", "!=", "<", ">", "match") or following not in (",", ")", ";", "}", "]", "{"):
        return False
    bracket = source.parents[use]
    is_borrowed_by_macro = source.word(bracket - 1) == "!" and source.word(bracket - 2) not in ("vec", "dbg")
    # A pattern may or may not take the value apart.
    is_matched = previous == "=" and (following == "{" or source.word(use - 2) == "_")
    return not is_borrowed_by_macro and not is_matched


@lru_cache(maxsize=32)
def consumers(source: Source) -> set[str]:
    """The names of the methods that take `self`, unless one of the same name in this file borrows it."""
    taking: set[str] = set(CONSUMERS)
    borrowing: set[str] = set()
    for receiver in source.find("self", 0, len(source.words)):
        opening = source.parents[receiver]
        if source.word(opening) == "(" and source.word(opening - 2) == "fn":
            (borrowing if source.word(opening + 1) == "&" else taking).add(source.word(opening - 1))
    return taking - borrowing


def effect_of_move(source: Source, use: int, blocks: set[int]) -> str:
    """What a move means where `blocks` are open, when it is not known which branches ran."""
    effect, inner = MOVED, use
    for block in source.enclosing(use):
        is_match = "match" in source.before(block) and source.word(block) == "{"
        if block in blocks:
            is_else = source.word(source.end_of(inner) + 1) == "else" and is_in_same_chain(source, inner, blocks)
            return "" if is_match or is_else else effect
        if source.word(block) == "{":
            rest = range(source.statement(inner).start, source.end_of(block))
            if any(source.words[each] in EXITS and source.parents[each] == block for each in rest):
                return ""
            if is_match or {"if", "else", "for", "while"} & set(source.before(block)):
                effect = PERHAPS_MOVED
        inner = block
    return effect


def is_in_same_chain(source: Source, branch: int, blocks: set[int]) -> bool:
    """Whether one of `blocks` is a later branch of the same `if`."""
    while source.word(source.end_of(branch) + 1) == "else":
        branch = source.statement(source.end_of(branch) + 1).stop
        if branch in blocks:
            return True
    return False
