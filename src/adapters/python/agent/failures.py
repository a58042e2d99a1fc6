"""Finds the exceptions that nothing handles, at the places where Python and the test runners give up on them.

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
from .timers import Timers
from .unseen import Unseen, clean


class Listener(Protocol):
    def on_uncaught(self, error: BaseException | None) -> None:
        """The error is ending a process."""

    def on_thread_error(self, error: BaseException | None) -> None:
        """The error is ending a thread."""

    def on_failed_test(self, error: BaseException, test_file: str | None) -> None:
        """The error has escaped a test."""

    def on_breakpoint_call(self, frame: FrameType) -> None:
        """The frame has called `breakpoint()`."""

    def on_exit(self) -> None:
        """The main thread has run the program to its end."""

    def notice(self, text: str) -> None:
        """Tell the user."""


class Failures:
    def __init__(self, listener: Listener, tracer: Engine, timers: Timers, patches: Patches) -> None:
        self._listener = listener
        self._engine = tracer
        self._timers = timers
        self._patches = patches

    def watch(self, imports: Imports) -> None:
        self._hook(sys, self._on_uncaught)
        self._patches.set(sys, "breakpointhook", lambda *_, **__: self._listener.on_breakpoint_call(sys._getframe(1)))
        self._engine.at_exit(self._at_exit)
        imports.when("threading", lambda module: self._hook(module, self._on_thread_error))
        imports.when("_pytest.config", lambda module: self._watch_pytest(module.Config))
        imports.when("unittest.result", lambda module: self._watch_unittest(module.TestResult))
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
        self._before(module, "excepthook", first)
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

    def _before(self, owner: object, name: str, first: Callable[..., None]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def both(*arguments: object, **options: object) -> object:
            first(*arguments, **options)
            return original(*arguments, **options)

        self._patches.set(owner, name, both)

    def _watch_pytest(self, config: type) -> None:
        def register(instance: Any, *_: object, **__: object) -> None:
            instance.pluginmanager.register(PytestPlugin(self._listener, self._engine, self._timers, self._patches))

        self._before(config, "parse", register)

    def _watch_unittest(self, result: type) -> None:
        def failed(_result: object, test: object, *rest: Any, err: Any = None) -> None:
            failure = err or (rest[-1] if rest else None)
            if failure is not None:
                module = sys.modules.get(type(test).__module__)
                own = module is not None and not module.__name__.startswith("unittest.")
                self._listener.on_failed_test(failure[1], getattr(module, "__file__", None) if own else None)

        for name in ("addError", "addFailure", "addSubTest"):
            self._before(result, name, failed)

    def _watch_process(self, process: Any) -> None:
        original = process.run

        @functools.wraps(original)
        def run(instance: object) -> None:
            with Unseen():
                try:
                    original(instance)
                except Exception as error:
                    self._listener.on_uncaught(error)
                    raise

        self._patches.set(process, "run", run)

    def _watch_coverage(self, coverage: Any) -> None:
        original = coverage.start

        @functools.wraps(original)
        def start(instance: object) -> None:
            if self._engine.needs_trace_hook():
                self._listener.notice(COVERAGE_OFF)
            else:
                original(instance)

        self._patches.set(coverage, "start", start)


class PytestPlugin:
    def __init__(self, listener: Listener, tracer: Engine, timers: Timers, patches: Patches) -> None:
        self._listener = listener
        self._engine = tracer
        self._timers = timers
        self._patches = patches

    def pytest_configure(self) -> None:
        if hasattr(plugin := sys.modules.get("pytest_timeout"), "timeout_timer"):
            self._timers.extend_pytest_timeout(plugin, self._patches)

    def pytest_runtest_logstart(self) -> None:
        self._timers.on_test()

    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Any:
        """Turn pytest-cov off by its own switch, so that it does not fail the run for lack of data."""
        options = early_config.known_args_namespace
        if self._engine.needs_trace_hook() and getattr(options, "cov_source", None) and not options.no_cov:
            options.no_cov = True
            args.insert(0, "--no-cov")
            self._listener.notice(COVERAGE_OFF)
        yield

    # What `@pytest.hookimpl(hookwrapper=True)` does, without importing pytest.
    vars(pytest_load_initial_conftests)["pytest_impl"] = {"hookwrapper": True}

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        """pytest calls this where `--pdb` would stop: not for skips and expected failures."""
        error = call.excinfo.value
        if type(error).__name__ == "CollectError" and error.__cause__ is not None:
            error = error.__cause__
        path = getattr(node, "path", None)
        self._listener.on_failed_test(error, str(path) if path else None)
