"""Runs an expression's calls under gdb so that they halt at our marks, and end when they must."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import gdb

from . import model
from .settings import CRASHES, SETTINGS
from .supervision import Supervision
from .values import Failure

if TYPE_CHECKING:
    from .gdb_program import Marks, Program


def run(command: str) -> None:
    gdb.execute(command, to_string=True)


def stop_at_crashes(stops: bool) -> None:
    run(f"handle {' '.join(CRASHES)} {'stop print' if stops else 'nostop noprint'} pass")


def interrupt(pid: int) -> None:
    """gdb takes a call's frames away when a signal stops it. This one never reaches the program."""
    os.kill(pid, signal.SIGSTOP)


def supervised(program: Program, marks: Marks, expression: str, supervision: Supervision) -> Any:
    pid = program.pid()

    def hit(top: model.Frame) -> bool:
        if not supervision.interruption:
            supervision.on_mark(top)
            marks.set(supervision.marks(), hit)
            if supervision.interruption:
                interrupt(pid)
        return False

    stop_at_crashes(True)
    try:
        marks.set(supervision.marks(), hit)
        with ExitStack() as cleanup:
            # Only gdb's main thread may get its signals.
            with gdb.blocked_signals():
                cleanup.enter_context(supervision.alarm(lambda: interrupt(pid)))
            return gdb.parse_and_eval(expression)
    except gdb.error as error:
        # gdb 14 does not name the signal, so there its own words have to do.
        found = re.search(r"received signal (SIG\w+), (.*)", str(error))
        if found and found[1] != "SIGSTOP":
            supervision.note_crash(found[1], found[2])
        supervision.check_time()
        if not program.pid():
            raise Failure("The program has ended during the expression.") from None
        raise
    finally:
        marks.delete()
        stop_at_crashes(SETTINGS["crashes"])


@contextmanager
def alone() -> Iterator[None]:
    """Breakpoints would not stop a call, but each pass would halt it."""
    others = [each for each in gdb.breakpoints() if each.enabled and each.visible]
    for each in others:
        each.enabled = False
    run("set scheduler-locking on")
    try:
        yield
    finally:
        # This fails once the program has ended.
        with suppress(gdb.error):
            run("set scheduler-locking replay")
        for each in others:
            each.enabled = True
