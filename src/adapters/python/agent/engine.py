"""What the agent needs of an engine, and what an engine tells the agent."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, Protocol

from .gates import Gate
from .protocol import Json
from .threads import Thread

# Where a thread next calls `on_suspend`: nowhere, at any line, at a line of one frame, or at a line of the user's code.
# The numbers are pydevd's.
RUN, STEP_INTO, STEP_OVER, STEP_INTO_USER_CODE = -1, 107, 108, 144

REPLACED = "The program called sys.settrace, which turns the debugger off on that thread before Python 3.12."
LOST = "Python turned the debugger off on a thread, as it does after a RecursionError before Python 3.12."
COVERAGE_OFF = "Coverage is turned off for this run, since it would take the breakpoints' place."


class Listener(Protocol):
    def on_request(self, request: Json) -> bool:
        """Take a request, or return False to leave it to the engine."""

    def on_close(self) -> None:
        """The connection has ended."""

    def on_code(self, filename: str) -> bool | None:
        """Code from this file runs for the first time. Say whether to trace it, or leave that to the engine."""

    def on_breakpoint(self, path: str, line: int, frame: FrameType) -> bool:
        """A planted line is about to run. True leads to `on_suspend`."""

    def on_suspend(self, frame: FrameType, event: str, argument: Any) -> None:
        """A breakpoint, a step or an exception has caught this thread, which runs on when the call returns."""

    def on_thread(self, thread: Thread) -> None:
        """The thread has begun its work."""

    def on_blind(self, reason: str) -> None:
        """Some of the program runs untraced."""

    def is_library(self, filename: str) -> bool:
        """Whether STEP_INTO_USER_CODE passes through this file."""

    def is_users_file(self, path: str) -> bool:
        """Whether an exception may stop the program in this file."""

    def notice(self, text: str) -> None:
        """Tell the user."""


class Engine(Protocol):
    # Whether the program is still traced while atexit's handlers run.
    sees_exit_handlers: bool

    def connect(self, listener: Listener) -> None:
        """Begin to tell the listener."""

    def disconnect(self) -> None:
        """Leave the program as it was."""

    def abandon(self) -> None:
        """The same in a forked child, where the connection and the debugger's threads have stayed with the parent."""

    def send(self, message: Json) -> None:
        """It has been written when this returns, so no exit can lose it."""

    def event(self, name: str, body: Json) -> None:
        self.send({"type": "event", "event": name, "body": body})

    def record(self, key: int, previews: list[str]) -> None:
        self.event("mcpRecord", {"key": key, "values": [{"value": text} for text in previews]})

    def recorder(self, key: int, count: int) -> Callable[[tuple[object, ...]], None]:
        """A quicker `record` for `count` integers, which need no previews."""
        return lambda numbers: self.record(key, [f"{number}" for number in numbers])

    def plant(self, path: str, lines: Iterable[int], starts: set[int]) -> None:
        """Replace the lines of a file at which `on_breakpoint` is called. Code that has run needs `replan`.

        `starts` has each line on which code with one of those lines begins or is resumed.
        """

    def set_gate(self, frame: FrameType, gate: Gate) -> None:
        """Until the next `plant`, the engine may leave out the passes of the frame's place that this gate dismisses."""

    def replan(self, *, has_breakpoints: bool) -> None:
        """Drop what has been concluded about the code seen so far. Without breakpoints, `on_code` is not needed."""

    def report_raises(self, *, wanted: bool) -> None:
        """Have `on_suspend` called for each exception as it passes through each frame."""

    def set_step(self, thread: Thread, command: int, frame: FrameType | None) -> None:
        """Say where the thread, now in `frame`, next calls `on_suspend`."""

    def keep_tracing(self, *, wanted: bool) -> None:
        """Before Python 3.12, have every thread keep a trace function, without which no `f_trace` is called."""

    def set_idle_tracer(self, tracer: Callable[[FrameType, str, Any], Any] | None) -> None:
        """Before Python 3.12, the trace function of every thread while the engine does not need its own."""

    def needs_trace_hook(self) -> bool:
        """Whether the engine is using `sys.settrace`."""

    def restore_tracer(self) -> bool:
        """Python drops a thread's trace function when an exception leaves it. True if this one's had to be put back."""

    def called_breakpoint(self, thread: Thread) -> bool:
        """Whether the step in progress is the one with which pydevd serves `debugpy.breakpoint()`."""

    def spawn(self, work: Callable[[], None]) -> None:
        """Run `work` on a thread that is neither stopped nor listed."""

    def at_exit(self, work: Callable[[], None]) -> None:
        """Run `work` on the main thread once the program has ended, while it can still be stopped."""
