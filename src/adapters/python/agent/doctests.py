"""Learns from doctest when a docstring's examples start, fail and end.

An example's code has a name such as `<doctest cart.total[0]>`, and no file. `Files` is told where each one is written.
"""

from __future__ import annotations

import functools
import sys
from types import FrameType, TracebackType
from typing import Any

from .files import Example, Files
from .imports import Imports
from .patches import Patches
from .runners import Runners
from .threads import unobserved
from .unseen import Unseen

# What pytest raises to end a test that has not failed.
NOT_FAILURES = ("Skipped", "XFailed")


class DocTestFailure(Exception):
    """doctest raises nothing when an example's output is wrong, so this stands for that."""


class Doctests:
    def __init__(self, runners: Runners, files: Files) -> None:
        self._runners = runners
        self._files = files

    def watch(self, imports: Imports) -> None:
        imports.when("doctest", self._watch_runner)
        # Under `-m`, doctest is never imported. It has defined its classes by the time that it reads its arguments.
        if any(word in ("doctest", "-mdoctest") for word in sys.orig_argv):
            imports.when("argparse", self._watch_arguments)

    def _watch_arguments(self, argparse: Any) -> None:
        def watch_main(*_: object, **__: object) -> None:
            main = sys.modules["__main__"]
            is_doctest = getattr(vars(main).get("__spec__"), "name", None) == "doctest"
            if is_doctest and not hasattr(main.DocTestRunner.run, "__wrapped__"):
                self._watch_runner(main)

        self._runners.patches.before(argparse.ArgumentParser, "parse_args", watch_main)

    def _watch_runner(self, doctest: Any) -> None:
        original = doctest.DocTestRunner.run

        @functools.wraps(original)
        def run(runner: Any, test: Any, *rest: object, **options: object) -> object:
            if not test.examples:
                return original(runner, test, *rest, **options)
            self._locate_examples(test)
            self._runners.start(test, test.name, test.filename, None if test.lineno is None else test.lineno + 1)
            watched = WatchedTest(self._runners, runner, test)
            try:
                with Unseen():
                    return original(runner, test, *rest, **options)
            finally:
                watched.patches.undo()
                if not watched.has_run:
                    self._runners.mark(test, "skipped")
                if tell := self._runners.end(test):
                    tell()

        self._runners.patches.set(doctest.DocTestRunner, "run", run)

    def _locate_examples(self, test: Any) -> None:
        if isinstance(test.filename, str) and not test.filename.startswith("<"):
            for example in test.examples:
                line = (test.lineno or 0) + example.lineno + 1
                self._files.examples[code_name(test, example)] = Example(test.filename, line, example.source)


class WatchedTest:
    """One run of a docstring's examples. The first to fail stops the program, before the next changes anything."""

    def __init__(self, runners: Runners, runner: Any, test: Any) -> None:
        self._runners = runners
        self._test = test
        self._stdout = sys.stdout
        self._has_failed = False
        self.has_run = False
        self.patches = Patches()
        # On the runner itself, since its subclasses replace these methods.
        for name in ("report_start", "report_failure", "report_unexpected_exception"):
            self.patches.set(runner, name, functools.partial(self._on_report, name, getattr(runner, name)))

    def _on_report(self, name: str, original: Any, out: object, test: object, example: Any, *outcome: Any) -> object:
        self.has_run = True
        if name == "report_failure":
            want, got = (text.rstrip("\n") or "nothing" for text in (example.want, outcome[0]))
            self._fail(self._raised_at(example, DocTestFailure(f"Expected: {want}\nGot: {got}")))
        elif name == "report_unexpected_exception" and outcome[0][0].__name__ not in NOT_FAILURES:
            error = outcome[0][1]
            # An example that does not compile has never had a frame.
            has_frame = error.__traceback__ is not None and error.__traceback__.tb_next is not None
            self._fail(error if has_frame else self._raised_at(example, type(error)(*error.args)))
        return original(out, test, example, *outcome)

    def _raised_at(self, example: object, error: BaseException) -> BaseException:
        frame = unobserved(frame_in, self._test.globs, code_name(self._test, example))
        return error.with_traceback(TracebackType(None, frame, 0, 1))

    def _fail(self, error: BaseException) -> None:
        if self._has_failed:
            return
        self._has_failed = True
        # What an evaluation prints must not count as the next example's output.
        captured, sys.stdout = sys.stdout, self._stdout
        try:
            self._runners.on_failed_doctest(self._test, error)
        finally:
            sys.stdout = captured


def code_name(test: Any, example: object) -> str:
    index = next(index for index, other in enumerate(test.examples) if other is example)
    return f"<doctest {test.name}[{index}]>"


def frame_in(names: dict[str, object], filename: str) -> FrameType:
    """The example's own frame is gone. This one has the same variables and the same place."""
    frame: FrameType = eval(compile("__import__('sys')._getframe()", filename, "eval"), names)
    return frame
