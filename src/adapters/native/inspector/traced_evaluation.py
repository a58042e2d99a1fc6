"""Follows or records the calls that an expression makes. The server sees no stop, so each line is told as it comes."""

from __future__ import annotations

import re
import time
from abc import abstractmethod
from typing import TYPE_CHECKING

from .breakpoints import Breakpoints
from .escapes import Escapes
from .evaluate import evaluate
from .follow import Follower, Tracing
from .model import Frame, Hit
from .places import is_users, real_path
from .settings import Json
from .supervision import Interruption, Supervision
from .values import Failure, Value

if TYPE_CHECKING:
    from .recorder import Recorder

# All of a trace's events must fit in what the server holds, and in one message.
MOST_EVENTS, MOST_BYTES = 6000, 16 << 20
LITERAL = re.compile(r""""(\\.|[^"\\])*"|'(\\.|[^'\\])'""")
# Once its brackets are empty: a chain of names, fields and calls, which ends in a call.
CHAIN = re.compile(r"[&*]*(?:\w+|\(\)|\[\]|\.|->|::)*?(\w+(?:::\w+)*)(?:<[\w:, *&]*>)?\(\)")


def outermost_callee(expression: str) -> tuple[str, int]:
    """Its name, and how many other calls of that name the expression itself makes first."""
    text = outline = LITERAL.sub("0", expression).strip()
    count = 1
    while count:
        outline, count = re.subn(r"[(\[][^()\[\]]*[)\]]", "\0", outline)
    found = CHAIN.fullmatch(outline.replace("\0", "()"))
    if not found:
        raise Failure("The expression is no call by name, so give `function`.")
    bare = found[1].rpartition("::")[2]
    return found[1], len(re.findall(rf"\b{bare}\s*(?:<[\w:, *&]*>)?\(", text)) - 1


def is_called_by_debugger(top: Frame) -> bool:
    """LLDB compiles an expression into a function, whose file may look like the user's."""
    caller = top.caller()
    return not caller or not is_users(caller.place().file) or "$__lldb_expr" in caller.place().function


class TracedEvaluation(Supervision):
    def __init__(self, frame: Frame, seconds: float) -> None:
        super().__init__(seconds)
        self.frame = frame
        self.program = frame.program
        self.escapes = Escapes(frame)

    @abstractmethod
    def pass_mark(self, top: Frame) -> None: ...

    @abstractmethod
    def end_calls(self, exception: Json, top: Frame | None) -> None:
        """The exception has ended all of them. With `top`, their frames can still be read."""

    def run(self, expression: str) -> Value:
        with self.program.alone(self.frame):
            try:
                return self.evaluate(expression)
            except Failure:
                if not self.interruption:
                    raise
                if self.interruption.exception:
                    self.end_calls(self.interruption.exception, None)
                self.escapes.clean_up()
                raise Failure(self.interruption.reason) from None

    def evaluate(self, expression: str) -> Value:
        was_tracing, self.program.supervision = self.program.is_tracing, self
        try:
            return evaluate(self.frame, expression)
        finally:
            self.program.is_tracing, self.program.supervision = was_tracing, None

    def on_mark(self, top: Frame) -> None:
        try:
            self.interruption = self.escapes.judge(top)
            if not self.interruption:
                self.pass_mark(top)
            elif self.interruption.exception:
                self.end_calls(self.interruption.exception, top)
        except Exception as fault:
            self.interruption = Interruption(f"The debugger lost track of the expression, and ended it: {fault!r:.200}")


class FollowedEvaluation(TracedEvaluation):
    def __init__(self, frame: Frame, seconds: float, tracing: Tracing) -> None:
        super().__init__(frame, seconds)
        self.follower = Follower(self.program, lambda _: None)
        self.follower.tracing = tracing
        # The other half of the time is left for the call to end in.
        self.follows_until = self.deadline - seconds / 2
        self.entries: set[int] = set()
        self.judge_entry: Hit = self.count_call
        # The calls of the function that are still to come, up to the wanted one. Before those, the expression itself
        # calls it `inner_calls` times, for the arguments of its outermost call.
        self.calls_to_come = self.inner_calls = 0
        self.is_counting = True

    def await_call(self, breakpoints: Breakpoints, expression: str, asked: Json) -> None:
        name, self.inner_calls = (asked["function"], 0) if asked.get("function") else outermost_callee(expression)
        self.calls_to_come = asked["call"]
        self.is_counting = not self.inner_calls
        planted = breakpoints.plant_function(name, self.count_call)
        tail = "/" + (asked.get("file") or "").lstrip("/")
        places = [each for each in planted.locations() if tail == "/" or real_path(each.file).endswith(tail)]
        self.entries, self.judge_entry = {each.address for each in places}, planted.hit
        planted.delete()
        if not self.entries:
            raise Failure(f"No function is named `{name}`{' in that file' if asked.get('file') else ''}.")

    def count_call(self, top: Frame) -> bool:
        if not self.is_counting and is_called_by_debugger(top):
            self.is_counting, self.inner_calls = not self.inner_calls, self.inner_calls - 1
        self.calls_to_come -= self.is_counting
        return not self.calls_to_come

    def marks(self) -> set[int]:
        return self.escapes.marks() | self.entries | self.follower.wanted_marks()

    def pass_mark(self, top: Frame) -> None:
        if top.pc() in self.entries and self.judge_entry(top):
            self.entries = set()
            self.follower.begin_trace(top)
            self.tell_lines(top)
        elif self.follower.judge(top):
            self.tell_lines(top)

    def tell_lines(self, top: Frame) -> None:
        follower = self.follower
        while follower.calls:
            if follower.told >= MOST_EVENTS or self.program.held_size > MOST_BYTES:
                follower.lose("An expression's trace has room for only a few thousand lines. Trace a command instead.")
            elif time.monotonic() > self.follows_until:
                follower.lose("Time ran out. Raise `waitMs`.")
            elif follower.pass_line(top):
                return

    def end_calls(self, exception: Json, top: Frame | None) -> None:
        follower = self.follower
        if top and follower.calls:
            follower.flying = follower.flying or [exception]
            follower.lands_in = 1 << 64
            follower.unwind()
            self.tell_lines(top)
        while follower.calls:
            follower.abandon(exception)


class RecordedEvaluation(TracedEvaluation):
    def __init__(self, frame: Frame, seconds: float, recorder: Recorder) -> None:
        super().__init__(frame, seconds)
        self.recorder = recorder

    def marks(self) -> set[int]:
        return self.escapes.marks() | self.recorder.probes.armed()

    def pass_mark(self, top: Frame) -> None:
        if self.program.held_size > MOST_BYTES:
            self.recorder.close(cut="An expression's calls must fit in one message.")
        self.recorder.probes.hit(top)

    def end_calls(self, exception: Json, top: Frame | None) -> None:
        self.recorder.end_calls(self.escapes.thread, exception)
