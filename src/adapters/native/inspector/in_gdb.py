"""The request through which gdb starts the program and reaches the inspector, and the stops that it announces."""

from __future__ import annotations

import importlib
import os
import re
import signal
import sys
from contextlib import suppress
from typing import Any

import gdb
from gdb.dap.server import request, send_event

from .gdb_calls import run, stop_at_crashes
from .gdb_program import PROGRAM, Watchpoint
from .requests import Requests
from .settings import SETTINGS, Json
from .values import Failure


class GdbRequests(Requests):
    """gdb's own `launch` would take the program's stdin and garble its output, so the start is made here."""

    def on_start(self, arguments: Json) -> Json:
        held_pid = arguments["processId"]
        try:
            if "core" in SETTINGS:
                run("core-file " + re.sub(r"""([\s\\'"])""", r"\\\1", SETTINGS["core"]))
            else:
                run(f"attach {held_pid or SETTINGS['pid']}")
            if held_pid:
                os.kill(held_pid, signal.SIGCONT)
            if SETTINGS["follows"]:
                run("catch exec")
        except gdb.error as error:
            raise Failure(str(error)) from None
        inferior = gdb.selected_inferior()
        if not inferior.pid:
            raise Failure("The program could not be started")
        PROGRAM.is_x86_64 = inferior.architecture().name() == "i386:x86-64"
        PROGRAM.pointer_size = gdb.lookup_type("char").pointer().sizeof
        if "core" not in SETTINGS:
            send_event("process", {"name": gdb.current_progspace().filename, "systemProcessId": inferior.pid})
        return {}

    def on_pause(self, _: Json) -> Json:
        """gdb's own pause takes SIGINT away from the program."""
        os.kill(gdb.selected_inferior().pid, signal.SIGSTOP)
        return {}

    def on_configurationDone(self, _: Json) -> Json:
        PROGRAM.is_started = True
        if SETTINGS["paused"]:
            PROGRAM.send_event("stopped", {"reason": "entry", "threadId": gdb.selected_thread().global_num})
        else:
            run("continue &")
        return {}


def on_stop(event: Any) -> None:
    """gdb's own event names breakpoints that chose not to stop, and in version 14 only guesses at the reason."""
    hits, PROGRAM.hits = PROGRAM.hits, []
    if PROGRAM.is_calling or not PROGRAM.is_started:
        return
    reason = "signal" if isinstance(event, gdb.SignalEvent) else "breakpoint" if hits else "step"
    if any(isinstance(each, Watchpoint) for each in getattr(event, "breakpoints", ())):
        reason = "data breakpoint"
    stop = {"reason": reason, "threadId": gdb.selected_thread().global_num, "hitBreakpointIds": hits}
    if any(each.type == gdb.BP_CATCHPOINT for each in getattr(event, "breakpoints", ())):
        stop["reason"] = "exec"
    if reason == "step" and any(each in PROGRAM.marks.natives.values() for each in getattr(event, "breakpoints", ())):
        PROGRAM.send_event("mcpStepped", {"threadId": stop["threadId"]})
    PROGRAM.send_event("stopped", stop)


def answer(*, message: str, **_: object) -> Json:
    return {"result": REQUESTS.answer(message)}


def install() -> None:
    for setting in (
        "confirm off",
        "style enabled off",
        "breakpoint pending on",
        "print asm-demangle on",
        "unwindonsignal on",
        "backtrace past-main on",
    ):
        run("set " + setting)
    run("handle all SIGINT nostop noprint pass")
    run("handle SIGSTOP stop print nopass")
    stop_at_crashes(SETTINGS["crashes"])
    if SETTINGS["avoid"]:
        run("skip -rfunction " + SETTINGS["avoid"].replace(" ", "."))
    gdb.events.stop.connect(on_stop)
    gdb.events.new_objfile.connect(load_printers)
    # After an exec, gdb would fail to plant these, and leave the program halted without a word.
    gdb.events.free_objfile.connect(PROGRAM.forget_return)
    gdb.events.free_objfile.connect(PROGRAM.forget_marks)
    request("mcp", expect_stopped=False)(answer)


def load_printers(event: Any) -> None:
    """A gdb from elsewhere than the system's packages does not find the printers that come with GCC."""
    library = event.new_objfile
    if "/libstdc++" in (library.filename or "") and not library.pretty_printers:
        sys.path.append("/usr/share/gcc/python")
        with suppress(ImportError):
            importlib.import_module("libstdcxx.v6").register_libstdcxx_printers(library)


REQUESTS = GdbRequests(PROGRAM)
