"""Tells a log of each call's start and end."""

from __future__ import annotations

import contextlib
import sys
from types import CodeType, FrameType
from typing import Any

from . import frames
from .call_log import Call, CallLog, Target
from .hooks import Tool, TraceFunction
from .lost_lines import API
from .room import with_room
from .source import exit_kind, is_clean_up
from .threads import LOCAL


class Monitored:
    """`is_busy` is that of the threads to record: true for an evaluation, and false for the program."""

    tracer = None

    def __init__(self, log: CallLog, *, is_busy: bool) -> None:
        self._log = log
        self._armed: dict[int, Target] = {}
        armed, open_calls, get_frame, events = self._armed, log.open, sys._getframe, API.events

        def on_start(code: CodeType, _: int) -> object:
            target = armed.get(id(code)) or with_room(self._arm, code)
            if not target:
                return API.DISABLE
            if LOCAL.is_busy == is_busy:
                try:
                    log.start(target, get_frame(1))
                except RecursionError:
                    with_room(log.start, target, get_frame(1))
            return None

        def on_return(_: CodeType, __: int, value: object) -> None:
            if (frame_id := id(get_frame(1))) in open_calls:
                try:
                    log.end(frame_id, value, None)
                except RecursionError:
                    with_room(log.end, frame_id, value, None)

        def on_unwind(code: CodeType, _: int, error: BaseException) -> None:
            if id(code) in armed and (frame_id := id(get_frame(1))) in open_calls:
                # A RecursionError of ours would take the place of the program's exception.
                with contextlib.suppress(RecursionError):
                    with_room(log.end, frame_id, None, error)

        def on_yield(_: CodeType, __: int, value: object) -> None:
            if call := open_calls.get(id(get_frame(1))):
                log.on_yield(call, value)

        def on_line(code: CodeType, line: int) -> object:
            if line != armed[id(code)].mark:
                return API.DISABLE
            if call := open_calls.get(id(get_frame(1))):
                log.add(call, "marked", value=True)
            return None

        self._tool = Tool(
            {
                events.PY_START: on_start,
                events.PY_RETURN: on_return,
                events.PY_UNWIND: on_unwind,
                events.PY_YIELD: on_yield,
                events.LINE: on_line,
            }
        )
        self._tool.set_events(events.PY_START | events.PY_UNWIND)
        API.restart_events()

    def _arm(self, code: CodeType) -> Target | None:
        if target := self._log.target_of(code):
            events = API.events
            self._armed[id(code)] = target
            self._tool.arm(code, events.PY_RETURN | events.PY_YIELD | (events.LINE if target.mark else 0))
        return target

    def follow(self, frame: FrameType) -> None:
        self._arm(frame.f_code)

    def close(self) -> None:
        self._tool.close()


class Traced:
    def __init__(self, log: CallLog, *, is_busy: bool) -> None:
        self._log = log
        # Only the frames that have met an exception are followed by the instruction.
        self._unwinding: dict[Call, frames.Unwinding] = {}
        self._is_users: dict[str, bool] = {}
        is_users, targets, open_calls, unwinding = self._is_users, log.targets, log.open, self._unwinding

        def on_event(frame: FrameType, event: str, argument: object) -> None:
            is_result = event == "return" and argument is not None and not unwinding
            if is_result and (call := open_calls.get(frame_id := id(frame))) and not call.target.is_resumable:
                log.end(frame_id, argument, None)
            else:
                self._on_event(frame, event, argument)

        self._frame_tracer = on_event

        def on_call(frame: FrameType, _: str, __: object) -> TraceFunction | None:
            code = frame.f_code
            if is_users.get(code.co_filename) is False:
                return None
            target = targets.get(id(code)) or with_room(self._find, code)
            if target is None or LOCAL.is_busy != is_busy:
                return None
            if target.is_resumable and not frames.is_starting(frame):
                return self._frame_tracer if id(frame) in log.open else None
            try:
                call = log.start(target, frame)
            except RecursionError:
                call = with_room(log.start, target, frame)
            if call is None:
                return None
            frame.f_trace_lines = target.mark is not None
            return self._frame_tracer

        self.tracer = on_call

    def _find(self, code: CodeType) -> Target | None:
        self._is_users[code.co_filename] = self._log.functions.is_users_file(code.co_filename)
        return self._log.target_of(code)

    def follow(self, frame: FrameType) -> None:
        frame.f_trace = self._frame_tracer

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        call = self._log.open.get(id(frame))
        if call is None:
            return
        if event == "return":
            self._on_return(call, frame, argument)
        elif event == "line" and frame.f_lineno == call.target.mark and not is_clean_up(frame):
            frame.f_trace_lines = False
            self._log.add(call, "marked", value=True)
        elif event == "exception":
            frame.f_trace_opcodes = True
            self._unwinding.setdefault(call, frames.Unwinding()).on_exception(argument[1])
        elif event == "opcode" and call in self._unwinding:
            self._unwinding[call].on_instruction(*frames.instruction(frame))

    def _on_return(self, call: Call, frame: FrameType, value: object) -> None:
        unwinding = self._unwinding.get(call)
        error = unwinding.error if unwinding else None
        is_plain = value is not None and not call.target.is_resumable
        how = "raise" if error is not None else "return" if is_plain else exit_kind(frame)
        if how == "yield":
            self._log.on_yield(call, value)
            return
        self._unwinding.pop(call, None)
        # A bare `raise` of the caller's exception has no event.
        if how == "raise" and error is None:
            error = sys.exc_info()[1]
        self._log.end(id(frame), value, error)

    def close(self) -> None:
        self._unwinding.clear()
