"""Tells the server of each test, and records what it has asked for. See the page about observing."""

from __future__ import annotations

import os
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import call_hooks, covering, tracebacks
from .call_log import CallLog
from .calls import described
from .engine import Engine
from .files import Files, loaded, real
from .functions import Functions
from .lost_lines import API
from .output import Output
from .patches import Patches
from .protocol import Json
from .source import Source
from .threads import unobserved
from .traced_evaluation import with_hooks


class Observer:
    def __init__(
        self, engine: Engine, files: Files, source: Callable[[str], Source], output: Output, *, is_child: bool
    ) -> None:
        self._engine = engine
        self._output = output
        self._files = files
        self._is_child = is_child
        self._functions = Functions(files, source, engine.event)
        self._asked: Json | None = None
        # The test that is running.
        self.test: str | None = None
        self.is_in_scope = True
        # The name of the test that is to be the scope, until it has started.
        self._awaited: str | None = None
        self._coverage: covering.Coverage | None = None
        self._log: CallLog | None = None
        self._hooks: Any = None

    def observe(self, asked: Json, patches: Patches) -> None:
        self._asked, self._awaited = asked, asked.get("test")
        self.is_in_scope = self._awaited is None
        if self.is_in_scope:
            self._start(asked)
        leave = os._exit

        def _exit(status: int) -> None:
            self.flush()
            leave(status)

        patches.set(os, "_exit", _exit)

    def _start(self, asked: Json) -> None:
        # Their real paths are looked up now, before a test has put mocks in `os`.
        loaded()
        if asked.get("calls"):
            self._hooks = self._start_log(asked["calls"], asked["budgetMs"], is_busy=False)
        elif asked.get("coverage"):
            self._coverage = covering.Coverage(self._functions, self._engine.event)
            self._hooks = (covering.Monitored if API else covering.Traced)(self._coverage)
        if self._hooks:
            self._engine.set_idle_tracer(self._hooks.tracer)

    def _start_log(self, asked: Json, budget_ms: int, *, is_busy: bool) -> Any:
        self._log = CallLog(self._functions, asked, budget_ms, self._send_after_output)
        self._log.is_worker = self._is_child
        return (call_hooks.Monitored if API else call_hooks.Traced)(self._log, is_busy=is_busy)

    def _send_after_output(self, name: str, body: Json) -> None:
        """For news at which the server may end the program, with whatever is still in its buffers."""
        self._output.flush()
        self._engine.event(name, body)

    def record_call(self, asked: Json, frame: FrameType) -> None:
        self._hooks = self._start_log(asked["calls"], asked["budgetMs"], is_busy=False)
        if self._log:
            self._log.begin_at(frame)
        self._hooks.follow(frame)
        self._engine.set_idle_tracer(self._hooks.tracer)

    def record_evaluation(self, asked: Json, evaluate: Callable[[], Json]) -> Json:
        hooks = self._start_log(asked["mcpCalls"], asked["mcpTimeoutMs"] // 2, is_busy=True)
        try:
            return with_hooks(evaluate, hooks.tracer)
        finally:
            hooks.close()
            self.flush()
            self._log = None

    def flush(self) -> None:
        for recorder in (self._coverage, self._log):
            if recorder:
                recorder.flush()

    def stop(self) -> None:
        self.flush()
        self.abandon()
        self._engine.set_idle_tracer(None)

    def abandon(self) -> None:
        hooks, self._hooks, self._coverage, self._log = self._hooks, None, None, None
        if hooks:
            hooks.close()

    def on_lost_tracer(self, error: BaseException | None) -> None:
        """The calls that the error has left have ended unseen."""
        if self._log and error is not None:
            for frame, _ in reversed(tracebacks.places(error.__traceback__)):
                if id(frame) in self._log.open:
                    self._log.end(id(frame), None, error)

    def on_test_start(self, name: str, file: str | None, line: int | None) -> None:
        self.test = name
        if self._asked is None:
            return
        if file:
            self._functions.test_files.add(real(file))
        if self._log and (self._asked.get("calls") or {}).get("untilTests"):
            self.stop()
        if name == self._awaited:
            self._awaited, self.is_in_scope = None, True
            self._start(self._asked)
        self._divide(name)
        path = file and self._files.to_server(file)
        self._engine.event("mcpTest", {"name": name, "state": "started", "file": path, "line": line})

    def on_first_failure(self) -> None:
        """The test may go on, with further subtests and its tear-down."""
        if self._hooks:
            self.flush()
            self._engine.event("mcpFailing", {"test": self.test})

    def on_test_end(self, state: str, error: BaseException | None) -> Callable[[], None] | None:
        """The server ends the run on hearing that the recorded test has ended. So that a runner can clean up first,
        that news is left to the function that this returns."""
        name, self.test = self.test, None
        if self._asked is None:
            return None
        told = {"name": name, "state": state, "exception": None if error is None else unobserved(described, error)}
        self._divide(None)
        if self._asked.get("test") is not None and self.is_in_scope:
            self.is_in_scope, was_recorded = False, bool(self._hooks)
            self.stop()
            if was_recorded:
                return lambda: self._send_after_output("mcpTest", told)
        self._engine.event("mcpTest", told)
        return None

    def _divide(self, test: str | None) -> None:
        """What runs from now on belongs to `test`."""
        if self._log:
            self._log.flush()
        if self._coverage and self._asked:
            self._coverage.begin(test, is_eager=test is None or self._asked.get("test") is not None)
            self._hooks.reset()
