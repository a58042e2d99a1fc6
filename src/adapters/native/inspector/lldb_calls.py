"""Runs an expression's calls under LLDB so that they halt at our marks, of which the adapter must hear nothing.

An ordinary evaluation runs no breakpoint's callback, and sends the adapter any stop that it is left at. So
`expression --debug` only sets the call up. Resumes in the synchronous mode, which keeps their events from the adapter,
then run it. LLDB keeps no result of such a call, so it ends in a trap, where the result is read and the call unwound.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import lldb

from .settings import CRASHES, SETTINGS
from .supervision import Supervision
from .values import Failure

if TYPE_CHECKING:
    from .lldb_program import Program

RESULT, TRAP = "mcp_result", "__builtin_debugtrap()"


def expression_failure(words: str | None) -> Failure:
    words = words or "The expression failed"
    causes = re.findall(r"^\W*error: (?:<user expression \d+>:\d+:\d+: )?(.*)", words, re.MULTILINE)
    return Failure("; ".join(causes) or words.strip())


@contextmanager
def alone(program: Program, thread: Any) -> Iterator[None]:
    """Turns off all breakpoints, and gives the thread back the reason for which it has stopped."""
    others = [*program.target.breakpoint_iter(), *program.target.watchpoint_iter()]
    others = [each for each in others if each.IsEnabled()]
    crash = crash_of(program, thread)
    was_async, stop = program.debugger.GetAsync(), program.process.GetStopID()
    for each in others:
        each.SetEnabled(False)
    program.debugger.SetAsync(False)
    try:
        yield
    finally:
        if crash and program.process.GetStopID() != stop:
            repeat_crash(program, thread, *crash)
        program.stop_at_crashes(SETTINGS["crashes"])
        program.debugger.SetAsync(was_async)
        for each in others:
            each.SetEnabled(True)


def crash_of(program: Program, thread: Any) -> tuple[int, bool] | None:
    """The signal that the thread is to get as it goes on, and whether its instruction has caused that."""
    number = thread.GetStopReasonDataAtIndex(0) if thread.GetStopReason() == lldb.eStopReasonSignal else 0
    if program.process.GetUnixSignals().GetSignalAsCString(number) not in CRASHES:
        return None
    return number, thread.GetSiginfo().GetChildMemberWithName("si_code").GetValueAsSigned() > 0


def repeat_crash(program: Program, thread: Any, number: int, is_fault: bool) -> None:
    """The signal stops the step before its instruction has run."""
    if program.process.GetState() == lldb.eStateStopped:
        program.stop_at_crashes(True)
        if not is_fault:
            os.kill(program.pid(), number)
        thread.StepInstruction(False)
        drop_steps(program, thread)


def command(program: Program, frame: Any, text: str) -> Any:
    result = lldb.SBCommandReturnObject()
    program.debugger.GetCommandInterpreter().HandleCommand(text, lldb.SBExecutionContext(frame), result)
    return result


def drop_steps(program: Program, thread: Any) -> None:
    """LLDB would find an interrupted step stale at the call's first halt, and drop the call along with it."""
    command(program, thread.GetFrameAtIndex(0), "thread plan discard 1")


def position(thread: Any) -> tuple[int, int]:
    top = thread.GetFrameAtIndex(0)
    return top.GetPC(), top.GetSP()


def set_up(program: Program, frame: Any, code: str) -> None:
    """LLDB reports a call that it has set up as a failure, so only the stack tells."""
    thread = frame.GetThread()
    paused = position(thread)
    result = command(program, frame, f"expression --debug --apply-fixits false -- {code}")
    if position(thread) == paused:
        raise expression_failure(result.GetError())


def run(program: Program, frame: Any, expression: str, is_void: bool, supervision: Supervision) -> int:
    """Gives the address of the result, which is on the stack and lasts until the next call."""
    thread = frame.GetThread()
    paused = position(thread)
    drop_steps(program, thread)
    set_up(program, frame, f"const auto &{RESULT} = ({expression}{', 0' if is_void else ''}); {TRAP}")
    # A location in the code of one expression would not bind in the next, though that may be at the same address.
    marks = program.new_marks()
    try:
        allow_throws(program, frame)
        program.stop_at_crashes(True)
        with supervision.alarm(program.process.SendAsyncInterrupt):
            while not supervision.interruption:
                marks.set(supervision.marks())
                program.process.Continue()
                if program.process.GetState() != lldb.eStateStopped:
                    program.announce("terminated", {"mcpDismiss": SETTINGS["follows"]})
                    raise Failure("The program has ended during the expression.")
                if position(thread) == paused:
                    raise Failure("LLDB has given up the call.")
                if address := judge_halt(program, thread, supervision):
                    return address
        raise Failure(supervision.interruption.reason)
    finally:
        program.target.BreakpointDelete(marks.native.GetID())
        is_in_call = program.process.GetState() == lldb.eStateStopped and position(thread) != paused
        if is_in_call and thread.UnwindInnermostExpression().Success():
            # Setting a call up makes the thread forget the signal that has halted it, which it would get as it goes on.
            set_up(program, thread.GetFrameAtIndex(0), TRAP)
            thread.UnwindInnermostExpression()


def judge_halt(program: Program, thread: Any, supervision: Supervision) -> int:
    """Gives the address of the result, once there is one."""
    top, signal = thread.GetFrameAtIndex(0), program.signal(thread.GetThreadID())
    if signal and signal[0] == "SIGTRAP" and (result := top.FindVariable(RESULT)).IsValid():
        return program.word(result.GetLoadAddress())
    if signal and signal[0] != "SIGSTOP":
        supervision.note_crash(signal[0], program.abort_message() if signal[0] == "SIGABRT" else signal[1])
    elif thread.GetStopReason() == lldb.eStopReasonBreakpoint and top.GetPC() in supervision.marks():
        supervision.on_mark(program.top_frame(thread.GetThreadID()))
    supervision.check_time()
    return 0


def allow_throws(program: Program, frame: Any) -> None:
    """LLDB would end the call at any `throw`, with a breakpoint that it turns on for each call."""
    result = command(program, frame, "breakpoint list --internal")
    for number in re.findall(r"^Kind: c\+\+ exception\n(-\d+):", result.GetOutput() or "", re.MULTILINE):
        program.target.FindBreakpointByID(int(number)).SetEnabled(False)
