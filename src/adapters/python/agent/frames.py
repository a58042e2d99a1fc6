"""Tells what chosen frames do, on any thread: through `sys.monitoring` from Python 3.12, and `f_trace` before it."""

from __future__ import annotations

import dis
import functools
import sys
from types import CodeType, FrameType
from typing import Any, Protocol

from .hooks import Tool
from .lost_lines import API, lost_lines
from .source import is_clean_up, line_at

RAISING = (dis.opmap["RERAISE"], dis.opmap["RAISE_VARARGS"])


class Listener(Protocol):
    """Only `on_call` is asked about every frame. The others may also hear of frames that were never followed."""

    def on_call(self, frame: FrameType) -> None:
        """A frame starts or is resumed."""

    def on_line(self, frame: FrameType) -> None:
        """It is about to run a line, or has jumped back within one."""

    def on_exception(self, frame: FrameType, error: BaseException) -> None:
        """An exception is raised in it, or reaches it from a callee."""

    def on_exit(self, frame: FrameType, how: str, value: Any) -> None:
        """It is left by `return`, `yield` or `raise`, with this value or exception."""


def instruction(frame: FrameType) -> tuple[str, int]:
    opcode, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return dis.opname[opcode], argument


def is_starting(frame: FrameType) -> bool:
    """As against a generator's being resumed."""
    if frame.f_lasti < 0:
        return True
    name, argument = instruction(frame)
    return name == "RESUME" and argument & 3 == 0


class Monitor:
    """Python 3.12 and later. Raises ValueError if other tools have taken all of the interpreter's ids."""

    def __init__(self, listener: Listener) -> None:
        events, here = API.events, functools.partial(sys._getframe, 1)

        def on_jump(code: CodeType, origin: int, target: int) -> None:
            if target <= origin and line_at(code, origin) == line_at(code, target):
                listener.on_line(here())

        def on_instruction(code: CodeType, offset: int) -> object:
            if offset not in lost_lines(code):
                return API.DISABLE
            listener.on_line(here())
            return None

        callbacks: dict[int, Any] = {
            events.PY_START: lambda *_: listener.on_call(here()),
            events.PY_RESUME: lambda *_: listener.on_call(here()),
            events.LINE: lambda *_: listener.on_line(here()),
            events.JUMP: on_jump,
            events.INSTRUCTION: on_instruction,
            events.RAISE: lambda _, __, error: listener.on_exception(here(), error),
            events.PY_RETURN: lambda _, __, value: listener.on_exit(here(), "return", value),
            events.PY_YIELD: lambda _, __, value: listener.on_exit(here(), "yield", value),
            events.PY_UNWIND: lambda _, __, error: listener.on_exit(here(), "raise", error),
        }
        self._tool = Tool(callbacks)

    def follow(self, frame: FrameType) -> None:
        events = API.events
        wanted = events.LINE | events.JUMP | events.PY_RETURN | events.PY_YIELD
        self._tool.arm(frame.f_code, wanted | (events.INSTRUCTION if lost_lines(frame.f_code) else 0))

    def report_calls(self, *, wanted: bool) -> None:
        events = API.events
        calls = events.PY_START | events.PY_RESUME if wanted else 0
        self._tool.set_events(events.RAISE | events.PY_UNWIND | calls)

    def release(self, frame: FrameType) -> None:
        """Events belong to the frame's code, which other followed frames may share."""

    def close(self) -> None:
        self._tool.close()


class Tracer:
    """Python 3.10 and 3.11. It relies on the thread having a trace function, without which `f_trace` is not called."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.frames: dict[FrameType, Unwinding] = {}
        self._wants_calls = False

    def follow(self, frame: FrameType) -> None:
        self.frames[frame] = Unwinding()
        frame.f_trace = FrameTrace(self, frame)
        frame.f_trace_lines = True
        # Otherwise only an exception, which has an event, makes the instructions matter.
        frame.f_trace_opcodes = any(opcode in RAISING for opcode in frame.f_code.co_code[::2])

    def report_calls(self, *, wanted: bool) -> None:
        """For the calling thread. The profile function is the one hook for calls that the engine leaves free."""
        self._wants_calls = wanted
        if wanted:
            sys.setprofile(self._on_profile)

    def _on_profile(self, frame: FrameType, event: str, _: object) -> None:
        if not self._wants_calls:
            sys.setprofile(None)
        elif event == "call":
            self.listener.on_call(frame)

    def release(self, frame: FrameType) -> None:
        del self.frames[frame]
        frame.f_trace_opcodes = False
        frame.f_trace = None

    def close(self) -> None:
        self._wants_calls = False
        for frame in list(self.frames):
            self.release(frame)


class Unreadable(BaseException):
    """Stands for what an `except*` raises again. In Python 3.11 that is only on the frame's stack of operands."""


class Unwinding:
    """The exception that is on its way out of a frame. Python reports neither a re-raise nor why a frame is left."""

    def __init__(self) -> None:
        self.error: BaseException | None = None
        # What the frame's last handler was entered for. Python's own clean-up code passes it on.
        self._handled: BaseException | None = None
        self._previous = ""

    def on_exception(self, error: BaseException) -> None:
        self.error = error

    def on_instruction(self, name: str, argument: int) -> None:
        # In 3.11, this is the clean-up after a handler that has failed. `exc_info` does not yet have the new exception.
        is_clean_up = sys.version_info >= (3, 11) and argument == 1
        if self.error is not None:
            self._handled = self.error
        if (name, argument, self._previous) == ("RERAISE", 0, "POP_EXCEPT") and sys.version_info >= (3, 11):
            self.error = Unreadable()
        elif name == "RERAISE" and is_clean_up:
            self.error = self._handled
        elif name == "RERAISE" or (name, argument) == ("RAISE_VARARGS", 0):
            self.error = sys.exc_info()[1]
        else:
            self.error = None
            # Once it has been handled, a reference from here would keep its frames' objects alive.
            if self._previous == "POP_EXCEPT":
                self._handled = None
        self._previous = name


class FrameTrace:
    """A followed frame's `f_trace`."""

    def __init__(self, tracer: Tracer, frame: FrameType) -> None:
        self._tracer = tracer
        self._frame = frame

    def __call__(self, frame: FrameType, event: str, argument: Any) -> None:
        listener, unwinding = self._tracer.listener, self._tracer.frames.get(frame)
        # This frame can outlive the call, in a stack that was read during a stop. It must not delay `__del__`.
        del self
        if unwinding is None:
            return
        if event == "opcode":
            unwinding.on_instruction(*instruction(frame))
        elif event == "line" and not is_clean_up(frame):
            listener.on_line(frame)
        elif event == "exception":
            frame.f_trace_opcodes = True
            unwinding.on_exception(argument[1])
            listener.on_exception(frame, argument[1])
        elif event == "return" and unwinding.error is not None:
            listener.on_exit(frame, "raise", unwinding.error)
        elif event == "return":
            listener.on_exit(frame, "return" if instruction(frame)[0] == "RETURN_VALUE" else "yield", argument)

    def __del__(self) -> None:
        """pydevd puts its own function in `f_trace` after each of its stops, and when a generator is resumed.

        That drops this object, which takes the place back. It relies on CPython's freeing it at once.
        """
        if self._frame in self._tracer.frames:
            self._frame.f_trace = FrameTrace(self._tracer, self._frame)


def source(listener: Listener) -> Monitor | Tracer:
    return Monitor(listener) if API else Tracer(listener)
