"""Our engine from Python 3.12 on. Through `sys.monitoring`, only code with a breakpoint or a step has events."""

from __future__ import annotations

import sys
import weakref
from types import CodeType, FrameType
from typing import Any

from . import threads
from .engine import STEP_INTO, STEP_INTO_USER_CODE, Listener
from .own_engine import File, OwnEngine, frames_of
from .room import require_room, with_room
from .source import line_at
from .threads import Thread

API: Any = vars(sys).get("monitoring")
# The debuggers' own id comes last. pdb wants it, and pytest-timeout turns itself off when it is taken.
TOOLS = (3, 4, 0)

# All code that has started, by id, since code compares by its content. A breakpoint may be set in a function whose
# calls are all suspended, in generators or greenlets. A forked child inherits this.
STARTED: weakref.WeakValueDictionary[int, CodeType] = weakref.WeakValueDictionary()


class Monitoring(OwnEngine):
    def __init__(self, socket: str) -> None:
        super().__init__(socket)
        self._tool = next((tool for tool in TOOLS if API.get_tool(tool) is None), TOOLS[0])
        # The code that has events of its own, and the part of it that is being stepped over.
        self._armed: weakref.WeakValueDictionary[int, CodeType] = weakref.WeakValueDictionary()
        self._stepped: dict[int, CodeType] = {}
        # The commands under way that may stop in any code.
        self._stepping_into: set[int] = set()
        # Counts the changes to all that.
        self._plan = 0

    def connect(self, listener: Listener) -> None:
        API.use_tool_id(self._tool, "mcp-debugger")
        super().connect(listener)
        events = API.events
        self._callbacks = {
            events.PY_START: self._on_start,
            events.PY_RESUME: self._on_start,
            events.LINE: self._on_line_event,
            events.JUMP: self._on_jump,
            events.RAISE: self._on_raise,
            events.PY_RETURN: self._on_end,
            events.PY_UNWIND: self._on_end,
        }
        for event, callback in self._callbacks.items():
            API.register_callback(self._tool, event, callback)
        STARTED.update({id(frame.f_code): frame.f_code for frame in frames_of(threads.of_program())})
        self._set_events()

    def _turn_off(self) -> None:
        super()._turn_off()
        API.set_events(self._tool, 0)
        for code in list(self._armed.values()):
            API.set_local_events(self._tool, code, 0)
        for event in self._callbacks:
            API.register_callback(self._tool, event, None)
        API.free_tool_id(self._tool)

    def _apply_breakpoints(self) -> None:
        for reference in (STARTED if self._has_breakpoints else self._armed).valuerefs():
            if code := reference():
                self._arm(code)
        self._set_events()

    def _apply_step(self, thread: Thread) -> None:
        stepped = {id(frame.f_code): frame.f_code for _, frame in self._steps.values() if frame}
        stepping_into = self._commands() & {STEP_INTO, STEP_INTO_USER_CODE}
        if (stepped.keys(), stepping_into) == (self._stepped.keys(), self._stepping_into):
            return
        changed = {**self._stepped, **stepped}
        self._stepped, self._stepping_into = stepped, stepping_into
        for code in changed.values():
            self._arm(code)
        self._set_events()

    def _arm(self, code: CodeType) -> None:
        events, wanted = API.events, 0
        if id(code) in self._stepped:
            wanted = events.LINE | events.JUMP | events.PY_RETURN
        elif self._has_breakpoints and self._files[code.co_filename].is_planted_in(code):
            wanted = events.LINE | events.JUMP
        if wanted:
            self._armed[id(code)] = code
        if wanted or self._armed.pop(id(code), None):
            API.set_local_events(self._tool, code, wanted)

    def _set_events(self) -> None:
        events = API.events
        wanted = events.PY_START | events.PY_RESUME
        wanted |= events.LINE | events.JUMP if self._stepping_into else 0
        wanted |= events.PY_UNWIND if self._stepped else 0
        wanted |= events.RAISE if self._wants_raises else 0
        self._plan += 1
        API.set_events(self._tool, wanted)
        API.restart_events()

    def _on_start(self, code: CodeType, _: int) -> object:
        # The thread may be in the middle of changing the breakpoints.
        if threads.LOCAL.is_busy and not code.co_filename.startswith("<mcp-debugger "):
            return None
        try:
            self._note(code)
        except RecursionError:
            with_room(self._note, code)
        return API.DISABLE

    def _note(self, code: CodeType) -> None:
        if id(code) in STARTED or code.co_filename.startswith("<mcp-debugger "):
            return
        with self._lock:
            if self._is_on:
                self._arm(code)
            STARTED[id(code)] = code

    def _on_line_event(self, code: CodeType, line: int, depth: int = 1) -> object:
        try:
            file = self._files[code.co_filename]
            if line not in file.lines:
                plan = self._plan
                # Another thread may change the plan during the call, and a line that is turned off now would stay so.
                if self._is_passed(code, file) and line not in file.lines and plan == self._plan:
                    return API.DISABLE
            self._on_line(file, line, sys._getframe(depth))
        except RecursionError:
            with_room(self._on_line_event, code, line, depth + 2)
        return None

    def _on_jump(self, code: CodeType, origin: int, target: int) -> object:
        """A loop within one line has no line event of its own."""
        line = line_at(code, target) if target <= origin else None
        return self._on_line_event(code, line, 2) if line and line == line_at(code, origin) else API.DISABLE

    def _is_passed(self, code: CodeType, file: File) -> bool:
        """Whether no thread's step can end in this code."""
        return id(code) not in self._stepped and self._stepping_into.isdisjoint(file.steps)

    def _on_raise(self, code: CodeType, _: int, error: BaseException) -> None:
        try:
            self._report_raise(sys._getframe(1), error)
        except RecursionError:
            with_room(self._report_raise, sys._getframe(1), error)

    def _report_raise(self, frame: FrameType, error: BaseException) -> None:
        if not threads.LOCAL.is_busy and self._files[frame.f_code.co_filename].is_users:
            require_room()
            self._listener.on_suspend(frame, "exception", (type(error), error, error.__traceback__))

    def _on_end(self, code: CodeType, *_: object) -> None:
        if id(code) in self._stepped:
            self._on_frame_end(sys._getframe(1))

    def keep_tracing(self, *, wanted: bool) -> None:
        pass

    def needs_trace_hook(self) -> bool:
        return False

    def restore_tracer(self) -> bool:
        return False
