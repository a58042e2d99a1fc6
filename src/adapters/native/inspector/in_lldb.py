"""The commands through which lldb-dap and CodeLLDB start the program and reach the inspector."""

from __future__ import annotations

import os
import signal
import sys
import time
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

import lldb

from .lldb_frame import LOSES_STEPS
from .lldb_probes import Probes
from .lldb_program import BREAKPOINTS, PROGRAM, checked
from .observer import Observer
from .recorder import Recorder
from .requests import Requests
from .settings import SETTINGS, Json
from .values import Failure

RESUME_SECONDS = 2


def is_unjudged(thread: Any) -> bool:
    """Under CodeLLDB, a request that comes as a breakpoint is passed can turn that into a stop."""
    if SETTINGS["adapter"] != "codelldb" or thread.GetStopReason() != lldb.eStopReasonBreakpoint:
        return False
    number = thread.GetStopReasonDataAtIndex(0)
    is_ours = number in BREAKPOINTS or not PROGRAM.target.FindBreakpointByID(number).IsValid()
    return is_ours and PROGRAM.wanted_halt != PROGRAM.process.GetStopID()


class LldbRequests(Requests):
    def on_mcpObserve(self, arguments: Json) -> Json:
        probes = Probes(PROGRAM.target, PROGRAM.empty_breakpoint("on_probe"))
        PROGRAM.observer = Observer(PROGRAM, probes, arguments)
        PROGRAM.observer.start()
        self.is_observed = True
        return {}

    def on_mcpRecordCall(self, arguments: Json) -> Json:
        if not PROGRAM.observer:
            self.on_mcpObserve({"budgetMs": 0})
        if PROGRAM.observer:
            PROGRAM.observer.record_call(PROGRAM.top_frame(arguments["threadId"]), arguments)
        return {}

    @cached_property
    def evaluation_observer(self) -> Observer:
        """It is never started, so it knows of no tests. The evaluation halts for its probes."""
        return Observer(PROGRAM, Probes(PROGRAM.target, None), {"budgetMs": 0})

    def evaluation_recorder(self, calls: Json, seconds: float) -> Recorder:
        observer = self.evaluation_observer
        observer.catalog.add(list(observer.probes.new_symbols()))
        recorder = Recorder(observer, calls, seconds)
        recorder.add(observer.catalog.routines())
        return recorder

    def on_mcpFlush(self, _: Json) -> Json:
        if PROGRAM.observer:
            PROGRAM.observer.coverage.flush()
        return {}

    def on_stackTrace(self, arguments: Json) -> Json:
        if self.stepped and not self.frames:
            PROGRAM.note_landing(arguments["threadId"])
        is_unwanted = PROGRAM.wanted_halt != PROGRAM.unwanted_halt == PROGRAM.process.GetStopID()
        if LOSES_STEPS and not self.frames and not (is_unwanted and self.continued):
            top = PROGRAM.process.GetThreadByID(arguments["threadId"]).GetFrameAtIndex(0)
            PROGRAM.step_origin = arguments["threadId"], top.GetCFA()
        # Before version 21, LLDB's own stop at a sanitizer's report cannot be turned off.
        thread = PROGRAM.process.GetThreadByID(arguments["threadId"])
        is_unwanted |= thread.GetStopReason() == lldb.eStopReasonInstrumentation
        notes = {"unwanted": is_unwanted or (self.continued and is_unjudged(thread))}
        return {**super().on_stackTrace(arguments), **notes, "marksId": PROGRAM.marks.native.GetID()}

    def on_pause(self, _: Json) -> Json:
        """LLDB drops a pause that comes before it has noticed the last resume."""
        deadline = time.monotonic() + RESUME_SECONDS
        while self.resuming and PROGRAM.process.GetState() == lldb.eStateStopped and time.monotonic() < deadline:
            time.sleep(0.002)
        PROGRAM.process.Stop()
        return {}

    def on_threads(self, _: Json) -> Json:
        """lldb-dap lists none while the program runs. These are then the ones of the last stop."""
        process = PROGRAM.process
        threads = [process.GetThreadAtIndex(index) for index in range(process.GetNumThreads())]
        named = {each.GetThreadID(): each.GetName() for each in threads if each.GetThreadID()}
        named = named or {process.GetProcessID(): None}
        return {"threads": [{"id": number, "name": name or f"thread {number}"} for number, name in named.items()]}


REQUESTS = LldbRequests(PROGRAM)


def on_command(debugger: Any, command: str, _context: Any, result: Any, _session: object) -> None:
    if not PROGRAM.process:
        PROGRAM.adopt(debugger)
    # A muted location would pass for one that is not there.
    PROGRAM.unmute()
    result.AppendMessage(REQUESTS.answer(command))


@lru_cache(maxsize=16)
def compiled(line: str) -> CodeType:
    return compile(line, "<lldb>", "exec")


def run_one_line(names: dict[str, object], line: str) -> None:
    """Before each callback, LLDB sets its globals through a function of this name, which starts a console to do it."""
    exec(compiled(line), names)


def install(debugger: Any) -> None:
    vars(sys.modules["__main__"])["run_one_line"] = run_one_line
    commands = {"mcp": "on_command", "mcp-prepare": "on_prepare", "mcp-start": "on_start", "mcp-open": "on_open"}
    # A command would otherwise turn on the synchronous mode while it runs. A breakpoint's callback at that time saves
    # the mode and puts it back later, and the adapter's next resume then never returns.
    for name, function in commands.items():
        debugger.HandleCommand(f"command script add -s current -f {__name__}.{function} {name}")
    # g++ describes every two-item std::tuple without its arguments, so LLDB 22 takes them for one type and keeps only
    # the first. Its formatter for unique_ptr, which holds one, then crashes on the missing member. This replaces it.
    debugger.HandleCommand("type filter add --child _M_t --regex ^std::unique_ptr<.+>$")
    # These would stop at a sanitizer's report too, and run code in the program to read it.
    interpreter = debugger.GetCommandInterpreter()
    interpreter.HandleCommand("plugin disable instrumentation-runtime", lldb.SBCommandReturnObject())
    # On macOS a crash would otherwise stop as a Mach exception, again at every resume, and never become its signal.
    faults = "EXC_BAD_ACCESS|EXC_BAD_INSTRUCTION|EXC_ARITHMETIC"
    setting = f"settings set platform.plugin.darwin.ignored-exceptions {faults}"
    interpreter.HandleCommand(setting, lldb.SBCommandReturnObject())


def on_prepare(debugger: Any, _command: str, _context: Any, _result: Any, _session: object) -> None:
    """Keeps the news of modules from lldb-dap, which would read the vDSO from the running program to describe it.

    Such a read interrupts the program. If that hits the step over a breakpoint, LLDB continues without the breakpoint.
    When it is the loader's, no shared library is ever seen.
    """
    target = debugger.GetSelectedTarget()
    modules = target.eBroadcastBitModulesLoaded | target.eBroadcastBitModulesUnloaded
    symbols = target.eBroadcastBitSymbolsLoaded | target.eBroadcastBitSymbolsChanged
    debugger.GetListener().StopListeningForEvents(target.GetBroadcaster(), modules | symbols)


def attach(target: Any, pid: int) -> Any:
    error = lldb.SBError()
    process = target.Attach(lldb.SBAttachInfo(pid), error)
    checked(error)
    return process


def launch(target: Any, hosted: Json) -> Any:
    # The server knows a run's processes by this variable.
    marker = {name: value for name, value in os.environ.items() if name.startswith("MCP_DEBUGGER_RUN_")}
    variables = {**dict(hosted["env"]), **marker}
    info, error = lldb.SBLaunchInfo(hosted["args"]), lldb.SBError()
    info.SetEnvironmentEntries([f"{name}={value}" for name, value in variables.items()], False)
    info.SetWorkingDirectory(hosted["cwd"])
    # These replace the default, which turns off the randomising of addresses.
    info.SetLaunchFlags(lldb.eLaunchFlagDebug | lldb.eLaunchFlagStopAtEntry)
    for descriptor, path in enumerate(hosted["streams"]):
        info.AddOpenFileAction(descriptor, path, descriptor == 0, descriptor != 0)
    process = target.Launch(info, error)
    checked(error)
    return process


def on_start(debugger: Any, held_pid: str, _context: Any, result: Any, _session: object) -> None:
    was_async, target = debugger.GetAsync(), debugger.GetSelectedTarget()
    debugger.SetAsync(False)
    try:
        if "hosted" in SETTINGS:
            process = launch(target, SETTINGS["hosted"])
        else:
            process = attach(target, SETTINGS.get("pid") or int(held_pid))
        if held_pid:
            os.kill(int(held_pid), signal.SIGCONT)
        if process.GetState() != lldb.eStateStopped:
            raise Failure("The program could not be started")
    except Failure as failure:
        result.SetError(str(failure))
    finally:
        debugger.SetAsync(was_async)


def on_open(debugger: Any, command: str, context: Any, result: Any, session: object) -> None:
    """CodeLLDB leaves the whole start to commands, or none of it."""
    error = lldb.SBError()
    target = debugger.CreateTarget(SETTINGS["program"], None, None, False, error)
    if error.Success():
        debugger.SetSelectedTarget(target)
        if "core" in SETTINGS:
            target.LoadCore(SETTINGS["core"], error)
        else:
            on_start(debugger, command, context, result, session)
    if error.Fail():
        result.SetError(error.GetCString())
