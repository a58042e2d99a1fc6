"""Stops the program at failures that raise no signal, and keeps what is to be said of each.

A trap is a breakpoint of our own. Its handler may only take a note, or return `stop(…)`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from . import show
from .model import Frame, Hit, Program, Variable
from .places import is_users
from .settings import MAX_TEXT, SETTINGS, Json


class Report(NamedTuple):
    type: str
    message: str
    cause: Json | None = None
    # For a stop at the end of a call: the line that has led there, and the locals that it had.
    line: int = 0
    locals: Sequence[Variable] = ()


def user_frame(top: Frame) -> Frame | None:
    return next((frame for frame in top.stack() if is_users(frame.place().file)), None)


def position(top: Frame) -> tuple[int, int] | None:
    frame = user_frame(top)
    return (frame.pc(), frame.cfa()) if frame else None


def doctest_case(program: Program) -> str:
    """doctest breaks into the debugger by itself, so no trap has seen its case start."""
    state, is_running = (program.global_named(f"doctest::{name}") for name in ("detail::g_cs", "is_running_in_test"))
    case = state.follow().get("currentTest") if state and is_running and is_running.integer() else None
    if not case or not case.integer():
        return ""
    return show.c_string(program, case.follow().get("m_name").integer()).decode("utf-8", "replace")


class Failures:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.handlers: dict[int, Hit] = {}
        # The case that a framework is running, and whether it has had its stop.
        self.case = ""
        self.has_case_stopped = False
        # By thread: the Rust test that it is known to run, and the one that its last panic fails.
        self.tests: dict[int, str] = {}
        self.panicking: dict[int, str] = {}
        # Whether its last panic is one to stop at.
        self.is_panic_wanted: dict[int, bool] = {}
        # By thread: the report of a trap with the trap's address, and where the user's code was at the last failure.
        self.reports: dict[int, tuple[int, Report]] = {}
        self.positions: dict[int, tuple[int, int] | None] = {}
        self.has_stopped = False
        # The process is the child in a death test, so a crash is its success.
        self.is_meant_to_die = False

    def trap(self, addresses: Sequence[int], handler: Hit) -> None:
        self.handlers.update(dict.fromkeys(addresses, handler))
        self.plant()

    def trap_functions(self, symbols: list[str], handler: Hit) -> None:
        self.program.trap_functions(symbols, lambda top: self.judge(top, handler))

    def judge(self, top: Frame, handler: Hit | None) -> bool:
        self.reports.pop(top.thread_id(), None)
        return bool(handler and handler(top))

    def release(self, addresses: Sequence[int]) -> None:
        """For a handler to call."""
        for address in addresses:
            self.handlers.pop(address, None)

    def plant(self) -> None:
        self.program.set_traps(set(self.handlers), self.on_trap)

    def on_trap(self, top: Frame) -> bool:
        """A released trap outlasts its own stop, which LLDB would otherwise tell without its id."""
        if self.judge(top, self.handlers.get(top.pc())):
            return True
        self.plant()
        return False

    def begin_case(self, name: str) -> None:
        self.case, self.has_case_stopped = name, False
        self.positions.clear()

    def stop(self, top: Frame, report: Report) -> bool:
        self.reports[top.thread_id()] = top.pc(), report._replace(message=report.message[:MAX_TEXT])
        self.positions[top.thread_id()] = position(top)
        self.has_stopped = True
        return True

    def stop_case(self, top: Frame, report: Report) -> bool:
        """A case stops at its first failure only."""
        if self.has_case_stopped:
            return False
        self.has_case_stopped = True
        return self.stop(top, report)

    def note_crash(self, top: Frame) -> None:
        self.has_stopped = True
        if self.case:
            self.has_case_stopped, self.positions[top.thread_id()] = True, position(top)

    def is_expected(self, top: Frame) -> bool:
        """Whether a signal is no news. A sanitizer or a framework may raise one right after a failure's stop."""
        earlier = self.positions.get(top.thread_id())
        return self.is_meant_to_die or (earlier is not None and earlier == position(top))

    def report_at(self, top: Frame) -> Report | None:
        address, report = self.reports.get(top.thread_id(), (0, None)) if self.reports else (0, None)
        return report if report and address == top.pc() else None

    def shown_frame(self, top: Frame) -> Frame:
        report = self.report_at(top)
        if report and report.line:
            top.shown_line, top.departed = report.line, report.locals
        return top

    def stepped_frame(self, top: Frame) -> Frame:
        """A step from a trap goes on in the user's code, which is where the stop is shown."""
        return (user_frame(top) if self.report_at(top) else None) or top

    def test_name(self, top: Frame, is_observed: bool) -> str | None:
        """The server follows a whole process of ctest's by ctest's name for it."""
        thread, ctests = top.thread_id(), SETTINGS["test"]
        own = self.panicking.get(thread) or self.tests.get(thread) or self.case or doctest_case(self.program)
        return (ctests or own if is_observed else own or ctests) or None
