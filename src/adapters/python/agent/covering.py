"""Records which lines and branches of the user's functions run. See "Coverage" on the page about observing."""

from __future__ import annotations

from _thread import RLock
from types import CodeType, FrameType

from .functions import Function, Functions
from .hooks import Tool, TraceFunction
from .lost_lines import API, needs_start_event
from .protocol import SendEvent
from .room import require_room, with_room
from .source import body_start, is_clean_up, line_at
from .threads import LOCAL

# A line and 0, or a branch's line and a number for where it led.
Point = tuple[int, int]
# Before Python 3.14, a branch's event can only be turned off for both ways at once. One that keeps going one way is
# therefore given up after this many passes, so that a hot loop runs at full speed.
PASSES_OF_ONE_WAY = 1000


class Coverage:
    def __init__(self, functions: Functions, send_event: SendEvent) -> None:
        self.functions = functions
        self._send_event = send_event
        self._lock = RLock()
        self._ids: dict[tuple[int, Point], int] = {}
        self._new: list[tuple[Function, Point]] = []
        self._test: str | None = None
        self._is_eager = True

    def add(self, function: Function, point: Point) -> None:
        self._new.append((function, point))
        if self._is_eager:
            self.flush()

    def begin(self, test: str | None, *, is_eager: bool) -> None:
        """What runs from now on is this test's. If eager, each place is sent at once, so that no crash can lose it."""
        with self._lock:
            self.flush()
            self._test, self._is_eager = test, is_eager

    def flush(self) -> None:
        with self._lock:
            taken, places, ran = self._new[:], [], []
            del self._new[: len(taken)]
            for function, point in taken:
                key = (function.id, point)
                if key not in self._ids:
                    self._ids[key] = len(self._ids)
                    places.append([self._ids[key], function.id, *point])
                ran.append(self._ids[key])
            self.functions.tell(places)
            if ran or self._test:
                self._send_event("mcpRan", {"test": self._test, "places": ran})


class Monitored:
    """Each place reports once, until its code is armed again for the next test."""

    tracer = None

    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        self._touched: dict[int, CodeType] = {}
        # The starts that must stay on, each as a code's id and an offset.
        self._kept_starts: set[tuple[int, int]] = set()
        # By a code's id and a branch's offset: where it first led, and how often it has.
        self._branches: dict[tuple[int, int], list[int]] = {}
        events = API.events
        self._has_sides = hasattr(events, "BRANCH_LEFT")
        branches = [events.BRANCH_LEFT, events.BRANCH_RIGHT] if self._has_sides else [events.BRANCH]
        self._events = events.LINE | sum(branches)
        callbacks = {events.PY_START: self._on_start, events.PY_RESUME: self._on_start, events.LINE: self._on_line}
        self._tool = Tool({**callbacks, **{branch: self._on_branch for branch in branches}})
        self._tool.set_events(events.PY_START | events.PY_RESUME)
        API.restart_events()

    def _on_start(self, code: CodeType, offset: int) -> object:
        if (id(code), offset) in self._kept_starts:
            return None
        try:
            if self._coverage.functions.of(code):
                self._tool.arm(code, self._events)
                if offset < body_start(code) and needs_start_event(code):
                    self._kept_starts.add((id(code), offset))
                    return None
        except RecursionError:
            return None
        return API.DISABLE

    def _on_line(self, code: CodeType, line: int) -> object:
        return API.DISABLE if self._add(code, (line, 0)) else None

    def _on_branch(self, code: CodeType, origin: int, target: int) -> object:
        way = self._branches.get((id(code), origin))
        if way and way[0] == target:
            way[1] += 1
            return API.DISABLE if way[1] > PASSES_OF_ONE_WAY else None
        if not self._add(code, (line_at(code, origin) or code.co_firstlineno, (origin << 16 | target) & 0xFFFFFFFF)):
            return None
        if way or self._has_sides:
            return API.DISABLE
        self._branches[id(code), origin] = [target, 1]
        return None

    def _add(self, code: CodeType, point: Point) -> bool:
        try:
            require_room()
        except RecursionError:
            return with_room(self._add, code, point)
        if LOCAL.is_busy or not (function := self._coverage.functions.of(code)):
            return False
        self._touched[id(code)] = code
        self._coverage.add(function, point)
        return True

    def reset(self) -> None:
        """`restart_events` would have Python instrument all code again, the test runner's too."""
        touched, self._touched, self._branches = self._touched, {}, {}
        for code in list(touched.values()):
            self._tool.arm(code, 0)
            self._tool.arm(code, self._events)

    def close(self) -> None:
        self._tool.close()


class Traced:
    """A step from one line to another counts as a branch of the first."""

    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        # By filename, then by a code's id. Each set has the steps that the code has made in this test.
        self._is_users: dict[str, bool] = {}
        self._steps: dict[int, set[int]] = {}
        self.tracer = self._make_tracer()

    def _make_tracer(self) -> TraceFunction:
        """It runs for every call, and closures are quicker than methods."""
        is_users, steps_by_code, first_call, add = self._is_users, self._steps, self._on_first_call, self._add

        def on_call(frame: FrameType, _: str, __: object) -> TraceFunction | None:
            code = frame.f_code
            if is_users.get(code.co_filename) is False:
                return None
            steps = steps_by_code.get(id(code))
            if LOCAL.is_busy or (steps is None and (steps := with_room(first_call, code)) is None):
                return None
            return follow(steps)

        def follow(steps: set[int]) -> TraceFunction:
            last = 0

            def on_event(frame: FrameType, event: str, _: object) -> None:
                nonlocal last
                if event == "line":
                    line = frame.f_lineno
                    if last + line not in steps and not is_clean_up(frame):
                        steps.add(last + line)
                        with_room(add, frame.f_code, last >> 20, line)
                    last = line << 20

            return on_event

        return on_call

    def _on_first_call(self, code: CodeType) -> set[int] | None:
        functions = self._coverage.functions
        self._is_users[code.co_filename] = functions.is_users_file(code.co_filename)
        return self._steps.setdefault(id(code), set()) if functions.of(code) else None

    def _add(self, code: CodeType, last: int, line: int) -> None:
        if function := self._coverage.functions.of(code):
            self._coverage.add(function, (line, 0))
            if last:
                self._coverage.add(function, (last, line))

    def reset(self) -> None:
        for steps in list(self._steps.values()):
            steps.clear()

    def close(self) -> None:
        pass
