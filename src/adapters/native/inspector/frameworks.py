"""Reads the cases and failures of googletest, Catch and doctest, and stops at each case's first failure.

googletest and Catch2 may come optimized and without types, so their objects are read by the layouts that they have with
libstdc++. Catch 1 and doctest are compiled with the tests, so theirs are read by their types. doctest stops by itself.
"""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from . import show
from .exceptions import arguments
from .failures import Failures, Report
from .model import Frame, Program
from .places import is_users, real_path
from .settings import MAX_TEXT
from .throws import Throws
from .values import Failure, Value, wrap

if TYPE_CHECKING:
    from .lldb_probes import Handler
    from .observer import Observer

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
CATCH_REPORTERS = ("Console", "Compact", "Xml", "Junit", "TAP", "TeamCity", "Automake")
# By version, where a `TestCaseInfo` has its properties. Then those of `[!shouldfail]` and `[!mayfail]`.
PROPERTIES, MAY_FAIL = {2: 160, 3: 120}, 0b1100
# In an `AssertionStats`, by offset from the end of its vtable's pointer, which version 3 lacks.
MACRO, EXPRESSION, DISPOSITION, EXPANSION, KIND, MESSAGES = 0, 32, 48, 88, 136, 144
FAILED, THREW, DID_NOT_THROW, SUPPRESSED = 0x10, 0x111, 0x112, 0x08
# The size of a `MessageInfo`, and the offset of its text.
MESSAGE_SIZE, MESSAGE_TEXT = 72, 16
MOST_MESSAGES = 50

DOCTEST = "_ZN7doctest12_GLOBAL__N_1"
DOCTEST_REPORTERS = ("15ConsoleReporter", "11XmlReporter", "13JUnitReporter")
# Unlike a reporter's `log_assert`, it is not called for the assertions that pass.
DOCTEST_ASSERTION = DOCTEST + "29fulltext_log_assert_to_streamERSoRKNS_10AssertDataE"
# The bit of a `WARN` or a `MESSAGE` in an assertion's kind, and those of an expected failure in a case's flags.
DOCTEST_WARNS, DOCTEST_EXPECTED = 1, 64 | 256 | 512


class CatchAssertion(NamedTuple):
    kind: int
    disposition: int
    macro: str
    expression: str
    expansion: str
    messages: list[str]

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
        failures.trap_functions([CATCH_RUN, CATCH_3_RUN], self.on_start)
        failures.trap_functions(reporters, self.on_assertion)

    @cached_property
    def version(self) -> int:
        return catch_version(self.program)

    def assertion(self, stats: int) -> CatchAssertion:
        if self.version == 1:
            return catch_1_assertion(self.program, stats)
        return catch_2_assertion(self.program, stats + self.program.pointer_size if self.version == 2 else stats)

    def on_start(self, top: Frame) -> bool:
        case = catch_case(top)
        self.failures.begin_case(text_at(self.program, case))
        if self.version == 1:
            properties = typed(self.program, "Catch::TestCaseInfo", case).get("properties").integer()
        else:
            properties = int_at(self.program, case + PROPERTIES[self.version])
        self.may_fail = bool(properties & MAY_FAIL)
        self.throws.watch(None if self.may_fail else re.compile(r"Catch::RunContext::run(Current)?Test"))
        return False

    def on_assertion(self, top: Frame) -> bool:
        """The reporter is what turns the compared values into text, so the stop comes once it has returned."""
        stats, caller = arguments(top)[1], top.caller()
        if not self.failures.case or self.failures.has_case_stopped or self.may_fail or not caller:
            return False
        assertion = self.assertion(stats)
        if not assertion.kind & FAILED or assertion.disposition & SUPPRESSED:
            return False

        def on_reported(frame: Frame) -> bool:
            self.failures.release([frame.pc()])
            return self.failures.stop_case(frame, Report("Failure", self.assertion(stats).text()))

        self.failures.trap([next(each.pc() for each in caller.stack() if each.cfa() != top.cfa())], on_reported)
        return False


class CatchCases:
    """Tells an observer when each starts and ends. The stop at its failure has the message."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.program = observer.program
        # Where the running case's `Totals` will be.
        self.totals = 0

    def hook(self) -> None:
        self.observer.runners.hook_names([CATCH_RUN, CATCH_3_RUN], self.on_start)

    def on_start(self, top: Frame) -> None:
        self.observer.begin(top, text_at(self.program, catch_case(top)))
        self.totals = arguments(top)[0]
        self.observer.probes.add(self.program.word(top.stack_pointer()), self, self.on_end)

    def on_end(self, top: Frame) -> None:
        """The counts of cases follow three counts of assertions, and one more word in Catch2 2 and from 3.3."""
        test = self.observer.running.get(top.thread_id())
        if not test:
            return
        first = 4 if catch_version(self.program) == 2 or self.program.variable_address(CATCH_SKIP_MARK) else 3
        has_passed, has_failed = (self.program.word(self.totals, index) for index in (first, first + 1))
        test.state = "failed" if has_failed else "passed" if has_passed else "skipped"
        self.observer.end(top)


class DoctestCases:
    """Tells an observer when each starts and ends, and of its first failure."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.program = observer.program
        self.case: Value | None = None

    def hook(self) -> None:
        if not self.program.addresses(DOCTEST + DOCTEST_REPORTERS[0] + "11log_messageERKNS_11MessageDataE"):
            return
        handlers: dict[str, Handler] = {
            "15test_case_startERKNS_12TestCaseDataE": self.on_start,
            "13test_case_endERKNS_20CurrentTestCaseStatsE": self.on_end,
            "11log_messageERKNS_11MessageDataE": self.on_message,
            "19test_case_exceptionERKNS_17TestCaseExceptionE": self.on_exception,
        }
        for method, handler in handlers.items():
            self.observer.runners.hook_names([DOCTEST + each + method for each in DOCTEST_REPORTERS], handler)
        self.observer.runners.hook_names([DOCTEST_ASSERTION], self.on_assertion)

    def given(self, top: Frame, name: str) -> Value:
        return typed(self.program, f"doctest::{name}", arguments(top)[1])

    def on_start(self, top: Frame) -> None:
        """Each reporter that is in use hears of it."""
        if top.thread_id() not in self.observer.running:
            self.case = self.given(top, "TestCaseData")
            self.observer.begin(top, text_in(self.case.get("m_name")))

    def on_end(self, top: Frame) -> None:
        if test := self.observer.running.get(top.thread_id()):
            flags = self.given(top, "CurrentTestCaseStats").get("failure_flags").integer()
            test.state = "skipped" if flags & DOCTEST_EXPECTED else "failed" if flags else "passed"
            self.observer.end(top)

    def on_assertion(self, top: Frame) -> None:
        data = self.given(top, "AssertData")
        if not data.get("m_failed").integer() or not self.is_failure(data.get("m_at")):
            return
        macro = show.preview(data.get("m_at"), MAX_TEXT).rpartition("DT_")[2]
        lines = [f"{macro}( {text_in(data.get('m_expr'))} )"]
        if data.get("m_threw").integer():
            lines.append(f"threw: {text_in(data.get('m_exception'))}")
        elif "THROWS" in macro:
            lines.append("did not throw")
        else:
            lines.append(f"values: {text_in(data.get('m_decomp'))}")
        self.note(top, "Failure", "\n".join(lines), data)

    def on_message(self, top: Frame) -> None:
        data = self.given(top, "MessageData")
        if self.is_failure(data.get("m_severity")):
            self.note(top, "Failure", text_in(data.get("m_string")), data)

    def on_exception(self, top: Frame) -> None:
        """The stop at a crash says more than doctest does."""
        data = self.given(top, "TestCaseException")
        if self.case and not data.get("is_crash").integer():
            self.note(top, "exception", text_in(data.get("error_string")), self.case)

    def is_failure(self, kind: Value) -> bool:
        """doctest is about to break into the debugger, which must not take a mere warning for the case's failure."""
        is_warning = bool(kind.integer() & DOCTEST_WARNS)
        no_breaks = self.case.member("m_no_breaks") if self.case else None
        if no_breaks and no_breaks.address:
            self.program.write(no_breaks.address, bytes([is_warning]))
        return not is_warning

    def note(self, top: Frame, kind: str, message: str, place: Value) -> None:
        test, file = self.observer.test_of(top), text_in(place.get("m_file"))
        if test and not test.failure:
            test.failure = {"exception": {"type": kind, "message": message}}
            if is_users(file):
                test.failure.update(file=real_path(file), line=place.get("m_line").integer())
