"""Follows one call to its end, and tells the server how it goes. See "Tracing a call" on the protocol page."""

from __future__ import annotations

import gc
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, Protocol

from . import frames
from .previews import message
from .protocol import Json
from .source import COMPREHENSIONS, IS_GENERATOR
from .variables import shown

# At these instructions, a StopIteration only ends a loop or an `await`.
ITERATING = ("FOR_ITER", "SEND", "YIELD_FROM", "GET_ANEXT", "CLEANUP_THROW")


class Host(Protocol):
    def is_users(self, frame: FrameType) -> bool:
        """Whether the frame runs the user's code."""

    def is_repeat(self, frame: FrameType) -> bool:
        """Whether Python reports the frame's line again within one run of its statement."""

    def on_traced_line(self, frame: FrameType, line: int) -> None:
        """Stop the program until the next step."""


class Call:
    def __init__(self, frame: FrameType, line: int | None) -> None:
        self.frame = frame
        # Where it last stopped. A callee has not been reported until it has one.
        self.line = line
        self.follows_callees = False


class Trace:
    def __init__(self, frame: FrameType, host: Host, send_event: Callable[[str, Json], None]) -> None:
        self._host = host
        self._send_event = send_event
        self._budget: int | None = None
        # Outermost first.
        self._calls = [Call(frame, frame.f_lineno)]
        self._source = frames.source(self)
        self._source.follow(frame)

    def is_active(self) -> bool:
        return bool(self._calls)

    def step(self, *, into: bool, budget: int | None) -> None:
        """Called on the thread that is about to go on."""
        self._budget = budget
        self._calls[-1].follows_callees = into
        self._source.report_calls(wanted=into)

    def cancel(self) -> None:
        if self._calls:
            self._calls = []
            self._source.close()

    def lose(self, reason: str) -> None:
        if self._calls:
            self.cancel()
            self._send_event("mcpTrace", {"kind": "lost", "reason": reason})

    def on_call(self, frame: FrameType) -> None:
        if not self._calls or not self._calls[-1].follows_callees or frame.f_code.co_name in COMPREHENSIONS:
            return
        if not self._host.is_users(frame) or any(call.frame is frame for call in self._calls):
            return
        caller = frame.f_back
        while caller is not None and caller is not self._calls[-1].frame:
            caller = caller.f_back
        if caller is not None:
            self._calls.append(Call(frame, None))
            self._source.follow(frame)

    def on_line(self, frame: FrameType) -> None:
        call = self._find(frame)
        if call and not (frame.f_lineno == call.line and self._host.is_repeat(frame)):
            self._stop(call, frame.f_lineno)

    def on_exception(self, frame: FrameType, error: BaseException) -> None:
        call = self._find(frame)
        if call is None:
            return
        if not (isinstance(error, (StopIteration, StopAsyncIteration)) and frames.instruction(frame)[0] in ITERATING):
            self._report(call, "thrown", exception=described(error))

    def on_exit(self, frame: FrameType, how: str, value: Any) -> None:
        if how == "yield":
            for item in yielded_value(frame.f_code, value):
                if call := self._find(frame):
                    self._on_yield(call, item)
            return
        call = self._find(frame)
        if call is None:
            return
        # A re-raise moves the frame back to the line that first raised.
        self._stop(call, call.line or frame.f_lineno)
        if type(value) is frames.Unreadable:
            self.lose("An except* clause raised, and Python 3.11 does not tell what. Trace the caller instead.")
        elif how == "raise":
            self._end(call, "raised", exception=described(value))
        else:
            self._end(call, "returned", value=self._variable(value))

    def _on_yield(self, call: Call, value: object) -> None:
        self._report(call, "yielded", value=self._variable(value))
        # Its caller now goes on. Each time that it is resumed counts as a call of its own.
        if self._calls and call is not self._calls[0]:
            self._stop(call, call.line or call.frame.f_lineno)
            self._end(call, "returned")

    def _find(self, frame: FrameType) -> Call | None:
        """The call that runs in this frame. Any inside it have been left suspended, and are given up."""
        call = next((call for call in self._calls if call.frame is frame), None)
        while call and self._calls and self._calls[-1] is not call:
            self._end(self._calls[-1], "returned")
        return call

    def _stop(self, call: Call, line: int) -> None:
        if call.line is None:
            self._send_event("mcpTrace", {"kind": "entered"})
        call.line = line
        if self._calls:
            self._host.on_traced_line(call.frame, line)

    def _report(self, call: Call, kind: str, **details: object) -> None:
        # A generator that is resumed goes on in the middle of a line.
        if call.line is None:
            self._stop(call, call.frame.f_lineno)
        if self._calls:
            self._send_event("mcpTrace", {"kind": kind, **details})

    def _end(self, call: Call, kind: str, **details: object) -> None:
        if not self._calls:
            return
        if call.line is not None:
            self._report(call, kind, **details)
        if len(self._calls) == 1:
            self.cancel()
            return
        self._source.release(self._calls.pop().frame)
        self._source.report_calls(wanted=self._calls[-1].follows_callees)

    def _variable(self, value: object) -> Json:
        return {"name": "", "variablesReference": 0, **shown(value, self._budget)}


def yielded_value(code: CodeType, value: object) -> list[object]:
    """Empty for what an `await` passes to the event loop. An async generator wraps what it yields, to tell it from that."""
    if type(value).__name__ == "async_generator_wrapped_value":
        return gc.get_referents(value)[:1]
    return [value] if code.co_flags & IS_GENERATOR else []


def described(error: BaseException) -> Json:
    return {"type": type(error).__name__, "message": message(error)}
