"""Stops at the end of a sanitizer's report, while the faulty code is still on the stack.

The runtimes hand each piece of text that they print to a hook, wherever their stderr leads.
"""

from __future__ import annotations

import re

from . import exceptions, show
from .failures import Failures, Report
from .model import Frame
from .places import is_users

MARKS = (b"__asan_init", b"__tsan_init", b"__msan_init", b"__ubsan_handle_")
LONGEST_REPORT = 1 << 18
COLOUR = re.compile(r"\x1b\[[\d;]*m")
HEADING = re.compile(r"(?:ERROR|WARNING): (\w+Sanitizer): ")
UNDEFINED = re.compile(r"runtime error: (.*)\n")
ENDING = re.compile(r"^(SUMMARY: |==\d+==ABORTING)", re.MULTILINE)
FRAME = re.compile(r"\s+#\d+ (?:0x[0-9a-f]+ in )?(.*?)(?: \(\S+\+0x[0-9a-f]+\))?(?: \(BuildId: \w+\))?$")
PLACE = re.compile(r" (\S+?):\d+(:\d+)?$")
# The signal itself has stopped the program before.
SIGNALS = ("SEGV", "BUS", "FPE", "ILL", "ABRT", "stack-overflow")


class Sanitizers:
    def __init__(self, failures: Failures) -> None:
        self.failures = failures
        # By thread, the report that it is printing.
        self.printed: dict[int, str] = {}
        failures.trap_functions(["__sanitizer_on_print"], self.on_print)

    def on_print(self, top: Frame) -> bool:
        piece = show.c_string(top.program, exceptions.arguments(top)[0]).decode("utf-8", "replace")
        piece, earlier = COLOUR.sub("", piece), self.printed.pop(top.thread_id(), "")
        if not earlier and (undefined := UNDEFINED.search(piece)):
            return self.failures.stop(top, Report("UndefinedBehaviorSanitizer", undefined[1]))
        heading = HEADING.search(earlier or piece)
        if not heading:
            return False
        if not ENDING.search(piece):
            self.printed[top.thread_id()] = (earlier + piece)[:LONGEST_REPORT]
            return False
        text = earlier[heading.end() :]
        return not text.startswith(SIGNALS) and self.failures.stop(top, Report(heading[1], condensed(text)))


def condensed(report: str) -> str:
    """Of each stack, only the user's innermost frame is kept."""
    lines, has_frame = [], False
    for line in report.partition("Shadow bytes around")[0].splitlines():
        frame = FRAME.match(line)
        if not frame:
            has_frame = False
            line = re.sub(r" at pc 0x\w+ bp .*| \(pid=\d+\)", "", line).strip()
            lines += [line] if line and not line.startswith(("HINT", "(longjmp")) else []
        elif not has_frame and (place := PLACE.search(frame[1])) and is_users(place[1]):
            has_frame = True
            lines.append(f"  {frame[1]}")
    return "\n".join(lines)
