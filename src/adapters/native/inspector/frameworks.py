"""Stops at the first failure of each case of googletest and Catch2 2.

Both may come optimized and without types, so their objects are read by the layouts that they have with libstdc++.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from .exceptions import arguments
from .failures import Failures, Report
from .model import Frame, Program
from .settings import MAX_TEXT
from .throws import Throws
from .values import wrap

GTEST_MARK, CATCH_MARK = b"_ZN7testing8internal", b"_ZN5Catch"
# In bytes, a `std::string`. Its first two words are an address and a length, as a `Catch::StringRef` is.
STRING = 32

REPEATER = "_ZN7testing8internal17TestEventRepeater"
GTEST_START = REPEATER + "11OnTestStartERKNS_8TestInfoE"
GTEST_RESULT = REPEATER + "16OnTestPartResultERKNS_14TestPartResultE"
GTEST_END = REPEATER + "9OnTestEndERKNS_8TestInfoE"
GTEST_SUCCESS, GTEST_SKIP = 0, 3

CATCH_RUN = "_ZN5Catch10RunContext7runTestERKNS_8TestCaseE"
CATCH_REPORTERS = ("Console", "Compact", "Xml", "Junit", "TAP", "TeamCity", "Automake")
# In a `TestCaseInfo`: where its properties are, and those of `[!shouldfail]` and `[!mayfail]`.
PROPERTIES, MAY_FAIL = 160, 0b1100
# In an `AssertionStats`, by offset.
MACRO, EXPRESSION, DISPOSITION, EXPANSION, KIND, MESSAGES = 8, 40, 56, 96, 144, 152
FAILED, THREW, DID_NOT_THROW, SUPPRESSED = 0x10, 0x111, 0x112, 0x08
# The size of a `MessageInfo`, and the offset of its text.
MESSAGE_SIZE, MESSAGE_TEXT = 72, 16
MOST_MESSAGES = 50


class GtestResult(NamedTuple):
    kind: int
    message: str
    file: str
    line: int


def text_at(program: Program, address: int) -> str:
    """From a word with its address, and the next with its length."""
    start, length = program.word(address), min(program.word(address, 1), MAX_TEXT)
    return program.read(start, length).decode("utf-8", "replace") if length else ""


def int_at(program: Program, address: int) -> int:
    return wrap(program.word(address), 32, True)


def gtest_name(top: Frame) -> str:
    """At GTEST_START. A `TestInfo` starts with the names of its suite and of itself."""
    info = arguments(top)[1]
    return f"{text_at(top.program, info)}.{text_at(top.program, info + STRING)}"


def gtest_result(top: Frame) -> GtestResult:
    """At GTEST_RESULT. A `TestPartResult` has a kind, a file, a line and a summary."""
    program, result = top.program, arguments(top)[1]
    summary, file = text_at(program, result + 16 + STRING).strip(), text_at(program, result + 8)
    return GtestResult(int_at(program, result), summary, file, int_at(program, result + 8 + STRING))


def catch_case(top: Frame) -> int:
    """At CATCH_RUN, the case, which starts with its name. On x86-64 the room for the result comes first."""
    return int.from_bytes(top.register("rdx"), "little") if top.program.is_x86_64 else arguments(top)[1]


def catch_message(program: Program, stats: int) -> str:
    """In the words of Catch2's console reporter."""
    kind, expression = int_at(program, stats + KIND), text_at(program, stats + EXPRESSION)
    lines = [f"{text_at(program, stats + MACRO)}( {expression} )"] if expression[:1] not in ("", "{") else []
    expansion = text_at(program, stats + EXPANSION)
    if expansion and expansion != expression:
        lines.append(f"with expansion: {expansion}")
    if kind in (THREW, DID_NOT_THROW):
        lines.append("due to unexpected exception" if kind == THREW else "because no exception was thrown")
    messages = range(program.word(stats + MESSAGES), program.word(stats + MESSAGES, 1), MESSAGE_SIZE)
    return "\n".join(lines + [text_at(program, each + MESSAGE_TEXT) for each in messages[:MOST_MESSAGES]])


class Googletest:
    def __init__(self, failures: Failures, throws: Throws) -> None:
        self.failures = failures
        self.throws = throws
        failures.trap_functions([GTEST_START], self.on_start)
        failures.trap_functions([GTEST_RESULT], self.on_result)
        failures.is_meant_to_die = is_death_test(failures.program)

    def on_start(self, top: Frame) -> bool:
        self.failures.begin_case(gtest_name(top))
        self.throws.watch(re.compile(r"testing::internal::HandleExceptionsInMethodIfSupported"))
        return False

    def on_result(self, top: Frame) -> bool:
        result = gtest_result(top)
        if result.kind in (GTEST_SUCCESS, GTEST_SKIP) or self.failures.is_meant_to_die:
            return False
        # A suite's set-up, or the like, which runs between two cases.
        if re.search(r"TestSuite::Run|UnitTestImpl::RunAllTests", runner_of(top)):
            self.failures.begin_case("")
        return self.failures.stop_case(top, Report("Failure", result.message))


def runner_of(top: Frame) -> str:
    names = (frame.place().function for frame in top.stack())
    return next((name for name in names if re.search(r"testing::.*::Run(AllTests)?\b", name)), "")


def is_death_test(program: Program) -> bool:
    """Its child is a fork, which the debugger gets as it starts, or the program run anew with a flag."""
    with suppress(OSError), open(f"/proc/{program.pid()}/cmdline", "rb") as words:
        if b"--gtest_internal_run_death_test" in words.read():
            return True
    return any("DeathTest::AssumeRole" in frame.place().function for frame in program.top_frame(None).stack())


class Catch2:
    def __init__(self, failures: Failures, throws: Throws) -> None:
        self.failures = failures
        self.throws = throws
        self.program = failures.program
        self.may_fail = False
        names = (f"{name}Reporter" for name in CATCH_REPORTERS)
        reporters = [f"_ZN5Catch{len(name)}{name}14assertionEndedERKNS_14AssertionStatsE" for name in names]
        failures.trap_functions([CATCH_RUN], self.on_start)
        failures.trap_functions(reporters, self.on_assertion)

    def on_start(self, top: Frame) -> bool:
        case = catch_case(top)
        self.failures.begin_case(text_at(self.program, case))
        self.may_fail = bool(int_at(self.program, case + PROPERTIES) & MAY_FAIL)
        self.throws.watch(None if self.may_fail else re.compile(r"Catch::RunContext::run(Current)?Test"))
        return False

    def on_assertion(self, top: Frame) -> bool:
        """The reporter is what turns the compared values into text, so the stop comes once it has returned."""
        stats, caller = arguments(top)[1], top.caller()
        if not self.failures.case or self.failures.has_case_stopped or self.may_fail or not caller:
            return False
        if not int_at(self.program, stats + KIND) & FAILED or int_at(self.program, stats + DISPOSITION) & SUPPRESSED:
            return False

        def on_reported(frame: Frame) -> bool:
            self.failures.release([frame.pc()])
            return self.failures.stop_case(frame, Report("Failure", catch_message(self.program, stats)))

        self.failures.trap([next(each.pc() for each in caller.stack() if each.cfa() != top.cfa())], on_reported)
        return False
