"""Finds the exceptions that nothing handles, at the places where Python and the test runners give up on them.

pydevd's own filter guesses from where an exception leaves the user's code. That also stops on expected failures, on
cancelled tasks and on every `__getattr__` that a library probes.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol

from .patches import Patches

COVERAGE_OFF = "Coverage is turned off for this run, since it would take the breakpoints' place."


class Listener(Protocol):
    def on_uncaught(self, error: BaseException | None) -> None:
        """The error is ending a thread or a process."""

    def on_failed_test(self, error: BaseException, test_file: str | None) -> None:
        """The error has escaped a test."""

    def on_breakpoint_call(self, frame: FrameType) -> None:
        """The frame has called `breakpoint()`."""

    def on_exit(self) -> None:
        """The main thread has run the program to its end."""

    def notice(self, text: str) -> None:
        """Tell the user."""


class Failures:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._patches = Patches()
        # Each is applied once the program has imported the module and the module has defined the class.
        self._waiting: dict[tuple[str, str], Callable[[Any], None]] = {
            ("_pytest.config", "Config"): self._watch_pytest,
            ("unittest.result", "TestResult"): self._watch_unittest,
            ("multiprocessing.process", "BaseProcess"): self._watch_process,
        }
        # From 3.12 on, the debugger and coverage no longer compete for sys.settrace.
        if sys.version_info < (3, 12):
            self._waiting["coverage.control", "Coverage"] = self._silence_coverage

    def watch(self) -> None:
        self._before(sys, "excepthook", lambda _kind, error, _traceback: self._listener.on_uncaught(error))
        self._before(threading, "excepthook", lambda failure: self._listener.on_uncaught(failure.exc_value))
        self._patches.set(sys, "breakpointhook", lambda *_, **__: self._listener.on_breakpoint_call(sys._getframe(1)))
        # Unlike atexit's handlers, these run while pydevd still traces. Registering fails once the exit has begun.
        with contextlib.suppress(RuntimeError):
            vars(threading)["_register_atexit"](self._at_exit)
        self.look_for_runners()

    def undo(self) -> None:
        self._waiting.clear()
        self._patches.undo()

    def look_for_runners(self) -> None:
        for module, name in list(self._waiting):
            found = getattr(sys.modules.get(module), name, None)
            if found is not None and (patch := self._waiting.pop((module, name), None)):
                patch(found)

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
            instance.pluginmanager.register(PytestPlugin(self._listener))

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
            try:
                original(instance)
            except Exception as error:
                self._listener.on_uncaught(error)
                raise

        self._patches.set(process, "run", run)

    def _silence_coverage(self, coverage: type) -> None:
        self._patches.set(coverage, "start", lambda _: self._listener.notice(COVERAGE_OFF))


class PytestPlugin:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Any:
        """Turn pytest-cov off by its own switch, so that it does not fail the run for lack of data."""
        options = early_config.known_args_namespace
        if sys.version_info < (3, 12) and getattr(options, "cov_source", None) and not options.no_cov:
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
