"""A data breakpoint: an expression is read again after each line of the user's code, on any thread."""

from __future__ import annotations

import collections
from types import FrameType

from . import threads
from .evaluation import evaluate
from .previews import describe
from .protocol import Json
from .source import IS_RESUMABLE
from .stops import Stop
from .threads import Thread
from .variables import shown

# The id of the one data breakpoint. Those of other breakpoints start at 1.
ID = 0
# How long a thread may take over one line before the others go on without it.
TURN_SECONDS = 0.05
# The protocol's budget for the value's content.
NODES = 10_000


class Watch:
    """Threads take turns line by line. Otherwise one could be blamed for what another has just written."""

    def __init__(self, expression: str, owner: Thread, home: FrameType) -> None:
        self._expression = expression
        self._home = home
        self._value = read(expression, home)
        code = home.f_code
        resumable = code.co_flags & IS_RESUMABLE
        self._ends_with_call = expression in code.co_varnames and expression not in code.co_cellvars and not resumable
        self._changed = threads.Condition()
        self._owner = self._turn = owner
        self._queue: collections.deque[Thread] = collections.deque()
        self._last = (owner, home, home.f_lineno)

    def start_from(self, thread: Thread, frame: FrameType) -> None:
        self._turn, self._last = thread, (thread, frame, frame.f_lineno)

    def check(self, frame: FrameType) -> Stop | None:
        """The calling thread has finished a line, and is about to run the one that `frame` is on."""
        thread = threads.current()
        with self._changed:
            if self._turn is thread:
                if stop := self._compare():
                    return stop
                self._turn = self._queue.popleft() if self._queue else thread
                self._changed.notify_all()
            if self._turn is not thread and (stop := self._wait_for_turn(thread)):
                return stop
            self._last = (thread, frame, frame.f_lineno)
        if self._ends_with_call and thread is self._owner and not is_within(frame, self._home):
            return Stop(frame, "step")
        return None

    def _wait_for_turn(self, thread: Thread) -> Stop | None:
        self._queue.append(thread)
        if self._changed.wait_for(lambda: self._turn is thread, TURN_SECONDS):
            return None
        self._queue.remove(thread)
        self._turn = thread
        return self._compare()

    def _compare(self) -> Stop | None:
        value = read(self._expression, self._home)
        if value == self._value:
            return None
        self._value = value
        writer, frame, line = self._last
        stop = Stop(frame, "data breakpoint")
        stop.details = {"hitBreakpointIds": [ID], "writeLine": line}
        if isinstance(value, dict):
            stop.details["writeValue"] = value
        if writer is not stop.thread:
            stop.details["warning"] = f"The write was made on thread {writer.name}, which has since blocked or ended."
        return stop


def read(expression: str, frame: FrameType) -> Json | str:
    """A variable, or the words for a failure."""
    try:
        return shown(evaluate(expression, frame), NODES)
    except (Exception, SystemExit) as error:  # The user's expression may raise anything.
        return describe(error)


def is_within(frame: FrameType | None, outer: FrameType) -> bool:
    while frame is not None and frame is not outer:
        frame = frame.f_back
    return frame is outer
