"""One call of a function that is being followed: where it is on a stack, and which code is its own."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from . import flow, placing
from .liveness import is_loop_iterator, outlasts_its_block
from .model import Frame, Variable
from .places import is_users, local_path
from .source import source_of
from .values import Failure

# Stands for the line of code that is not the inlined call's own.
OUTSIDE = -1
# In bytes, the largest local whose change on its block's last line is seen.
LARGEST_KEPT = 1 << 16


def inline_depth(frame: Frame) -> int:
    if not frame.is_inlined():
        return 0
    return next((depth for depth, each in enumerate(frame.stack()) if not each.is_inlined()), 0)


def can_follow(frame: Frame) -> bool:
    return not frame.is_inlined() and is_users(frame.place().file) and frame.function() is not None


class Call:
    def __init__(self, frame: Frame) -> None:
        function = frame.function()
        if not function:
            raise Failure("The function has no debug information")
        self.function = function
        self.program = frame.program
        self.first_pc = frame.pc()
        self.depth = inline_depth(frame)
        self.line = frame.place().line
        self.places = frame.program.places(function)
        misplaced = placing.out_of_place(frame.program, function)
        self.lines = {start: line for start, line in self.own_lines(frame.pc()) if start not in misplaced}
        # The lines that only give a name to a constant.
        self.constants = sorted(placing.hoisted(frame.program, function).values())
        # The locals as the line began, with their bytes.
        self.locals: list[tuple[Variable, bytes]] = []
        # The numbers and arrays of numbers that the server has from its last line, unless that was a real stop.
        self.told: set[object] = set()
        # What a trace shows before it moves on from where the program is: lines, each with the locals that it has lost.
        self.skipped: list[tuple[int, list[Variable]]] = []
        self.may_drop_result = placing.may_drop_result(frame)
        future = frame.future()
        self.future = future if future and not self.depth else None
        # Where the call is on a stack. An `async` call is on none while it is suspended.
        self.thread = self.cfa = self.back = 0
        self.settle(frame)
        # The marks that have been passed since the line began, and all the lines that have run.
        self.passed = {frame.pc()}
        self.ran: set[int] = set()
        self.halted_at = frame.pc()
        # Whether calls into the user's code are followed, and the lines themselves.
        self.enters, self.stops_at_lines = False, True
        self.is_announced = True
        # A trace has shown it as the exception in flight has left it.
        self.is_shown_unwinding = False

    def own_lines(self, pc: int) -> Iterator[tuple[int, int]]:
        """The line of each piece of code. Code that is inlined here belongs to the line that calls it."""
        here = self.places.get(max((address for address in self.places if address <= pc), default=0), [])
        path = [place.function for place in here[1 : self.depth + 1]]
        file = here[self.depth].file if self.depth < len(here) else self.function.file
        for address, places in self.places.items():
            if [place.function for place in places[1 : self.depth + 1]] != path:
                yield address, OUTSIDE
            elif address >= self.function.body and places[self.depth].line and places[self.depth].file == file:
                yield address, places[self.depth].line

    @cached_property
    def turns(self) -> set[int]:
        """Where a trace must halt. The other pieces of code only carry on the line that the call is on."""
        if self.future:
            return set(self.lines)
        last = {start for start in self.lines if self.is_epilogue(start)}
        return last | flow.turns(self.program, self.function, self.lines, self.first_pc)

    @cached_property
    def spinning(self) -> set[int]:
        return self.turns if self.future else flow.spinning(self.program, self.function, self.turns)

    def turns_ahead(self) -> set[int]:
        """To go on from a mark that stays, a debugger halts once more. So that one is left out until the next halt."""
        return self.turns if self.halted_at in self.spinning else self.turns - {self.halted_at}

    def is_epilogue(self, start: int) -> bool:
        return not self.future and start in flow.returning(self.program, self.function)

    @cached_property
    def obstacle_to_trace(self) -> str:
        function = self.function
        if function.is_async() and not self.future:
            return "The state of this async call cannot be read. Build without optimization."
        source = source_of(local_path(function.file))
        words = source.words[source.start_of(function.line) : source.start_of(max(self.lines.values(), default=0) + 1)]
        if not function.file.endswith(".rs") and {"co_await", "co_yield", "co_return"} & set(words):
            return "A C++ coroutine cannot be followed."
        return ""

    def settle(self, frame: Frame) -> None:
        caller = next(islice(frame.stack(), inline_depth(frame) + 1, None), None)
        self.thread, self.cfa, self.back = frame.thread_id(), frame.cfa(), caller.pc() if caller else 0

    def is_at(self, frame: Frame) -> bool:
        is_inside = self.function.start <= frame.pc() <= self.function.end
        return is_inside and frame.thread_id() == self.thread and frame.cfa() == self.cfa

    def frame_under(self, top: Frame) -> Frame | None:
        """The call's frame, if it is still on this stack."""
        found = next((frame for frame in top.stack() if frame.cfa() >= self.cfa), None)
        return found if found and self.is_at(found) else None

    def own_frame(self, innermost: Frame) -> Frame:
        """Past those that are inlined into it."""
        return next(islice(innermost.stack(), max(inline_depth(innermost) - self.depth, 0), None), innermost)

    def note_locals(self, frame: Frame) -> None:
        kept = frame.remembered("kept", None, lambda: self.kept_locals(frame))
        self.locals = [(each, each.value.read()) for each in kept]

    def kept_locals(self, frame: Frame) -> list[Variable]:
        found = (each for block in frame.variables() for each in block if each.is_ready and not each.is_parameter)
        named = (each for each in found if not is_loop_iterator(frame, each))
        lasting = (each for each in named if outlasts_its_block(each.value.type, self.function.file))
        return [each for each in lasting if each.value.address and each.value.type.size <= LARGEST_KEPT]

    def note_skipped(self, frame: Frame, line: int) -> None:
        """No code runs between a block's last line and its end, nor on a line that only names a constant."""
        changed = [each for each, data in self.locals if each.value.read() != data]
        between = {each for each in self.constants if self.line < each < line}
        blocks = frame.variables() if changed or between else ()
        in_scope = {(each.name, each.line) for block in blocks for each in block}
        departed = [each for each in changed if (each.name, each.line) not in in_scope]
        self.skipped = [(self.line, departed)] if departed else []
        self.skipped += [(each, []) for each in sorted(between & {declared for _, declared in in_scope})]

    def spans(self) -> Iterator[tuple[int, int]]:
        """The code of the current line."""
        starts = list(self.places)
        for start, end in zip(starts, [*starts[1:], self.function.end]):
            # Code without a line of its own may be this line's.
            if self.lines.get(start, self.line) == self.line and start >= self.function.body:
                yield start, end
