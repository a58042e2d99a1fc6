"""Where line and function breakpoints are planted, and which of them a frame has reached."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from _thread import RLock
from collections.abc import Callable
from io import FileIO
from types import FrameType

from . import files, snapshots
from .engine import Engine
from .previews import describe
from .protocol import Json
from .rules import Rules
from .source import Source, entry

# How many calls to remember of a function that begins with a loop, and so comes to its first line more than once.
REMEMBERED_CALLS = 1024


class Breakpoint:
    def __init__(self, number: int, request: Json) -> None:
        self.id = number
        self.function: str | None = request.get("name")
        self.rule: Json = request.get("mcp") or {"condition": request.get("condition")}
        self.key: int | None = self.rule.get("key")
        self.places: dict[str, set[int]] = {}
        # Whether Python may report its line more than once in one run of the statement.
        self.may_repeat = False
        self.wants_gate = False
        self._calls: dict[FrameType, None] = {}

    def is_entered(self, frame: FrameType) -> bool:
        """Whether a frame on a function breakpoint's line is at the start of a call of that function."""
        offset, loops = entry(frame.f_code, frame.f_lineno)
        named = (self.function or "").rpartition(".")[2] == frame.f_code.co_name
        if not named or frame.f_lasti != offset or frame in self._calls:
            return False
        if loops:
            self._calls[frame] = None
            if len(self._calls) > REMEMBERED_CALLS:
                del self._calls[next(iter(self._calls))]
        return True


class Breakpoints:
    def __init__(self, engine: Engine, known: files.Files, is_on: Callable[[], bool]) -> None:
        self._engine = engine
        self._files = known
        self._lock = RLock()
        self._ids = itertools.count(1)
        self._by_file: dict[str, list[Breakpoint]] = {}
        self._functions: list[Breakpoint] = []
        self._planted: dict[str, dict[int, list[Breakpoint]]] = {}
        self._sources: dict[str, Source] = {}
        self._seen: set[str] = set()
        self._rules = Rules(engine, is_on)

    def set_lines(self, arguments: Json) -> Json:
        path = self._files.from_server(arguments["source"]["path"])
        with self._lock:
            self._by_file[path] = []
            loaded = path in self._seen or path in files.loaded()
            if not loaded:
                self._sources.pop(path, None)
            answers = [self._add_line(path, request, loaded=loaded) for request in arguments.get("breakpoints", [])]
            self._plant(path)
        self.replan()
        return {"breakpoints": answers}

    def _add_line(self, path: str, request: Json, *, loaded: bool) -> Json:
        point = Breakpoint(next(self._ids), request)
        self._by_file[path].append(point)
        try:
            line = self.source(path).place(request["line"])
        except (OSError, SyntaxError, ValueError) as error:
            advice = " If it runs from another folder, give pathMappings." if isinstance(error, OSError) else ""
            return {"id": point.id, "verified": False, "message": f"Python cannot load it: {describe(error)}.{advice}"}
        point.places[path] = {line} if line else set()
        if line is None:
            fact = "noCode" if loaded else "notLoaded"
            message = "There is no code on this line, or after it in its function."
            return {"id": point.id, "verified": False, "message": message, "mcpFact": fact}
        point.may_repeat = self.source(path).repeats_until(line) is not None
        self._rules.send_fact(point.rule, "loaded" if loaded else "notLoaded")
        self._files.adopt(path)
        return {"id": point.id, "verified": True, "line": line}

    def set_functions(self, arguments: Json) -> Json:
        with self._lock:
            earlier = {path for point in self._functions for path in point.places}
            self._functions = [Breakpoint(next(self._ids), request) for request in arguments.get("breakpoints", [])]
            if self._functions:
                for path in sorted(self._seen | files.loaded()):
                    self._bind_functions(path)
            for path in earlier:
                self._plant(path)
            answers = [self._describe(point) for point in self._functions]
        self.replan()
        return {"breakpoints": answers}

    def replan(self) -> None:
        self._engine.replan(has_breakpoints=bool(self._functions) or any(self._by_file.values()))

    def on_file(self, path: str) -> None:
        """Code from `path` is about to run."""
        if path in self._seen:
            return
        with self._lock:
            self._seen.add(path)
            for point in self._by_file.get(path, []):
                if path in point.places:
                    self._rules.send_fact(point.rule, "loaded" if point.places[path] else "noCode")
            for point in self._bind_functions(path):
                self._engine.event("breakpoint", {"reason": "changed", "breakpoint": self._describe(point)})

    def _bind_functions(self, path: str) -> list[Breakpoint]:
        """A bare name means the user's functions only; `Class.method` and `module.function` reach libraries too."""
        bound = []
        for point in self._functions:
            name = point.function or ""
            if path in point.places or not ("." in name or self._files.is_users(path)) or files.is_debugger(path):
                continue
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                if lines := self._find_function(path, name):
                    point.places[path] = lines
                    self._files.adopt(path)
                    self._rules.send_fact(point.rule, "loaded")
                    bound.append(point)
        if bound:
            self._plant(path)
        return bound

    def _find_function(self, path: str, name: str) -> set[int]:
        *owners, last = name.split(".")
        module = os.path.splitext(path)[0].replace(os.sep, ".").removesuffix(".__init__")
        if path.endswith((".so", ".pyc")):
            return set()
        with FileIO(path) as file:
            text = file.read()
        # Compiling every module of the program would take seconds.
        needed = [last, *(owner for owner in owners if owner not in module.split("."))]
        if not all(re.search(rb"(?:def|class) +%b\s*[(:\[]" % re.escape(word.encode()), text) for word in needed):
            return set()
        return {line for found, line in self.source(path).functions() if (module + found).endswith(f".{name}")}

    def _describe(self, point: Breakpoint) -> Json:
        for path, lines in point.places.items():
            source = {"path": self._files.to_server(path)}
            return {"id": point.id, "verified": True, "line": min(lines), "source": source}
        advice = "Name a library's function with its module or class."
        return {"id": point.id, "verified": False, "message": f"No loaded file defines {point.function}. {advice}"}

    def _plant(self, path: str) -> None:
        planted: dict[int, list[Breakpoint]] = {}
        for point in self._by_file.get(path, []) + self._functions:
            for line in point.places.get(path, ()):
                planted.setdefault(line, []).append(point)
                point.wants_gate = not point.function
        self._planted[path] = planted
        self._engine.plant(path, planted, self.source(path).starts(planted) if planted else set())

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path)
        return self._sources[path]

    def files_with_finalizers(self) -> set[str]:
        """The files with breakpoints that define a `__del__`."""
        planted = [path for path, lines in list(self._planted.items()) if lines]
        return {path for path in planted if any(name.endswith(".__del__") for name, _ in self.source(path).functions())}

    def is_repeat(self, frame: FrameType) -> bool:
        """Whether Python reports the frame's line again within one run of its statement."""
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            return self.source(files.real(frame.f_code.co_filename)).is_repeat(frame)
        return False

    def still_set(self, point: Breakpoint) -> Breakpoint | None:
        """The breakpoint as the server last sent it, unless it has been removed."""
        current = itertools.chain(self._functions, *self._by_file.values())
        return next((it for it in current if (it.key, it.places) == (point.key, point.places)), None)

    def hits(self, path: str, line: int, frame: FrameType) -> list[Breakpoint]:
        """Apply the rules on the frame's line, and return the breakpoints that stop the program."""
        stopping = []
        points = self._planted[path].get(line, ())
        for point in points:
            if point.function:
                is_pass = point.is_entered(frame)
            else:
                is_pass = not point.may_repeat or not self.source(path).is_repeat(frame)
            if is_pass and self._rules.stops(point.rule, frame):
                stopping.append(point)
            elif is_pass and point.wants_gate and len(points) == 1:
                self._set_gate(point, path, line, frame)
        if snapshots.ARE_COPIES:
            snapshots.release(frame)
        return stopping

    def _set_gate(self, point: Breakpoint, path: str, line: int, frame: FrameType) -> None:
        """Only once the breakpoint has been reached, since the server is told of that."""
        point.wants_gate = False
        with self._lock:
            gate = self._rules.gate(point.rule, frame, is_each_event_a_pass=not point.may_repeat)
            if gate and self._planted[path].get(line) == [point]:
                self._engine.set_gate(frame, gate)
