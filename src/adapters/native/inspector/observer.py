"""Knows which test each thread works for, and what is in the scope. docs/observing.md describes the events."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import exceptions, placing
from .cases import CatchCases, DoctestCases
from .catalog import Catalog
from .coverage import Coverage
from .model import Frame, Function, Program
from .recorder import Recorder
from .runners import Runners
from .settings import SETTINGS, Json

if TYPE_CHECKING:
    from .lldb_probes import Probes, Symbol


class Test:
    def __init__(self, name: str | None) -> None:
        self.name = name
        self.state = "passed"
        # What `mcpTest` adds if it fails.
        self.failure: Json = {}


class Observer:
    def __init__(self, program: Program, probes: Probes, asked: Json) -> None:
        self.program = program
        self.probes = probes
        self.asked = asked
        self.budget: float = asked["budgetMs"] / 1000
        self.catalog = Catalog(program)
        self.runners = Runners(self)
        self.frameworks: tuple[CatchCases, DoctestCases] = CatchCases(self), DoctestCases(self)
        self.coverage = Coverage(self)
        self.recorder: Recorder | None = None
        # By the thread that runs it.
        self.running: dict[int, Test] = {}
        # The tests that have started other threads: by the argument of such a thread, and by its id once it runs.
        self.starting: dict[int, Test] = {}
        self.helpers: dict[int, Test] = {}
        # Stands for the process until a test starts. Under ctest, the process is a test.
        self.outside = Test(SETTINGS.get("test"))
        self.focus: Test | None = None
        self.is_focused = asked.get("test") is not None
        self.warnings: set[str] = set()
        # Reading their lines takes time, which a process that never enters the scope is spared.
        self.unread: list[Symbol] = []
        self.is_recording = False

    def start(self) -> None:
        self.load()
        if not self.is_focused:
            self.open_scope(self.outside)

    def load(self, _top: Frame | None = None) -> None:
        """The dynamic linker calls `_dl_debug_state` whenever it has loaded libraries.

        After an attach, LLDB learns of the first ones only at the program's entry, and `main` may be in one of them.
        """
        symbols = list(self.probes.new_symbols())
        if not self.outside.name:
            self.runners.hook(symbols)
            for framework in self.frameworks:
                framework.hook()
        self.runners.hook_names(["_dl_debug_state", "_start", "main"], self.load)
        self.runners.hook_names(["_exit"], lambda _: self.coverage.flush())
        self.unread += symbols
        if self.is_recording:
            self.read_symbols()

    def read_symbols(self) -> None:
        routines = self.catalog.add(self.unread)
        self.unread, self.is_recording = [], True
        self.coverage.add(routines if self.asked.get("coverage") else [])
        if self.recorder:
            self.recorder.add(routines)

    def open_scope(self, test: Test) -> None:
        if self.asked.get("coverage") or self.asked.get("calls"):
            self.read_symbols()
        if self.asked.get("coverage"):
            self.coverage.begin(test)
        if self.asked.get("calls"):
            self.recorder = Recorder(self, self.asked["calls"], self.budget)
            self.recorder.add(self.catalog.routines())

    def record_call(self, top: Frame, asked: Json) -> None:
        self.read_symbols()
        self.recorder = Recorder(self, asked["calls"], asked["budgetMs"] / 1000)
        self.recorder.start_at(top)

    def begin(self, top: Frame, name: str) -> None:
        test = self.running[top.thread_id()] = Test(name)
        self.program.announce("mcpTest", {"name": name, "state": "started", "threadId": top.thread_id()})
        self.runners.hook_names(["pthread_create"], self.on_spawn)
        self.coverage.end(self.outside)
        if self.recorder and self.recorder.asked.get("untilTests"):
            self.recorder.close()
        if not self.is_focused and self.asked.get("coverage"):
            self.coverage.sample(test)
        if self.is_focused and not self.focus and name == self.asked["test"]:
            self.focus = test
            self.program.unmute()
            self.open_scope(test)

    def is_recorded(self, top: Frame) -> bool:
        test = self.test_of(top)
        return test is not None and (test is self.focus or test in self.coverage.ran)

    def note_failing(self, top: Frame) -> None:
        """The thread's test has failed, and goes on."""
        if test := self.test_of(top):
            self.coverage.flush()
            self.program.announce("mcpFailing", {"test": test.name})

    def end(self, top: Frame) -> None:
        test = self.running.pop(top.thread_id(), None)
        if not test:
            return
        self.helpers = {thread: each for thread, each in self.helpers.items() if each is not test}
        self.coverage.end(test)
        if test is self.focus and self.recorder:
            self.recorder.close()
        failure = test.failure if test.state == "failed" else {}
        body = {"name": test.name, "state": test.state, "threadId": top.thread_id(), **failure}
        self.program.announce("mcpTest", body)

    def on_spawn(self, top: Frame) -> None:
        """At `pthread_create(thread, attributes, function, argument)`."""
        test = self.own_test(top)
        if test:
            function, argument = (int.from_bytes(top.register(name), "little") for name in ("rdx", "rcx"))
            self.starting[argument] = test
            self.probes.add(function, self, self.on_thread)

    def on_thread(self, top: Frame) -> None:
        test = self.starting.pop(exceptions.arguments(top)[0], None)
        if test and test in self.running.values():
            self.helpers[top.thread_id()] = test
        if not self.starting:
            self.probes.remove(top.pc(), self)

    def own_test(self, frame: Frame) -> Test | None:
        return self.running.get(frame.thread_id()) or self.helpers.get(frame.thread_id())

    def test_of(self, frame: Frame) -> Test | None:
        """A thread that no running test has started, such as a pool's, works for the test that runs alone."""
        return self.own_test(frame) or (next(iter(self.running.values())) if len(self.running) == 1 else None)

    def is_open(self) -> bool:
        """Whether any thread is in the scope."""
        return not self.is_focused or self.focus in self.running.values()

    def admits(self, frame: Frame) -> bool:
        if not self.is_focused or not self.is_open():
            return not self.is_focused
        test = self.test_of(frame)
        if not test:
            self.warn("A thread that no running test has started is left out while several tests run at once.")
        return test is self.focus

    def check_code(self, function: Function | None) -> None:
        if function and placing.looks_optimized(self.program, function):
            self.warn("The code looks optimized, so functions that were inlined are missing. Build without that.")

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.add(text)
            self.program.announce("output", {"category": "important", "output": text})
