"""Follows one call to its end, and tells the server how it goes. See "Tracing a call" on the protocol page."""

from __future__ import annotations

import gc
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, Protocol

from . import frames, snapshots
from .evaluation import Interrupted
from .objects import are_simple
from .previews import message
from .protocol import Json, SendEvent
from .source import COMPREHENSIONS, IS_GENERATOR, parameters
from .threads import monotonic
from .variables import is_shown, shown

# At these instructions, a StopIteration only ends a loop or an `await`.
ITERATING = ("FOR_ITER", "SEND", "YIELD_FROM", "GET_ANEXT", "CLEANUP_THROW")
# Lines are told without stopping, but the server can hold only so many.
EVENTS_BETWEEN_STOPS = 4000
# Values that are slow to read are left to the server, which lowers the budget for them.
SLOW_SECONDS = 0.002
STOPS_WHEN_SLOW = 10
TIMED_OUT = "Time ran out. Raise `waitMs`."


class Host(Protocol):
    def is_users(self, frame: FrameType) -> bool:
        """Whether the frame runs the user's code."""

    def is_repeat(self, frame: FrameType) -> bool:
        """Whether Python reports the frame's line again within one run of its statement."""

    def describe(self, frame: FrameType, line: int) -> Json:
        """The frame as it is in a stack."""

    def on_traced_line(self, frame: FrameType, line: int) -> None:
        """Stop the program until the next step."""

    def flush_output(self) -> None:
        """Hand the server what the program has printed."""


class Call:
    def __init__(self, frame: FrameType, line: int | None) -> None:
        self.frame = frame
        self.parameters = parameters(frame.f_code)
        # Where it last stopped. A callee has not been reported until it has one.
        self.line = line
        # The locals that the server has been told of and that cannot change inside.
        self.told: dict[str, object] = {}
        # The frame as the server is told of it, by its line.
        self.places: dict[int, Json] = {}


class Trace:
    def __init__(self, host: Host, send_event: SendEvent) -> None:
        self._host = host
        self._send_event = send_event
        self._budget: int | None = None
        self._callee_levels = 0
        # Outermost first.
        self._calls: list[Call] = []
        self._source = frames.source(self)
        # Picks the call to follow, until one has been.
        self._is_wanted: Callable[[FrameType], bool] | None = None
        self._may_stop = True
        # Since the last stop.
        self._events = 0
        self._stops_to_make = 0

    def begin_at(self, frame: FrameType) -> None:
        self._calls = [Call(frame, frame.f_lineno)]
        self._source.follow(frame)

    def begin_when(self, is_wanted: Callable[[FrameType], bool]) -> None:
        """For an evaluation, in which the thread cannot stop again."""
        self._is_wanted, self._may_stop = is_wanted, False

    def is_active(self) -> bool:
        return bool(self._calls or self._is_wanted)

    def step(self, callee_levels: int, budget: int | None) -> None:
        """Called on the thread that is about to go on."""
        self._callee_levels, self._budget, self._events = callee_levels, budget, 0
        self._watch_calls()

    def _watch_calls(self) -> None:
        self._source.report_calls(wanted=len(self._calls) <= self._callee_levels)

    def cancel(self) -> None:
        if self.is_active():
            self._calls, self._is_wanted = [], None
            self._source.close()

    def lose(self, reason: str) -> None:
        if self._calls:
            self.cancel()
            self._host.flush_output()
            self._send("lost", reason=reason)

    def on_call(self, frame: FrameType) -> None:
        if self._is_wanted and self._is_wanted(frame):
            self._is_wanted = None
            self._follow(frame)
        if not 0 < len(self._calls) <= self._callee_levels or frame.f_code.co_name in COMPREHENSIONS:
            return
        if not self._host.is_users(frame) or any(call.frame is frame for call in self._calls):
            return
        caller = frame.f_back
        while caller is not None and caller is not self._calls[-1].frame:
            caller = caller.f_back
        if caller is not None:
            self._follow(frame)

    def _follow(self, frame: FrameType) -> None:
        self._calls.append(Call(frame, None))
        self._source.follow(frame)
        self._watch_calls()

    def on_line(self, frame: FrameType) -> None:
        call = self._find(frame)
        if call and not (frame.f_lineno == call.line and self._host.is_repeat(frame)):
            self._stop(call, frame.f_lineno)

    def on_exception(self, frame: FrameType, error: BaseException) -> None:
        call = self._find(frame)
        if call is None:
            return
        if type(error) is Interrupted:
            self.lose(TIMED_OUT)
        elif not (isinstance(error, (StopIteration, StopAsyncIteration)) and frames.instruction(frame)[0] in ITERATING):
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
        elif type(value) is Interrupted:
            self.lose(TIMED_OUT)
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
        if self._calls and self._calls[-1].frame is frame:
            return self._calls[-1]
        call = next((call for call in self._calls if call.frame is frame), None)
        while call and self._calls and self._calls[-1] is not call:
            self._end(self._calls[-1], "returned")
        return call

    def _stop(self, call: Call, line: int) -> None:
        if call.line is None:
            self._send("entered")
        call.line = line
        is_due = self._events >= EVENTS_BETWEEN_STOPS
        if is_due and not self._may_stop:
            self.lose("An expression's trace has room for only a few thousand lines. Trace a command instead.")
        if not self._calls:
            return
        if self._may_stop and (is_due or self._stops_to_make):
            self._stops_to_make = max(self._stops_to_make - 1, 0)
            call.told.clear()
            self._host.on_traced_line(call.frame, line)
        else:
            self._tell_line(call, line)

    def _tell_line(self, call: Call, line: int) -> None:
        began, variables, told = monotonic(), [], call.told
        for name, value in list(call.frame.f_locals.items()):
            if told.get(name, told) is not value and is_shown(name):
                told[name] = value if are_simple([value]) else told
                variables.append({"name": name, "mcpParameter": name in call.parameters, **shown(value, self._budget)})
        if snapshots.ARE_COPIES:
            snapshots.release(call.frame)
        if monotonic() - began > SLOW_SECONDS:
            self._stops_to_make = STOPS_WHEN_SLOW
        if line not in call.places:
            call.places[line] = self._host.describe(call.frame, line)
        self._send("line", frame=call.places[line], locals=variables)

    def _send(self, kind: str, **details: object) -> None:
        self._events += 1
        self._send_event("mcpTrace", {"kind": kind, **details})

    def _report(self, call: Call, kind: str, **details: object) -> None:
        # A generator that is resumed goes on in the middle of a line.
        if call.line is None:
            self._stop(call, call.frame.f_lineno)
        if self._calls:
            self._send(kind, **details)

    def _end(self, call: Call, kind: str, **details: object) -> None:
        if not self._calls:
            return
        # The server ends the program when it hears of the outermost call's end.
        if len(self._calls) == 1:
            self._host.flush_output()
        if call.line is not None:
            self._report(call, kind, **details)
        if len(self._calls) == 1:
            self.cancel()
            return
        self._source.release(self._calls.pop().frame)
        self._watch_calls()

    def _variable(self, value: object) -> Json:
        return {"name": "", "variablesReference": 0, **shown(value, self._budget)}


def yielded_value(code: CodeType, value: object) -> list[object]:
    """Empty for what an `await` passes to the event loop. An async generator wraps its own values."""
    if type(value).__name__ == "async_generator_wrapped_value":
        return gc.get_referents(value)[:1]
    return [value] if code.co_flags & IS_GENERATOR else []


def described(error: BaseException) -> Json:
    return {"type": type(error).__name__, "message": message(error)}
