"""Stops at the first failure of each case of Unity. It is compiled with the tests, so its state has a type."""

from __future__ import annotations

from itertools import takewhile

from . import show
from .failures import Failures, Report
from .model import Frame, Program
from .places import is_users
from .settings import MAX_TEXT

# Its own runner calls these around each case, and so do the generated ones.
START, END = "setUp", "UnityConcludeTest"
MARK = END.encode()
TOLD_PARAMETERS = ("expected", "actual", "delta", "threshold", "mask", "msg")


def case_name(program: Program) -> str:
    """Empty before the first case, and where Unity has no debug information."""
    state = program.global_named("Unity")
    address = state.get("CurrentTestName").integer() if state else 0
    return show.c_string(program, address).decode("utf-8", "replace") if address else ""


def case_state(program: Program) -> str:
    state = program.global_named("Unity")
    if state and state.get("CurrentTestIgnored").integer():
        return "skipped"
    return "failed" if state and state.get("CurrentTestFailed").integer() else "passed"


def assertion(top: Frame) -> str:
    """Unity prints its message and keeps none, so this gives the assertion's function with its arguments."""
    frames = list(takewhile(lambda frame: not is_users(frame.place().file), top.stack()))
    if not frames:
        return ""
    told = (each for block in frames[-1].variables() for each in block if each.name in TOLD_PARAMETERS)
    given = (each for each in told if each.name != "msg" or each.value.integer())
    arguments = ", ".join(f"{each.name}={show.preview(each.value, 600, MAX_TEXT)}" for each in given)
    return f"{frames[-1].place().function}({arguments})"


class Unity:
    def __init__(self, failures: Failures) -> None:
        self.failures = failures
        self.program = failures.program
        failures.trap_functions([START], self.note_case)
        failures.trap_functions(["longjmp", "__longjmp_chk"], self.on_jump)

    def note_case(self, _top: Frame) -> bool:
        if (name := case_name(self.program)) != self.failures.case:
            self.failures.begin_case(name)
        return False

    def on_jump(self, top: Frame) -> bool:
        """A failed assertion leaves its case by a `longjmp`. A fixture's case has had no START."""
        if case_state(self.program) != "failed":
            return False
        self.note_case(top)
        return self.failures.stop_case(top, Report("Failure", assertion(top)))
