"""Sets the traps that the names in the program's file call for. Any other would only slow the start."""

from __future__ import annotations

from . import frameworks, results, sanitizers, unity
from .failures import Failures
from .places import program_bytes
from .settings import SETTINGS
from .throws import NESTED_MARK, Throws

CPP_MARKS = (frameworks.GTEST_MARK, frameworks.CATCH_MARK, unity.MARK, NESTED_MARK)


def arm(failures: Failures, throws: Throws) -> None:
    program = failures.program
    with program_bytes() as content:

        def holds(mark: bytes) -> bool:
            return content.find(mark) >= 0

        is_sanitized = any(map(holds, sanitizers.MARKS))
        found = set() if SETTINGS["rust"] else set(filter(holds, CPP_MARKS))
    if is_sanitized or found or SETTINGS["skip_code"] is not None:
        # The debugger's breakpoint must exist before a handler adds to it.
        failures.plant()
    if is_sanitized:
        sanitizers.Sanitizers(failures)
    if frameworks.GTEST_MARK in found:
        frameworks.Googletest(failures, throws)
    if frameworks.CATCH_MARK in found:
        frameworks.Catch2(failures, throws)
    if unity.MARK in found:
        unity.Unity(failures)
    if NESTED_MARK in found:
        failures.trap_functions(["main"], throws.on_main)
    if program.is_x86_64 and SETTINGS["rust"]:
        results.RustTests(failures)
    elif program.is_x86_64 and SETTINGS["skip_code"] is not None:
        results.ExitCode(failures, SETTINGS["skip_code"])
