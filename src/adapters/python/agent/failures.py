"""Finds the exceptions that nothing handles, at the places where Python gives up on them.

Guessing from where an exception leaves the user's code would also stop on expected failures, on cancelled tasks and on
every `__getattr__` that a library probes.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol

from .engine import COVERAGE_OFF, Engine
from .imports import Imports
from .patches import Patches
from .unseen import Unseen, clean


class Listener(Protocol):
    def on_uncaught(self, error: BaseException | None) -> None:
        """The error is ending a process."""

    def on_thread_error(self, error: BaseException | None) -> None:
        """The error is ending a thread."""

    def on_breakpoint_call(self, frame: FrameType) -> None:
        """The frame has called `breakpoint()`."""

    def on_exit(self) -> None:
        """The main thread has run the program to its end."""

    def notice(self, text: str) -> None:
        """Tell the user."""


class Failures:
    def __init__(self, listener: Listener, tracer: Engine, patches: Patches) -> None:
        self._listener = listener
        self._engine = tracer
        self._patches = patches

    def watch(self, imports: Imports) -> None:
        self._hook(sys, self._on_uncaught)
        self._patches.set(sys, "breakpointhook", lambda *_, **__: self._listener.on_breakpoint_call(sys._getframe(1)))
        self._engine.at_exit(self._at_exit)
        imports.when("threading", lambda module: self._hook(module, self._on_thread_error))
        imports.when("multiprocessing.process", lambda module: self._watch_process(module.BaseProcess))
        imports.when("coverage.control", lambda module: self._watch_coverage(module.Coverage))

    def _on_uncaught(self, _kind: object, error: object, _traceback: object) -> None:
        # The program may call the hook itself, with anything.
        if isinstance(error, BaseException):
            clean(error)
            self._listener.on_uncaught(error)

    def _on_thread_error(self, failure: Any) -> None:
        clean(failure.exc_value)
        self._listener.on_thread_error(failure.exc_value)

    def _hook(self, module: Any, first: Callable[..., None]) -> None:
        """Libraries compare a module's `excepthook` with its original, to learn whether the program has set one."""
        is_original = module.excepthook is module.__excepthook__
        self._patches.before(module, "excepthook", first)
        if is_original:
            self._patches.set(module, "__excepthook__", module.excepthook)

    def _at_exit(self) -> None:
        """Catch what went to an excepthook that the program has put in place of ours."""
        error = getattr(sys, "last_value", None)
        if error is not None and error.__traceback__ and error.__traceback__.tb_frame.f_back is None:
            outermost = error.__traceback__.tb_frame.f_globals.get("__name__")
            if outermost in ("__main__", "runpy"):
                self._listener.on_uncaught(error)
        self._listener.on_exit()

    def _watch_process(self, process: Any) -> None:
        """A subclass may have a `run` of its own, so the object's is replaced, until the new process calls it."""

        def replace_run(instance: Any, *_: object, **__: object) -> None:
            original, patches = instance.run, Patches()

            def run() -> None:
                patches.undo()
                with Unseen():
                    try:
                        original()
                    except BaseException as error:
                        self._listener.on_uncaught(error)
                        raise

            patches.set(instance, "run", run)

        self._patches.before(process, "_bootstrap", replace_run)

    def _watch_coverage(self, coverage: Any) -> None:
        original = coverage.start

        @functools.wraps(original)
        def start(instance: object) -> None:
            if self._engine.needs_trace_hook():
                self._listener.notice(COVERAGE_OFF)
            else:
                original(instance)

        self._patches.set(coverage, "start", start)
