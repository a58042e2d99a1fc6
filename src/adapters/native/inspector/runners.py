"""Tells when the tests of Rust's libtest, googletest and Unity start and end, on x86-64.

The runners come optimized and without types, so the probes are on functions that are not inlined, and read registers.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from . import exceptions, frameworks, show, unity
from .exceptions import TEST_CALLER, test_name
from .frameworks import text_at
from .model import Frame
from .places import function_name, is_users, real_path
from .settings import MAX_TEXT, Json

if TYPE_CHECKING:
    from .lldb_probes import Handler, Symbol
    from .observer import Observer

# A failed `assert_eq!` or `unwrap` goes on from here to run the user's `Debug`, which is no cause of it.
WORDING_FAILURE = ("core::panicking::assert_failed_inner", "core::result::unwrap_failed")


class Runners:
    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.program = observer.program
        self.probes = observer.probes
        # By thread, where the runner is writing the result of a test.
        self.results: dict[int, int] = {}

    def hook(self, symbols: list[Symbol]) -> None:
        for symbol in symbols:
            name = function_name(symbol.name) if symbol.name.startswith("test::") else ""
            if name.startswith(TEST_CALLER):
                self.probes.add(symbol.address, self, self.on_test)
                self.hook_names(exceptions.PANIC_NAMES, self.on_panic)
            elif symbol.name.startswith(WORDING_FAILURE):
                self.probes.add(symbol.address, self, self.observer.note_failing)
            elif name == "test::test_result::calc_result":
                self.probes.add(symbol.address, self, self.on_verdict)
            elif name.startswith("test::assert_test_result"):
                function = self.program.function_at(symbol.address)
                if function and function.first_parameter and function.first_parameter.size:
                    self.probes.add(function.body, self, self.on_returned)
        self.hook_names([frameworks.GTEST_START], lambda top: self.observer.begin(top, frameworks.gtest_name(top)))
        self.hook_names([frameworks.GTEST_RESULT], self.on_gtest_result)
        self.hook_names([frameworks.GTEST_END], self.observer.end)
        if self.program.addresses(unity.END):
            self.hook_names([unity.START], self.on_unity)
            self.hook_names([unity.END], self.on_unity_end)

    def hook_names(self, names: list[str], handler: Handler) -> None:
        for name in names:
            for address in self.program.addresses(name):
                self.probes.add(address, self, handler)

    def on_test(self, top: Frame) -> None:
        """At `__rust_begin_short_backtrace(f)`, on the test's own thread. The room for the result comes first."""
        name = test_name(self.program.function_at(exceptions.arguments(top)[1]))
        if name:
            self.observer.begin(top, name)
        else:
            self.observer.warn("A test is left out, since it has no name without `debug = true` in its Cargo profile.")

    def on_panic(self, top: Frame) -> None:
        """The last panic on a test's own thread is the one that ends it. `resume_unwind` brings no message."""
        test = self.observer.running.get(top.thread_id())
        if test:
            places = (frame.place() for frame in top.stack())
            place = next((each for each in places if is_users(each.file)), None)
            message = exceptions.panic_message(top) or test.failure.get("exception", {}).get("message", "")
            test.failure = failure("panic", message, *((place.file, place.line) if place else ("", 0)))

    def on_returned(self, top: Frame) -> None:
        """At `assert_test_result(result)`, which a closure on the test's first line calls."""
        test, caller = self.observer.running.get(top.thread_id()), top.caller()
        results = [each.value for block in top.variables("result") for each in block]
        if test and caller and results:
            text = show.preview(results[0], 600, MAX_TEXT)
            message = re.sub(r"^Err\((.*)\)$", r"Error: \1", text)
            test.failure = failure("Err", message, caller.place().file, caller.place().line)

    def on_verdict(self, top: Frame) -> None:
        """At `calc_result`, which weighs `should_panic` and gives the result that the runner prints."""
        self.results[top.thread_id()] = exceptions.arguments(top)[0]
        self.probes.add(self.program.word(top.stack_pointer()), self, self.on_judged)

    def on_judged(self, top: Frame) -> None:
        """A `TestResult` starts with a tag: `TrOk`, `TrFailed` or `TrFailedMsg(capacity, address, length)`."""
        address, test = self.results.pop(top.thread_id(), 0), self.observer.running.get(top.thread_id())
        if not address or not test:
            return
        tag = self.program.read(address, 1)[0]
        test.state = "failed" if tag else "passed"
        if tag == 2:
            message = text_at(self.program, address + 16)
            stated = re.fullmatch(r"test did not panic as expected at (.*):(\d+):\d+", message)
            file, line = stated.groups() if stated else (test.failure.get("file", ""), test.failure.get("line", 0))
            test.failure = failure("should_panic", message, file, int(line))
        self.observer.end(top)

    def on_gtest_result(self, top: Frame) -> None:
        result, test = frameworks.gtest_result(top), self.observer.test_of(top)
        if not test or result.kind == frameworks.GTEST_SUCCESS or test.state == "failed":
            return
        test.state = "skipped" if result.kind == frameworks.GTEST_SKIP else "failed"
        self.observer.note_failing(top)
        test.failure = failure("Failure", result.message, result.file, result.line)

    def on_unity(self, top: Frame) -> None:
        """A case may call it again, to start afresh."""
        if top.thread_id() not in self.observer.running and (name := unity.case_name(self.program)):
            self.observer.begin(top, name)

    def on_unity_end(self, top: Frame) -> None:
        if test := self.observer.running.get(top.thread_id()):
            test.state = unity.case_state(self.program)
            self.observer.end(top)


def failure(kind: str, message: str, file: str, line: int) -> Json:
    place = {"file": real_path(file), "line": line} if is_users(file) else {}
    return {"exception": {"type": kind, "message": message}, **place}
