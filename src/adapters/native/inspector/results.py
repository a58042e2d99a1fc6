"""Stops a test that fails by what it returns: a Rust test's `Err`, or the exit code of one of ctest's. For x86-64."""

from __future__ import annotations

import re
from typing import Callable

from . import exceptions, flow, liveness, returns, rust, rust_opaque, show
from .failures import Failures, Report, user_frame
from .model import Frame, Function, Variable
from .places import function_name, is_users, local_path, symbols_holding
from .settings import MAX_TEXT, Json
from .source import line_of
from .values import Failure, Value, wrap

ROOM = 600
# The way out of a function may be in a loop's head. It is given up after so many passes.
MOST_PASSES = 50
MOST_CAUSES = 8
# It stops the program, or lets it go on, for the result of a call.
Judge = Callable[[Frame, Value, Report], bool]


class Ending:
    """Shows a call's result to a judge just before its frame is gone, with the last line and that line's locals."""

    def __init__(self, failures: Failures, function: Function, judge: Judge) -> None:
        self.failures = failures
        self.function = function
        self.judge = judge
        self.last = Report("", "")
        self.passes = 0
        program = failures.program
        lines = {start: places[0].line for start, places in program.places(function).items()}
        file = local_path(function.file)
        closing = {start for start, line in lines.items() if not re.search(r"\w", line_of(file, line).split("//")[0])}
        self.exits = flow.last_pieces(program, function, closing)
        failures.trap(self.exits, self.on_exit)
        failures.trap(flow.frame_ends(program, function), self.on_end)

    def on_exit(self, top: Frame) -> bool:
        self.passes += 1
        if self.passes > MOST_PASSES:
            self.last = Report("", "")
            self.failures.release(self.exits)
            return False
        frame = next(each for each in top.stack() if not each.is_inlined())
        kept = [self.at_end(each) for each in liveness.in_scope(frame)]
        self.last = Report("", "", line=frame.place().line, locals=kept)
        return False

    def at_end(self, variable: Variable) -> Variable:
        """A reference may lead into what is dropped."""
        value = variable.value
        is_kept = liveness.outlasts_its_block(value.type, self.function.file) and not liveness.borrows(value.type)
        if is_kept or value.absence:
            return variable
        try:
            was = show.preview(value, ROOM, MAX_TEXT)
        except Failure as failure:
            was = show.failure_text(failure)
        return liveness.without_value(variable, f"<dropped; was {was}>")

    def on_end(self, top: Frame) -> bool:
        result = returns.returned(self.function.result, top) if self.function.result else None
        return bool(result and self.judge(top, result, self.last))


class RustTests:
    def __init__(self, failures: Failures) -> None:
        self.failures = failures
        self.program = program = failures.program
        # The threads whose test has had its stop.
        self.stopped: set[int] = set()
        checks = (program.function_at(each) for each in self.addresses("assert_test_result"))
        bodies = [each.body for each in checks if each and each.first_parameter and each.first_parameter.size]
        if bodies:
            failures.trap(bodies, self.on_check)
            failures.trap(self.addresses(exceptions.TEST_CALLER.removeprefix("test::")), self.on_test)

    def addresses(self, name: str) -> list[int]:
        """Of libtest's functions."""
        symbols = (each for each in symbols_holding(name.encode()) if re.match(r"_(ZN|R\w*?)4test\d", each))
        return [address for symbol in symbols for address in self.program.addresses(symbol)]

    def on_test(self, top: Frame) -> bool:
        """The function that libtest is given calls a closure, whose first call is that of the test."""
        function = self.program.function_at(exceptions.arguments(top)[1])
        self.stopped.discard(top.thread_id())
        self.failures.tests[top.thread_id()] = exceptions.test_name(function)
        for _ in range(2):
            calls = flow.calls(self.program, function) if function else []
            function = self.program.function_at(calls[0][1]) if calls else None
        if function and function.result and is_result(function.result.name) and is_users(function.file):
            self.watch(function)
        return False

    def watch(self, test: Function) -> None:
        """A `?` converts the error before any local is dropped."""
        Ending(self.failures, test, self.judge)
        for site, target in flow.calls(self.program, test):
            if "from_residual" in function_name(self.program.symbol(target)):
                self.failures.trap([site.address + site.size], lambda top: self.on_question(top, test))

    def on_question(self, top: Frame, test: Function) -> bool:
        result = returns.returned(test.result, top) if test.result else None
        return bool(result and self.judge(top, result, Report("", "", line=self.program.line_at(top.pc() - 1))))

    def on_check(self, top: Frame) -> bool:
        """For a result that could not be read from the registers. The caller is a closure on the test's first line."""
        results = [each.value for block in top.variables("result") for each in block]
        return bool(results) and self.judge(top, results[0], Report("", ""))

    def judge(self, top: Frame, result: Value, place: Report) -> bool:
        """One test may call another as a plain function."""
        error = error_in(result)
        caller = next((each.caller() for each in top.stack() if not each.is_inlined()), None)
        name = self.failures.tests.get(top.thread_id(), "").rpartition("::")[2].removeprefix("r#")
        is_test = caller and re.search(rf"\b{name}::\{{(\{{closure|closure#)", function_name(caller.place().function))
        if not error or not is_test or top.thread_id() in self.stopped:
            return False
        self.stopped.add(top.thread_id())
        words = chain(error)
        return self.failures.stop(top, place._replace(type="Err", message=words["message"], cause=words["cause"]))


def is_result(type_name: str) -> bool:
    return type_name.startswith("core::result::Result<")


def error_in(result: Value) -> Value | None:
    variant = result.type.variant(result) if is_result(result.type.name) else None
    return variant.member("__0") if variant and rust.bare_name(variant.type) == "Err" else None


def chain(error: Value, depth: int = 0) -> Json:
    """anyhow's `context` wraps the error before it."""
    while inner := rust_opaque.shown_as(show.resolve(error)):
        error = inner
    cause = None
    if error.type.name.startswith("anyhow::error::ContextError<") and depth < MOST_CAUSES:
        error, cause = error.get("context"), chain(error.get("error"), depth + 1)
    return {"type": show.type_name(error.type), "message": show.preview(error, ROOM, MAX_TEXT), "cause": cause}


class ExitCode:
    """For a process whose exit code is all that ctest judges it by."""

    def __init__(self, failures: Failures, skip_code: int) -> None:
        self.failures = failures
        self.passing = (0, skip_code)
        failures.trap_functions(["main"], self.on_main)

    def on_main(self, top: Frame) -> bool:
        function = top.function()
        if function and is_users(function.file):
            Ending(self.failures, function, lambda end, result, place: self.judge(end, result.integer(), place))
        self.failures.trap(top.program.addresses("exit"), self.on_exit)
        return False

    def on_exit(self, top: Frame) -> bool:
        return bool(user_frame(top)) and self.judge(top, exceptions.arguments(top)[0], Report("", ""))

    def judge(self, top: Frame, code: int, place: Report) -> bool:
        code = wrap(code, 8, False)
        if code in self.passing or self.failures.has_stopped:
            return False
        return self.failures.stop(top, place._replace(type="exit", message=f"the test exits with code {code}"))
