"""Joins the agent's parts: answers the server's requests, and decides what each of pydevd's events means."""

from __future__ import annotations

import functools
import os
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import engine, stacks, watch
from .blind_spots import BlindSpots
from .breakpoints import Breakpoint, Breakpoints
from .calls import Trace
from .engine import Engine
from .evaluation import Evaluations
from .failures import Failures
from .files import Files, is_debugger, real
from .inspection import Inspection
from .previews import describe
from .protocol import Json
from .steps import Steps, stop_watching
from .stops import Stop, Stops
from .variables import Variables

# Exceptions that steer a program rather than report a fault.
CONTROL_FLOW = (SystemExit, KeyboardInterrupt, GeneratorExit, StopIteration, StopAsyncIteration)


class ThreadState(threading.local):
    # The thread is doing the agent's work, during which the program's code must not stop again.
    busy = False
    hits: list[Breakpoint] | None = None


class Agent:
    def __init__(self, settings: Json) -> None:
        self.pid = os.getpid()
        self._engine = Engine()
        self._files = Files(settings)
        self._breakpoints = Breakpoints(self._engine, self._files)
        self._stops = Stops(self._engine, self._breakpoints)
        self._steps = Steps(self._engine, self._files, self._breakpoints, self._hold)
        self._variables = Variables()
        self._evaluations = Evaluations(self._engine.spawn)
        self._inspection = Inspection(self._stops, self._files, self._variables, self._evaluations)
        self._failures = Failures(self)
        self._thread = ThreadState()
        self._filters: list[str] = []
        self._watch: watch.Watch | None = None
        self._trace: Trace | None = None
        self._blind_spots = BlindSpots(self._engine.event, self._files, self._breakpoints)
        self._answers: dict[str, Callable[[Json], Json]] = {
            "setBreakpoints": self._breakpoints.set_lines,
            "setFunctionBreakpoints": self._breakpoints.set_functions,
            "setExceptionBreakpoints": self._set_filters,
            "dataBreakpointInfo": lambda asked: {"dataId": f"{asked['frameId']} {asked['name']}", "description": ""},
            "threads": self._inspection.threads,
            "stackTrace": self._inspection.stack,
            "scopes": self._inspection.scopes,
            "mcpDump": lambda _: stacks.dump(self._stops, self._files),
        }
        # These run the program's own code, which may never return, so the reader must not do them.
        self._jobs: dict[str, Callable[[Json], Json]] = {
            "variables": self._variables.children,
            "evaluate": self._inspection.evaluate,
            "exceptionInfo": self._inspection.exception,
            "setDataBreakpoints": self._set_watch,
        }
        self._engine.connect(self)
        self._failures.watch()
        if settings["stopOnEntry"]:
            self._steps.begin(threading.main_thread(), "entry", None)

    def on_request(self, request: Json) -> bool:
        command, arguments = request["command"], request.get("arguments") or {}
        if command in self._answers:
            self._answer(request, self._answers[command])
        elif command in self._jobs:
            self._answer_on_thread(request, arguments)
        elif command in ("continue", "next", "stepIn", "stepOut", "pause"):
            self._control(request, arguments)
        else:
            if command == "disconnect":
                self.on_close()
            return False
        return True

    def _answer(self, request: Json, work: Callable[[Json], Json]) -> None:
        try:
            outcome = {"success": True, "body": work(request.get("arguments") or {})}
        except BaseException as error:  # Even an evaluated `exit()` is only a failed request.
            outcome = {"success": False, "message": describe(error)}
        self._engine.send({"type": "response", "request_seq": request["seq"], "command": request["command"], **outcome})

    def _answer_on_thread(self, request: Json, arguments: Json) -> None:
        try:
            number = arguments.get("frameId") or arguments.get("variablesReference")
            thread = self._variables.recall(number)[0] if number else self._inspection.find_thread(arguments)
        except LookupError:
            thread = None
        self._stops.run_on(thread, lambda: self._answer(request, self._jobs[request["command"]]))

    def _control(self, request: Json, arguments: Json) -> None:
        command = request["command"]
        threads = {self._stops.number(thread): thread for thread in engine.program_threads()}
        thread = threads.get(arguments.get("threadId", 0), threading.main_thread())
        self._answer(request, lambda _: {"allThreadsContinued": True} if command == "continue" else {})
        self._steps.cancel()
        if command == "pause":
            self._engine.spawn(lambda: self._stops.pause(thread))
            return
        self._variables.forget()
        if arguments.get("mcpTrace"):
            self._stops.resume((thread, functools.partial(self._step_traced, command, arguments.get("mcpContent"))))
            return
        self._end_trace()
        if self._watch and (stop := self._stops.held(thread)):
            self._watch.start_from(thread, stop.frame)
        step = (thread, functools.partial(self._steps.begin, thread, command))
        self._stops.resume(None if command == "continue" else step)

    def _step_traced(self, command: str, budget: int | None, stop: Stop | None) -> None:
        try:
            if stop is None:
                raise ValueError("its thread is not stopped on a line")
            if self._trace is None or not self._trace.is_active():
                self._trace = Trace(stop.frame, self, self._engine.event)
        except ValueError as error:
            self._engine.event("mcpTrace", {"kind": "lost", "reason": f"The call cannot be followed: {error}."})
            return
        self._trace.step(into=command == "stepIn", budget=budget)

    def _end_trace(self) -> None:
        if self._trace:
            self._trace.cancel()

    def _may_stop(self) -> bool:
        """Whether a breakpoint or an exception may stop the calling thread."""
        return not self._thread.busy and not (self._trace and self._trace.is_active())

    def _set_filters(self, arguments: Json) -> Json:
        if "raised" in (*self._filters, *arguments["filters"]):
            self._engine.report_raises(wanted="raised" in arguments["filters"])
        self._filters = arguments["filters"]
        return {}

    def _set_watch(self, arguments: Json) -> Json:
        self._watch, self._stops.running_command = None, engine.RUN
        for wanted in arguments["breakpoints"][:1]:
            frame, _, expression = wanted["dataId"].partition(" ")
            self._watch = watch.Watch(expression, *self._variables.recall(int(frame)))
            self._stops.running_command = engine.STEP_INTO_USER_CODE if self._files.just_my_code else engine.STEP_INTO
        return {"breakpoints": [{"id": watch.ID, "verified": True}] if self._watch else []}

    def on_close(self) -> None:
        self._filters = []
        self._steps.cancel()
        self._end_trace()
        self._failures.undo()
        self._blind_spots.undo()
        self._evaluations.interrupt()
        self._engine.disconnect()
        self._variables.forget()
        self._stops.close()

    def abandon(self) -> None:
        """Take no lock: in a forked child, its holder may be gone."""
        self._filters = []
        self._steps.cancel()
        self._end_trace()
        self._failures.undo()
        self._blind_spots.undo()
        self._engine.abandon()

    def on_code(self, filename: str) -> bool | None:
        path = real(filename)
        if is_debugger(path):
            return False
        if not path.startswith("<"):
            self._failures.look_for_runners()
            self._breakpoints.on_file(path)
        return None if self._files.is_library(path) else True

    def on_thread(self, thread: threading.Thread) -> None:
        self._stops.on_thread_start(thread)

    def is_library(self, filename: str) -> bool:
        return self._files.is_library(real(filename))

    def is_users(self, frame: FrameType) -> bool:
        return self._files.is_users(real(frame.f_code.co_filename))

    def is_repeat(self, frame: FrameType) -> bool:
        return self._breakpoints.is_repeat(frame)

    def on_traced_line(self, frame: FrameType, line: int) -> None:
        stop = Stop(frame, "step")
        stop.line = line
        self._hold(stop)

    def on_breakpoint(self, path: str, frame: FrameType) -> bool:
        if not self._may_stop():
            return False
        self._thread.hits = self._breakpoints.hits(path, frame)
        return bool(self._thread.hits)

    def on_suspend(self, frame: FrameType, event: str, argument: Any) -> None:
        if self._thread.busy:
            return
        hits, self._thread.hits = self._thread.hits, None
        stop = Stop(frame)
        if self._watch and event != "exception" and (written := self._watch.check(frame)):
            stop = written
        elif hits:
            stop.hits = hits
            stop.reason = "function breakpoint" if all(point.function for point in hits) else "breakpoint"
        elif event == "exception":
            if not self._may_stop() or not self.is_users(frame) or not is_unreported(argument[1], "raised"):
                return
            stop.reason, stop.error = "exception", argument[1].with_traceback(argument[2])
        elif self._watch and not self._stops.halted:
            return
        elif not self._stops.halted:
            stop.reason = self._steps.reason(frame, event)
            if stop.reason is None:
                return
        self._hold(stop)

    def on_uncaught(self, error: BaseException | None) -> None:
        self._check_tracer()
        if error is None or error.__traceback__ is None or not self._filters or not self._may_stop():
            return
        if is_unreported(error, "uncaught"):
            stop = Stop(sys._getframe(), "exception")
            stop.error, stop.unwound = error, True
            self._hold(stop)

    def on_exit(self) -> None:
        self._check_tracer()
        self._blind_spots.on_exit()

    def _check_tracer(self) -> None:
        if not self._thread.busy and self._engine.has_lost_tracer():
            self.on_blind(engine.LOST)
            self._engine.restore_tracer()

    def on_blind(self, reason: str) -> None:
        self._blind_spots.report(reason)
        if self._trace:
            self._trace.lose("The call may have gone on unseen.")

    def on_breakpoint_call(self, frame: FrameType) -> None:
        if self._may_stop():
            self._hold(Stop(frame, "breakpoint"))

    def on_failed_test(self, error: BaseException, test_file: str | None) -> None:
        if test_file is not None and self._files.is_library(real(test_file)):
            self._files.adopt(real(test_file))
            self._engine.clear_caches()
        frames = traceback.walk_tb(error.__traceback__)
        if any(self.is_users(frame) for frame, _ in frames):
            self.on_uncaught(error)

    def notice(self, text: str) -> None:
        self._engine.event("output", {"category": "important", "output": text})

    def _hold(self, stop: Stop) -> None:
        self._thread.busy = True
        stop_watching()
        if stop.reason == "step":
            # An exception that goes on after the `finally` being stepped through is reported again.
            REPORTED.pop("raised", None)
        if stop.reason and not self._stops.halted:
            self._steps.cancel()
        try:
            self._stops.hold(stop)
        finally:
            self._thread.busy = False


def is_unreported(error: BaseException, stage: str) -> bool:
    """An exception stops the program once where it is raised and once where it is given up on, not in every frame."""
    if isinstance(error, CONTROL_FLOW) or type(error).__name__ in ("CancelledError", "Skipped", "SkipTest"):
        return False
    if REPORTED.get(stage) is error:
        return False
    REPORTED[stage] = error
    return True


# The last exception that stopped the program, for `raised` and for `uncaught`.
REPORTED: dict[str, BaseException] = {}
# This process's agent, once it has one.
INSTALLED: list[Agent] = []


def leave_parents_agent() -> None:
    if INSTALLED and INSTALLED[0].pid != os.getpid():
        INSTALLED.pop().abandon()


def install(settings: Json) -> None:
    leave_parents_agent()
    INSTALLED[:] = [Agent(settings)]


os.register_at_fork(after_in_child=leave_parents_agent)
