"""Tells an observer when the cases of Catch and doctest start, fail and end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import show
from .exceptions import arguments
from .frameworks import (
    CATCH_3_RUN,
    CATCH_REPORTERS,
    CATCH_RUN,
    CATCH_SKIP_MARK,
    catch_assertion,
    catch_case,
    catch_version,
    text_at,
    text_in,
    typed,
)
from .model import Frame
from .places import is_users, real_path
from .settings import MAX_TEXT
from .values import Value

if TYPE_CHECKING:
    from .lldb_probes import Handler
    from .observer import Observer

DOCTEST = "_ZN7doctest12_GLOBAL__N_1"
DOCTEST_REPORTERS = ("15ConsoleReporter", "11XmlReporter", "13JUnitReporter")
# Unlike a reporter's `log_assert`, it is not called for the assertions that pass.
DOCTEST_ASSERTION = DOCTEST + "29fulltext_log_assert_to_streamERSoRKNS_10AssertDataE"
# The bit of a `WARN` or a `MESSAGE` in an assertion's kind, and those of an expected failure in a case's flags.
DOCTEST_WARNS, DOCTEST_EXPECTED = 1, 64 | 256 | 512


class CatchCases:
    """The stop at a case's failure has the message."""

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
        # Each assertion that passes halts there too.
        if self.observer.is_recorded(top):
            for address in (address for name in CATCH_REPORTERS for address in self.program.addresses(name)):
                self.observer.probes.add(address, self.on_assertion, self.on_assertion)

    def on_assertion(self, top: Frame) -> None:
        if catch_assertion(self.program, arguments(top)[1]).has_failed():
            self.observer.note_failing(top)

    def on_end(self, top: Frame) -> None:
        """The counts of cases follow three counts of assertions, and one more word in Catch2 2 and from 3.3."""
        self.observer.probes.clear(self.on_assertion)
        test = self.observer.running.get(top.thread_id())
        if not test:
            return
        first = 4 if catch_version(self.program) == 2 or self.program.variable_address(CATCH_SKIP_MARK) else 3
        has_passed, has_failed = (self.program.word(self.totals, index) for index in (first, first + 1))
        test.state = "failed" if has_failed else "passed" if has_passed else "skipped"
        self.observer.end(top)


class DoctestCases:
    """doctest is compiled with the tests, so its objects are read by their types."""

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
            self.observer.note_failing(top)
            test.failure = {"exception": {"type": kind, "message": message}}
            if is_users(file):
                test.failure.update(file=real_path(file), line=place.get("m_line").integer())
