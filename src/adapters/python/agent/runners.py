"""Learns from pytest and unittest when a test starts, fails and ends."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, Protocol

from .engine import COVERAGE_OFF, Engine
from .imports import Imports
from .observer import Observer
from .patches import Patches
from .threads import unobserved
from .timers import Timers

# Modules, classes and functions.
DESCRIBERS = (
    ("_pytest._io.saferepr", "SafeRepr", "repr"),
    ("_pytest.assertion.rewrite", "", "_call_reprcompare"),
    ("_pytest.nodes", "Node", "_repr_failure_py"),
    ("unittest.case", "", "safe_repr"),
    ("unittest.util", "", "safe_repr"),
    ("unittest.result", "TestResult", "_exc_info_to_string"),
)


class Listener(Protocol):
    def on_failed_test(self, error: BaseException, test_file: str | None) -> None:
        """The error has escaped a test."""

    def check_tracer(self, error: BaseException | None) -> None:
        """Python may have turned tracing off, as it did if the error is a RecursionError."""

    def notice(self, text: str) -> None:
        """Tell the user."""


class Runners:
    def __init__(
        self, listener: Listener, engine: Engine, observer: Observer, timers: Timers, patches: Patches
    ) -> None:
        self.listener = listener
        self.engine = engine
        self.timers = timers
        self.patches = patches
        self._observer = observer
        # The runner's object for the test that is running. A test that this one runs in turn is part of it.
        self._test: object = None
        self._state = "passed"
        self._error: BaseException | None = None
        # Whether it is a doctest whose failure has been told from its example.
        self._is_told = False

    def watch(self, imports: Imports) -> None:
        imports.when("_pytest.config", lambda module: self._watch_pytest(module.Config))
        imports.when("unittest.result", lambda module: self._watch_unittest(module.TestResult))

    def leave_reports_out(self, imports: Imports) -> None:
        """Describing a failure runs the user's `__repr__`, which would then seem to be what only that test ran."""
        for module, owner, name in DESCRIBERS:
            imports.when(module, functools.partial(self._leave_out, owner, name))

    def _leave_out(self, owner_name: str, name: str, module: object) -> None:
        owner = getattr(module, owner_name) if owner_name else module
        original = getattr(owner, name)

        @functools.wraps(original)
        def describe(*arguments: object, **options: object) -> object:
            return unobserved(original, *arguments, **options)

        self.patches.set(owner, name, describe)

    def start(self, test: object, name: str, file: str | None, line: int | None) -> None:
        if self._test is None:
            self._test, self._state, self._is_told = test, "passed", False
            self.timers.on_test()
            self._observer.on_test_start(name, file, line)

    def mark(self, test: object, state: str, error: BaseException | None = None) -> None:
        if test is self._test is not None:
            if state == "failed" != self._state:
                self._observer.on_first_failure()
            self._state = "failed" if self._state == "failed" else state
            self._error = error if self._error is None else self._error

    def on_failure(self, test: object, error: BaseException, file: str | None) -> None:
        self.mark(test, "failed", error)
        if not (self._is_told and test is self._test):
            self.listener.on_failed_test(error, file)

    def on_failed_doctest(self, doctest: Any, error: BaseException) -> None:
        """pytest and unittest each wrap a doctest in a test of their own. Any other test that runs one judges it."""
        test = self._test
        wrapped = (test, getattr(test, "dtest", None), getattr(test, "_dt_test", None))
        if any(doctest is it for it in wrapped) and not is_expected_to_fail(test):
            self.on_failure(test, error, doctest.filename)
            self._is_told = True

    def end(self, test: object) -> Callable[[], None] | None:
        if test is not self._test:
            return None
        error, self._test, self._error = self._error, None, None
        self.listener.check_tracer(None)
        return self._observer.on_test_end(self._state, error)

    def _watch_pytest(self, config: type) -> None:
        self.patches.before(config, "parse", lambda it, *_, **__: it.pluginmanager.register(PytestPlugin(self)))

    def _watch_unittest(self, result: type) -> None:
        def started(_result: object, test: Any) -> None:
            self.start(test, test.id(), file_of(test), None)

        def failed(_result: object, test: object, *rest: Any, err: Any = None) -> None:
            failure = err or (rest[-1] if rest else None)
            if failure is not None:
                self.on_failure(test, failure[1], file_of(test))

        def stopped(_result: object, test: object) -> None:
            if tell := self.end(test):
                tell()

        self.patches.before(result, "startTest", started)
        self.patches.before(result, "stopTest", stopped)
        self.patches.before(result, "addUnexpectedSuccess", lambda _, test: self.mark(test, "failed"))
        for name in ("addError", "addFailure", "addSubTest"):
            self.patches.before(result, name, failed)
        for name in ("addSkip", "addExpectedFailure"):
            self.patches.before(result, name, lambda _, test, *__, **___: self.mark(test, "skipped"))


def is_expected_to_fail(item: Any) -> bool:
    key = getattr(sys.modules.get("_pytest.skipping"), "xfailed_key", None)
    return hasattr(item, "stash") and item.stash.get(key, None) is not None


def file_of(test: Any) -> str | None:
    if hasattr(test, "_dt_test"):
        return str(test._dt_test.filename)
    module = sys.modules.get(type(test).__module__)
    return None if module is None or module.__name__.startswith("unittest.") else getattr(module, "__file__", None)


def wrapper(hook: Callable[..., Any]) -> Callable[..., Any]:
    """What `@pytest.hookimpl(hookwrapper=True)` does, without importing pytest."""
    vars(hook)["pytest_impl"] = {"hookwrapper": True}
    return hook


class PytestPlugin:
    def __init__(self, runners: Runners) -> None:
        self._runners = runners
        self._item: object = None
        self._tell_of_last_test: Callable[[], None] | None = None

    def pytest_configure(self) -> None:
        if hasattr(plugin := sys.modules.get("pytest_timeout"), "timeout_timer"):
            self._runners.timers.extend_pytest_timeout(plugin, self._runners.patches)

    @wrapper
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Any:
        """Turn pytest-cov off by its own switch, so that it does not fail the run for lack of data."""
        options = early_config.known_args_namespace
        if self._runners.engine.needs_trace_hook() and getattr(options, "cov_source", None) and not options.no_cov:
            options.no_cov = True
            args.insert(0, "--no-cov")
            self._runners.listener.notice(COVERAGE_OFF)
        yield

    @wrapper
    def pytest_runtest_protocol(self, item: Any) -> Any:
        """Under pytest-xdist, only the worker comes here."""
        line = item.location[1]
        self._item = item
        self._runners.start(item, item.nodeid, path_of(item), None if line is None else line + 1)
        yield
        self._item = None
        if tell := self._runners.end(item):
            # Stopping the session has pytest tear down the fixtures that outlast the test.
            self._tell_of_last_test, item.session.shouldstop = tell, "The debugger has recorded its test."

    @wrapper
    def pytest_sessionfinish(self) -> Any:
        yield
        if self._tell_of_last_test:
            self._tell_of_last_test()

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome in ("failed", "skipped"):
            self._runners.mark(self._item, report.outcome)

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        """pytest calls this where `--pdb` would stop: not for skips and expected failures."""
        error = call.excinfo.value
        if type(error).__name__ == "CollectError" and error.__cause__ is not None:
            error = error.__cause__
        self._runners.on_failure(node, error, path_of(node))


def path_of(node: object) -> str | None:
    path = getattr(node, "path", None)
    return str(path) if path else None
