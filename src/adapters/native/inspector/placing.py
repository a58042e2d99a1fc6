"""Corrects where the debuggers put a breakpoint."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from . import captures
from .liveness import is_unresumed
from .model import Breakpoint, Frame, Function, Hit, Location, Program
from .places import local_path, mangled_names
from .settings import SETTINGS
from .source import has_statement_after_brace, source_of

STORES = ("mov", "lea", "xorp")


def move(planted: Breakpoint, moves: dict[int, int]) -> None:
    """From each key's address to its value."""
    moves = {old: new for old, new in moves.items() if old != new}
    if moves:
        planted.keep(lambda location: location.address not in moves)
    for address in moves.values():
        planted.add(address)


def with_functions(program: Program, planted: Breakpoint) -> Iterator[tuple[Location, Function]]:
    return ((each, function) for each in planted.locations() if (function := program.function_at(each.address)))


@cache
def hoisted(program: Program, function: Function) -> dict[int, int]:
    """The line of each piece of code that is out of its place, by address.

    For `let limit = 10;` rustc stores the constant only for the debugger's sake, and at the function's very start.
    """
    if not function.file.endswith(".rs"):
        return {}
    places, leading = program.places(function), {}
    for start, end in zip(places, [*list(places)[1:], function.end]):
        if start >= function.body and places[start][0].line:
            leading[start] = places[start][0].line
            if not all(each.mnemonic.startswith(STORES) for each in program.instructions(start, end)):
                break
    return {
        start: line
        for start, line in leading.items()
        if has_let(function.file, line) and any(later > start and other < line for later, other in leading.items())
    }


def has_let(file: str, line: int) -> bool:
    source = source_of(local_path(file))
    return bool(source.find("let", source.start_of(line), source.start_of(line + 1)))


def out_of_place(program: Program, function: Function) -> set[int]:
    """The pieces of code that are no place to stop, by address."""
    return {*hoisted(program, function), *captures.reads(program, function)}


def own_lines(program: Program, function: Function) -> dict[int, int]:
    """The line of each piece of the function's body that is in its place, by address."""
    misplaced = out_of_place(program, function)
    pieces = ((start, places[0]) for start, places in program.places(function).items() if start >= function.body)
    return {start: at.line for start, at in pieces if at.line and at.file == function.file and start not in misplaced}


def first_line(program: Program, function: Function) -> int:
    """Its address."""
    is_usual = function.body not in out_of_place(program, function)
    return function.body if is_usual else min(own_lines(program, function), default=function.body)


def pass_prologues(program: Program, planted: Breakpoint) -> None:
    """At a function's first instruction its arguments are not yet where the debug information says."""
    move(planted, {at.address: each.body for at, each in with_functions(program, planted) if at.address == each.start})


def place_on_functions(program: Program, planted: Breakpoint) -> None:
    pass_prologues(program, planted)
    move(planted, {at.address: each.body for at, each in with_functions(program, planted) if is_late(at, each)})
    misplaced = ((at, each) for at, each in with_functions(program, planted) if is_misplaced(program, at, each))
    move(planted, {at.address: first_line(program, each) for at, each in misplaced})


def is_late(location: Location, function: Function) -> bool:
    """Whether the debugger has passed over statements on a C function's first line, one of which may return."""
    is_own = location.function == function.name and not SETTINGS["rust"]
    return is_own and location.address > function.body and has_statement_after_brace(function.file, function.line)


def is_misplaced(program: Program, location: Location, function: Function) -> bool:
    if location.address in captures.reads(program, function):
        return True
    return has_let(location.file, location.line) and location.address in hoisted(program, function)


def next_in_place(program: Program, location: Location, function: Function) -> int:
    later = ((line, start) for start, line in own_lines(program, function).items() if line >= location.line)
    return min(later, default=(0, location.address))[1]


def place_on_line(program: Program, planted: Breakpoint, line: int) -> None:
    # A macro or a loop's head spreads over several blocks, and would stop once in each.
    first: dict[object, int] = {}
    for location in planted.locations():
        first[location.copy] = min(location.address, first.get(location.copy, location.address))
    strayed = {at.address for at, function in with_functions(program, planted) if has_strayed(at, function, line)}
    planted.keep(lambda location: first.get(location.copy) == location.address and location.address not in strayed)
    misplaced = ((at, each) for at, each in with_functions(program, planted) if is_misplaced(program, at, each))
    move(planted, {at.address: next_in_place(program, at, each) for at, each in misplaced})
    polls = ((at, function) for at, function in with_functions(program, planted) if function.is_async())
    move(planted, {at.address: before_await(program, at, function) for at, function in polls})
    pass_prologues(program, planted)


@cache
def looks_optimized(program: Program, function: Function) -> bool:
    """Without optimization, C keeps a frame pointer, and Rust hardly ever keeps a value in a register that it saves."""
    if not program.is_x86_64:
        return False
    opening = list(program.instructions(function.start, min(function.end, function.start + 16)))
    pushed = {each.operand for each in opening if each.mnemonic.startswith("push")}
    has_frame = any(each.operand.replace(" ", "") == "%rsp,%rbp" for each in opening)
    if has_frame or not function.file.endswith(".rs"):
        return not has_frame
    return len(pushed - {"%rax"}) > 1 and not works_in_memory(program, function)


def works_in_memory(program: Program, function: Function) -> bool:
    """Rust does save registers for a call with many arguments. Unoptimized, it still keeps its values on the stack."""
    code = list(program.instructions(function.start, min(function.end, function.start + 256)))
    return sum("(%rsp)" in each.operand for each in code) >= len(code) * 0.4


def may_drop_result(frame: Frame) -> bool:
    """An optimizer need not return what no caller uses. Without one, every variable is in memory."""
    function, values = frame.function(), (each.value for block in frame.variables() for each in block)
    is_outside_memory = any(value.address is None and value.type.size for value in values)
    return is_outside_memory or bool(function and looks_optimized(frame.program, function))


def has_strayed(location: Location, function: Function, line: int) -> bool:
    """Whether the debugger, finding no code at the line, has gone on past the end of a function and into another."""
    if function.file != location.file or not line < function.line <= location.line:
        return False
    source = source_of(local_path(function.file))
    return bool(source.find("}", source.start_of(line), source.start_of(function.line)))


def has_left_block(location: Location, line: int) -> bool:
    """Whether the breakpoint of a statement without code has come to lie past its block, where other passes hit it."""
    source = source_of(local_path(location.file)) if location.line > line else None
    if not source or not (ends := source.find(";", source.start_of(line), source.start_of(line + 1))):
        return False
    block = next((each for each in source.enclosing(ends[0]) if source.word(each) == "{"), None)
    return block is not None and source.end_of(block) < source.start_of(location.line)


def before_await(program: Program, location: Location, poll: Function) -> int:
    """The first code of a line with an `.await` is where it resumes: a few moves and a jump. The line starts later."""
    source = source_of(local_path(location.file))
    if not source.find("await", source.start_of(location.line), source.start_of(location.line + 1)):
        return location.address
    places = program.places(poll)
    for start, end in zip(places, [*list(places)[1:], poll.end]):
        if (places[start][0].file, places[start][0].line) == (location.file, location.line):
            mnemonics = [each.mnemonic[:3] for each in program.instructions(start, end)]
            if "jmp" not in mnemonics or set(mnemonics[: mnemonics.index("jmp")]) - {"mov"}:
                return start
    return location.address


class LoopingBodies:
    """A loop that is a function's first statement comes back to its breakpoint. Only the first pass counts."""

    def __init__(self, program: Program, hit: Hit) -> None:
        self.program = program
        self.then = hit
        self.starts: set[int] = set()
        self.bodies: set[int] = set()
        # The threads that are between the two.
        self.entering: set[int] = set()

    def place(self, planted: Breakpoint) -> None:
        for at, function in list(with_functions(self.program, planted)):
            if function.start < at.address == function.body and is_loop_head(self.program, function, at.line):
                self.starts.add(function.start)
                self.bodies.add(function.body)
                planted.add(function.start)

    def hit(self, frame: Frame) -> bool:
        if self.starts and frame.pc() in self.starts:
            self.entering.add(frame.thread_id())
            return False
        if self.bodies and frame.pc() in self.bodies:
            if frame.thread_id() not in self.entering:
                return False
            self.entering.remove(frame.thread_id())
        return self.then(frame)


def is_loop_head(program: Program, function: Function, line: int) -> bool:
    """Whether code jumps to the start of the body, which is on this line."""
    source = source_of(local_path(function.file))
    opening = source.words[source.start_of(function.line) : source.start_of(line + 1)]
    if not {"while", "for", "do", "loop"} & set(opening):
        return False
    jumps = (each for each in program.instructions(function.body, function.end) if each.mnemonic.startswith("j"))
    return any(each.operand.split()[:1] == [hex(function.body)] for each in jumps)


class AsyncBodies:
    """Calling an `async fn` runs none of its code. A breakpoint on it means the first line of its body's first poll."""

    def __init__(self, program: Program, hit: Hit) -> None:
        self.program = program
        self.then = hit
        self.polls: set[int] = set()
        self.first_lines: set[int] = set()
        # The futures that are between the start of their first poll and their first line.
        self.starting: set[int | None] = set()

    def place(self, planted: Breakpoint, bare: str, owners: list[str]) -> None:
        found = with_functions(self.program, planted)
        makers = {each.result.name: at.address for at, each in found if each.result and each.makes_future()}
        symbols = mangled_names(bare, owners, is_closure=True) if makers else []
        for address in {address for symbol in symbols for address in self.program.addresses(symbol)}:
            poll = self.program.function_at(address)
            future = poll.future_type() if poll else None
            if poll and future and future.name in makers:
                lines = own_lines(self.program, poll).items()
                first = next((start for start, line in lines if line > poll.line), poll.body)
                self.polls.add(poll.body)
                self.first_lines.add(first)
                move(planted, {makers[future.name]: first})
                if first != poll.body:
                    planted.add(poll.body)

    def hit(self, frame: Frame) -> bool:
        pc = frame.pc()
        future = frame.future() if pc in self.polls or pc in self.first_lines else None
        if not future:
            return pc not in self.polls and self.then(frame)
        if pc in self.polls and is_unresumed(future):
            self.starting.add(future.address)
        if pc not in self.first_lines or future.address not in self.starting:
            return False
        self.starting.remove(future.address)
        return self.then(frame)
