"""Reads the cases and failures of googletest and Catch, and stops at each case's first failure.

googletest and Catch2 may come optimized and without types, so their objects are read by the layouts that they have with
libstdc++. Catch 1 is compiled with the tests, so its own are read by their types.
"""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from . import show
from .exceptions import arguments
from .failures import Failures, Report
from .model import Frame, Program
from .settings import MAX_TEXT
from .throws import Throws
from .values import Failure, Value, wrap

GTEST_MARK, CATCH_MARK = b"_ZN7testing8internal", b"_ZN5Catch"
# In bytes, a `std::string`. Its first two words are an address and a length, as a `Catch::StringRef` is.
STRING = 32

REPEATER = "_ZN7testing8internal17TestEventRepeater"
GTEST_START = REPEATER + "11OnTestStartERKNS_8TestInfoE"
GTEST_RESULT = REPEATER + "16OnTestPartResultERKNS_14TestPartResultE"
GTEST_END = REPEATER + "9OnTestEndERKNS_8TestInfoE"
GTEST_SUCCESS, GTEST_SKIP = 0, 3

CATCH_RUN = "_ZN5Catch10RunContext7runTestERKNS_8TestCaseE"
CATCH_3_RUN = "_ZN5Catch10RunContext7runTestERKNS_14TestCaseHandleE"
# Only Catch 1 has the first. Catch2 has the second from 3.3, which added a count of skips to its totals.
CATCH_1_MARK = "_ZN5Catch21LegacyReporterAdapter14assertionEndedERKNS_14AssertionStatsE"
CATCH_SKIP_MARK = "_ZTIN5Catch17TestSkipExceptionE"
CATCH_REPORTERS = [
    f"_ZN5Catch{len(name + 'Reporter')}{name}Reporter14assertionEndedERKNS_14AssertionStatsE"
    for name in ("Console", "Compact", "Xml", "Junit", "TAP", "TeamCity", "Automake")
]
# By version, where a `TestCaseInfo` has its properties. Then those of `[!shouldfail]` and `[!mayfail]`.
PROPERTIES, MAY_FAIL = {2: 160, 3: 120}, 0b1100
# In an `AssertionStats`, by offset from the end of its vtable's pointer, which version 3 lacks.
MACRO, EXPRESSION, DISPOSITION, EXPANSION, KIND, MESSAGES = 0, 32, 48, 88, 136, 144
FAILED, THREW, DID_NOT_THROW, SUPPRESSED = 0x10, 0x111, 0x112, 0x08
# The size of a `MessageInfo`, and the offset of its text.
MESSAGE_SIZE, MESSAGE_TEXT = 72, 16
MOST_MESSAGES = 50


class CatchAssertion(NamedTuple):
    kind: int
    disposition: int
    macro: str
    expression: str
    expansion: str
    messages: list[str]

    def has_failed(self) -> bool:
        return bool(self.kind & FAILED and not self.disposition & SUPPRESSED)

    def text(self) -> str:
        """In the words of Catch2's console reporter."""
        lines = [f"{self.macro}( {self.expression} )"] if self.expression[:1] not in ("", "{") else []
        if self.expansion and self.expansion != self.expression:
            lines.append(f"with expansion: {self.expansion}")
        if self.kind in (THREW, DID_NOT_THROW):
            lines.append("due to unexpected exception" if self.kind == THREW else "because no exception was thrown")
        return "\n".join(lines + self.messages)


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


def typed(program: Program, name: str, address: int) -> Value:
    type_ = program.type_named(name)
    if not type_:
        raise Failure(f"{name} has no debug information")
    return Value(program, type_, address)


def text_in(value: Value) -> str:
    """Of a C string, a `std::string` or a `doctest::String`, whose last byte tells whether it is on the heap."""
    if value.member("buf"):
        inside = value.read()
        if inside[-1] < 128:
            return inside.partition(b"\0")[0].decode("utf-8", "replace")
        value = value.get("data", "ptr")
    if value.type.kind != "pointer":
        return text_at(value.program, value.address or 0)
    text = show.c_string(value.program, value.integer()) if value.integer() else b""
    return text[:MAX_TEXT].decode("utf-8", "replace")


@cache
def catch_version(program: Program) -> int:
    return 3 if program.addresses(CATCH_3_RUN) else 1 if program.addresses(CATCH_1_MARK) else 2


def catch_case(top: Frame) -> int:
    """At `runTest`, the case, which starts with its name. On x86-64 the room for the result comes first."""
    program = top.program
    given = int.from_bytes(top.register("rdx"), "little") if program.is_x86_64 else arguments(top)[1]
    return program.word(given) if catch_version(program) == 3 else given


def catch_1_assertion(program: Program, address: int) -> CatchAssertion:
    stats = typed(program, "Catch::AssertionStats", address)
    info, result = (stats.get("assertionResult", name) for name in ("m_info", "m_resultData"))
    vector = stats.get("infoMessages")
    item, (start, end) = vector.type.argument(0), (program.word(vector.address or 0, index) for index in (0, 1))
    messages = [text_in(stats.at(item, each).get("message")) for each in range(start, end, item.size)[:MOST_MESSAGES]]
    texts = map(text_in, (info.get("macroName"), info.get("capturedExpression"), result.get("reconstructedExpression")))
    macro, expression, expansion = texts
    kind, disposition = result.get("resultType").integer(), info.get("resultDisposition").integer()
    return CatchAssertion(kind, disposition, macro, expression, expansion, messages)


def catch_2_assertion(program: Program, stats: int) -> CatchAssertion:
    macro, expression, expansion = (text_at(program, stats + each) for each in (MACRO, EXPRESSION, EXPANSION))
    items = range(program.word(stats + MESSAGES), program.word(stats + MESSAGES, 1), MESSAGE_SIZE)
    messages = [text_at(program, each + MESSAGE_TEXT) for each in items[:MOST_MESSAGES]]
    kind, disposition = int_at(program, stats + KIND), int_at(program, stats + DISPOSITION)
    return CatchAssertion(kind, disposition, macro, expression, expansion, messages)


def catch_assertion(program: Program, stats: int) -> CatchAssertion:
    version = catch_version(program)
    if version == 1:
        return catch_1_assertion(program, stats)
    return catch_2_assertion(program, stats + program.pointer_size if version == 2 else stats)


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
        failures.trap_functions([CATCH_RUN, CATCH_3_RUN], self.on_start)
        failures.trap_functions(CATCH_REPORTERS, self.on_assertion)

    def on_start(self, top: Frame) -> bool:
        case = catch_case(top)
        self.failures.begin_case(text_at(self.program, case))
        if (version := catch_version(self.program)) == 1:
            properties = typed(self.program, "Catch::TestCaseInfo", case).get("properties").integer()
        else:
            properties = int_at(self.program, case + PROPERTIES[version])
        self.may_fail = bool(properties & MAY_FAIL)
        self.throws.watch(None if self.may_fail else re.compile(r"Catch::RunContext::run(Current)?Test"))
        return False

    def on_assertion(self, top: Frame) -> bool:
        """The reporter is what turns the compared values into text, so the stop comes once it has returned."""
        stats, caller = arguments(top)[1], top.caller()
        if not self.failures.case or self.failures.has_case_stopped or self.may_fail or not caller:
            return False
        if not catch_assertion(self.program, stats).has_failed():
            return False

        def on_reported(frame: Frame) -> bool:
            self.failures.release([frame.pc()])
            return self.failures.stop_case(frame, Report("Failure", catch_assertion(self.program, stats).text()))

        self.failures.trap([next(each.pc() for each in caller.stack() if each.cfa() != top.cfa())], on_reported)
        return False
