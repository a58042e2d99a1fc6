"""Our engine from Python 3.12 on. Through `sys.monitoring`, only code with a breakpoint or a step has events."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from types import CodeType, FrameType

from . import threads
from .engine import STEP_INTO, STEP_INTO_USER_CODE, Listener
from .files import is_agents
from .gates import Gate
from .lost_lines import API, ARE_LOST, lost_lines, needs_start_event
from .own_engine import File, OwnEngine, frames_of
from .room import require_room, with_room
from .snapshots import ARE_COPIES
from .source import line_at
from .threads import Thread

# The debuggers' own id comes last. pdb wants it, and pytest-timeout turns itself off when it is taken.
TOOLS = (3, 4, 0)

# All code that has started, by id, since code compares by its content. A breakpoint may be set in a function whose
# calls are all suspended, in generators or greenlets. A forked child inherits this.
STARTED: weakref.WeakValueDictionary[int, CodeType] = weakref.WeakValueDictionary()


class Monitoring(OwnEngine):
    def __init__(self, socket: str, report_blind: Callable[[str], None]) -> None:
        super().__init__(socket, report_blind)
        self._tool = next((tool for tool in TOOLS if API.get_tool(tool) is None), TOOLS[0])
        # The code that has events of its own, and the part of it that is being stepped over.
        self._armed: weakref.WeakValueDictionary[int, CodeType] = weakref.WeakValueDictionary()
        self._stepped: dict[int, CodeType] = {}
        # The ids of the armed code whose start must stay on.
        self._kept_starts: set[int] = set()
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
            events.LINE: self._make_line_callback(),
            events.JUMP: self._on_jump,
            events.INSTRUCTION: self._on_instruction,
            events.RAISE: self._on_raise,
            events.PY_RETURN: lambda code, *_: self._on_exit_event(code, is_suspended=False),
            events.PY_UNWIND: lambda code, *_: self._on_exit_event(code, is_suspended=False),
            events.PY_YIELD: lambda code, *_: self._on_exit_event(code, is_suspended=True),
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

    def set_gate(self, frame: FrameType, gate: Gate) -> None:
        self._gates[id(frame.f_code), frame.f_lineno] = (gate, frame.f_code)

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
        if wanted and needs_start_event(code):
            self._kept_starts.add(id(code))
        else:
            self._kept_starts.discard(id(code))
        if wanted:
            wanted |= events.INSTRUCTION if lost_lines(code) else 0
            self._armed[id(code)] = code
        elif id(code) in self._armed:
            del self._armed[id(code)]
        else:
            return
        API.set_local_events(self._tool, code, wanted)

    def _set_events(self) -> None:
        events = API.events
        wanted = events.PY_START | events.PY_RESUME
        wanted |= events.LINE | events.JUMP | events.PY_RETURN | events.PY_YIELD if self._stepping_into else 0
        wanted |= events.INSTRUCTION if self._stepping_into and ARE_LOST else 0
        wanted |= events.PY_UNWIND if self._stepped or self._stepping_into else 0
        wanted |= events.RAISE if self._wants_raises else 0
        self._plan += 1
        API.set_events(self._tool, wanted)
        API.restart_events()

    def _on_start(self, code: CodeType, _: int) -> object:
        # The thread may be in the middle of changing the breakpoints.
        if threads.LOCAL.is_busy and not is_agents(code):
            return None
        try:
            self._note(code)
        except RecursionError:
            with_room(self._note, code)
        return None if id(code) in self._kept_starts else API.DISABLE

    def _note(self, code: CodeType) -> None:
        if id(code) in STARTED or is_agents(code):
            return
        with self._lock:
            if self._is_on:
                self._arm(code)
            STARTED[id(code)] = code

    def _make_line_callback(self) -> Callable[[CodeType, int], object]:
        """A false condition on a hot line costs only this, and a closure is quicker than a method."""
        gates, steps, local, get_frame = self._gates, self._steps, threads.LOCAL, sys._getframe

        def on_line(code: CodeType, line: int) -> object:
            gated = gates.get((id(code), line))
            if gated and not steps and not local.is_busy:
                variables = get_frame(1).f_locals
                try:
                    is_dismissed = not gated[0](variables)
                except Exception:  # It is judged again, and the error is told then.
                    is_dismissed = False
                # As `snapshots.release`, outside any trace function. A module's variables have more references.
                if ARE_COPIES and sys.getrefcount(variables) <= 3:
                    variables.clear()
                if is_dismissed:
                    return None
                del variables
            return self._on_line_event(code, line, 2)

        return on_line

    def _on_line_event(self, code: CodeType, line: int, depth: int) -> object:
        try:
            if threads.LOCAL.is_busy and not is_agents(code):
                return None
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

    def _on_instruction(self, code: CodeType, offset: int) -> object:
        if threads.LOCAL.is_busy and not is_agents(code):
            return None
        file = self._files[code.co_filename]
        line = None if not file.lines and self._is_passed(code, file) else lost_lines(code).get(offset)
        return self._on_line_event(code, line, 2) if line else API.DISABLE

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

    def _on_exit_event(self, code: CodeType, *, is_suspended: bool) -> None:
        if not threads.LOCAL.is_busy and not self._is_passed(code, self._files[code.co_filename]):
            self._on_frame_exit(sys._getframe(2), is_suspended=is_suspended)

    def keep_tracing(self, *, wanted: bool) -> None:
        pass

    def set_idle_tracer(self, tracer: object) -> None:
        pass

    def needs_trace_hook(self) -> bool:
        return False

    def restore_tracer(self) -> bool:
        return False
