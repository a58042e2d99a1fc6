"""Joins the agent's parts: answers the server's requests, and decides what each of the engine's events means."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any

from . import engine, leadership, quiet, stacks, threads, tracebacks, watch
from .blind_spots import BlindSpots
from .breakpoints import Breakpoint, Breakpoints
from .calls import Trace
from .children import Children
from .doctests import Doctests
from .engine import Engine
from .evaluation import Evaluations
from .failures import Failures
from .files import Files, is_debugger, real
from .imports import Imports
from .inspection import Inspection
from .observer import Observer
from .output import Output
from .patches import Patches
from .previews import describe
from .protocol import Json
from .related import Related
from .runners import Runners
from .source import is_clean_up
from .steps import Steps, stop_watching
from .stops import Stop, Stops
from .threads import LOCAL, Thread
from .timers import Timers
from .traced_evaluation import selector, with_hooks
from .variables import Variables
from .web import Web

# Exceptions that steer a program rather than report a fault.
CONTROL_FLOW = (SystemExit, KeyboardInterrupt, GeneratorExit, StopIteration, StopAsyncIteration)
# The test runners' exceptions for a skip.
SKIPS = ("Skipped", "SkipTest")


class Agent:
    def __init__(self, settings: Json, tracer: Engine) -> None:
        self.pid = os.getpid()
        self._engine = tracer
        self._patches = Patches()
        self._imports = Imports()
        self.output = Output(settings.get("pipe"))
        timers = Timers()
        self._files = Files(settings)
        self._breakpoints = Breakpoints(self._engine, self._files, self._do_passes_count)
        self._stops = Stops(self._engine, self._breakpoints, self.output, timers)
        self._steps = Steps(self._engine, self._files, self._breakpoints, self._hold)
        self._variables = Variables(self.on_blind)
        self._evaluations = Evaluations(self._engine.spawn)
        self._inspection = Inspection(self._stops, self._files, self._variables, self._evaluations)
        # The breakpoints that are about to stop each thread.
        self._hits: dict[Thread, list[Breakpoint]] = {}
        self._filters: list[str] = []
        # The last exception that was given up on. Several hooks may hear of one.
        self._uncaught: BaseException | None = None
        self._web: Web | None = None
        self._has_stepped = False
        self._watch: watch.Watch | None = None
        self._trace: Trace | None = None
        self._blind_spots = BlindSpots(self._engine, self._files, self._breakpoints, self._patches)
        source, is_child = self._breakpoints.source, not settings["isFirst"]
        self._observer = Observer(self._engine, self._files, source, self.output, is_child=is_child)
        self._answers: dict[str, Callable[[Json], Json]] = {
            "setBreakpoints": self._breakpoints.set_lines,
            "setFunctionBreakpoints": self._breakpoints.set_functions,
            "setExceptionBreakpoints": self._set_filters,
            "dataBreakpointInfo": lambda asked: {"dataId": f"{asked['frameId']} {asked['name']}", "description": ""},
            "threads": self._inspection.threads,
            "stackTrace": self._inspection.stack,
            "scopes": self._inspection.scopes,
            "mcpDump": lambda _: stacks.dump(self._stops, self._files),
            "mcpObserve": self._observe,
            "mcpRecordCall": self._record_call,
            "mcpFlush": self._flush,
        }
        # These run the program's own code, which may never return, so the reader must not do them.
        self._jobs: dict[str, Callable[[Json], Json]] = {
            "variables": self._variables.children,
            "evaluate": self._evaluate,
            "exceptionInfo": self._inspection.exception,
            "setDataBreakpoints": self._set_watch,
        }
        self._engine.connect(self)
        Failures(self, self._engine, self._patches).watch(self._imports)
        self._runners = Runners(self, self._engine, self._observer, timers, self._patches)
        self._runners.watch(self._imports)
        Doctests(self._runners, self._files).watch(self._imports)
        self._patches.set(sys, "_current_frames", threads.frames_of_program)
        if boot := settings["boot"]:
            Children(boot, self._engine.event, self._imports, self._patches)
        if settings["isFirst"]:
            self._imports.when("os", lambda module: leadership.allow_asking(module, self._patches))
        if settings["isFirst"] and settings["stopOnEntry"]:
            self._steps.begin(threads.main(), "entry", None)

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

    def _evaluate(self, arguments: Json) -> Json:
        evaluate = functools.partial(self._inspection.evaluate, arguments)
        if arguments.get("mcpCalls"):
            return self._observer.record_evaluation(arguments, evaluate)
        if not (asked := arguments.get("mcpFollow")):
            return evaluate()
        is_wanted = selector(arguments["expression"], asked, self._files)
        trace = Trace(self, self._engine.event)
        trace.begin_when(is_wanted)

        def follow() -> Json:
            trace.step(asked["levels"], asked["budget"])
            return evaluate()

        try:
            return with_hooks(follow, lambda *_: None)
        finally:
            trace.cancel()

    def _observe(self, arguments: Json) -> Json:
        self._observer.observe(arguments, self._patches)
        self._runners.leave_reports_out(self._imports)
        return {}

    def _record_call(self, arguments: Json) -> Json:
        stop = self._stops.held(self._inspection.find_thread(arguments))
        if stop is None:
            raise LookupError("the thread is not stopped on a line")
        self._observer.record_call(arguments, stop.frame)
        return {}

    def _flush(self, _: Json) -> Json:
        self._observer.flush()
        return {}

    def _control(self, request: Json, arguments: Json) -> None:
        command = request["command"]
        numbered = {self._stops.number(thread): thread for thread in threads.of_program()}
        thread = numbered.get(arguments.get("threadId", 0), threads.main())
        self._answer(request, lambda _: {"allThreadsContinued": True} if command == "continue" else {})
        self._steps.cancel()
        if command == "pause":
            self._stops.run_on(None, lambda: self._stops.pause(thread))
            return
        self._variables.forget()
        if arguments.get("mcpTrace"):
            self._engine.keep_tracing(wanted=True)
            self._stops.resume((thread, functools.partial(self._step_traced, arguments)))
            return
        self._end_trace()
        if self._watch and (stop := self._stops.held(thread)):
            self._watch.start_from(thread, stop.frame)
        step = (thread, functools.partial(self._steps.begin, thread, command))
        self._stops.resume(None if command == "continue" else step)

    def _step_traced(self, arguments: Json, stop: Stop | None) -> None:
        try:
            if stop is None:
                raise ValueError("its thread is not stopped on a line")
            if self._trace is None or not self._trace.is_active():
                self._trace = Trace(self, self._engine.event)
                self._trace.begin_at(stop.frame)
        except ValueError as error:
            self._engine.event("mcpTrace", {"kind": "lost", "reason": f"The call cannot be followed: {error}."})
            return
        self._trace.step(arguments["mcpLevels"], arguments.get("mcpContent"))

    def _end_trace(self) -> None:
        if self._trace:
            self._trace.cancel()
        self._engine.keep_tracing(wanted=False)

    def _may_stop(self) -> bool:
        """Whether a breakpoint or an exception may stop the calling thread."""
        return not LOCAL.is_busy and not (self._trace and self._trace.is_active())

    def _do_passes_count(self) -> bool:
        return self._observer.is_in_scope and self._may_stop()

    def _set_filters(self, arguments: Json) -> Json:
        if "raised" in (*self._filters, *arguments["filters"]):
            self._engine.report_raises(wanted="raised" in arguments["filters"])
        self._filters = arguments["filters"]
        if "requests" in self._filters and self._web is None:
            self._web = Web(self._stop_unwound, self._patches)
            self._web.watch(self._imports)
        return {}

    def _set_watch(self, arguments: Json) -> Json:
        self._watch, self._stops.running_command = None, engine.RUN
        for wanted in arguments["breakpoints"][:1]:
            frame, _, expression = wanted["dataId"].partition(" ")
            self._watch = watch.Watch(expression, *self._variables.recall(int(frame)))
            self._stops.running_command = engine.STEP_INTO_USER_CODE if self._files.just_my_code else engine.STEP_INTO
        return {"breakpoints": [{"id": watch.ID, "verified": True}] if self._watch else []}

    def on_close(self) -> None:
        self._engine.disconnect()
        self._undo()
        self.output.close()
        self._evaluations.interrupt()
        self._variables.forget()
        self._stops.close()

    def abandon(self) -> None:
        """Take no lock: in a forked child, its holder may be gone."""
        self._engine.abandon()
        self._undo()

    def _undo(self) -> None:
        self._filters = []
        self._steps.cancel()
        self._end_trace()
        self._observer.abandon()
        self._imports.undo()
        self._patches.undo()

    def on_code(self, filename: str) -> bool | None:
        path = real(filename)
        if is_debugger(path):
            return False
        if not path.startswith("<"):
            self._breakpoints.on_file(path)
        return None if self._files.is_library(path) else True

    def on_thread(self, thread: Thread) -> None:
        self._stops.on_thread_start(thread)

    def is_library(self, filename: str) -> bool:
        return self._files.is_library(real(filename))

    def is_users(self, frame: FrameType) -> bool:
        return self._files.is_users(real(frame.f_code.co_filename))

    def is_users_file(self, path: str) -> bool:
        return self._files.is_users(path)

    def is_repeat(self, frame: FrameType) -> bool:
        return self._breakpoints.is_repeat(frame)

    def describe(self, frame: FrameType, line: int) -> Json:
        return stacks.describe((frame, line), self._files)

    def on_traced_line(self, frame: FrameType, line: int) -> None:
        stop = Stop(frame, "step")
        stop.line = line
        self._hold(stop)

    def flush_output(self) -> None:
        self.output.flush()

    def on_breakpoint(self, path: str, line: int, frame: FrameType) -> bool:
        if not self._do_passes_count() or is_clean_up(frame):
            return False
        if hits := self._breakpoints.hits(path, line, frame):
            self._hits[threads.current()] = hits
            return True
        return False

    def on_suspend(self, frame: FrameType, event: str, argument: Any) -> None:
        if LOCAL.is_busy:
            return
        hits = self._hits.pop(threads.current(), None)
        stop = Stop(frame)
        is_watched = event != "exception" and not (event == "line" and is_clean_up(frame))
        if self._watch and is_watched and (written := self._watch.check(frame)):
            stop = written
        elif hits:
            stop.hits = hits
            stop.reason = "function breakpoint" if all(point.function for point in hits) else "breakpoint"
        elif event == "exception":
            if not self._may_stop() or not self.is_users(frame) or not self._is_new(argument[1], argument[2]):
                return
            stop.reason, stop.error = "exception", argument[1].with_traceback(argument[2])
        elif self._watch and not self._stops.halted:
            return
        elif not self._stops.halted:
            stop.reason = self._steps.reason(frame, event)
            if stop.reason is None:
                return
        self._hold(stop)

    def _is_new(self, error: BaseException, way: TracebackType | None) -> bool:
        """An exception stops the program in the first of the user's frames, not in each.

        One that goes on after the `finally` being stepped through stops it again.
        """
        has_passed = any(self.is_users(frame) for frame, _ in tracebacks.places(way)[1:])
        is_new = is_fault(error) and (self._has_stepped or not has_passed)
        self._has_stepped &= not is_new
        return is_new

    def on_thread_error(self, error: BaseException | None) -> None:
        self.on_uncaught(error)
        # It would keep the thread's variables alive.
        self._uncaught = None

    def on_uncaught(self, error: BaseException | None) -> None:
        if error is not None and not isinstance(error, (SystemExit, KeyboardInterrupt)):
            self._stop_unwound(error)

    def _stop_unwound(self, error: BaseException) -> None:
        self.check_tracer(error)
        if error.__traceback__ is None or not self._filters or not self._may_stop():
            return
        if error is not self._uncaught and type(error).__name__ not in SKIPS:
            self._uncaught = error
            stop = Stop(sys._getframe(), "exception")
            stop.error, stop.unwound = error, True
            stop.details["mcpTest"] = self._observer.test
            self._hold(stop)

    def on_exit(self) -> None:
        self.check_tracer(None)
        self._observer.flush()
        self._blind_spots.on_exit()
        self.output.close()

    def check_tracer(self, error: BaseException | None) -> None:
        if not LOCAL.is_busy and self._engine.restore_tracer():
            self._observer.on_lost_tracer(error)
            self.on_blind(engine.LOST)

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
            self._breakpoints.replan()
        places = tracebacks.places(error.__traceback__)
        if any(self._files.is_users(self._files.written_at(at.f_code.co_filename, line)[0]) for at, line in places):
            self._stop_unwound(error)

    def notice(self, text: str) -> None:
        self._engine.event("output", {"category": "important", "output": text})

    def _hold(self, stop: Stop) -> None:
        LOCAL.is_busy = True
        stop_watching()
        self._has_stepped |= stop.reason == "step"
        if stop.reason and not self._stops.halted:
            self._steps.cancel()
        try:
            if stop.error is not None:
                stop.details.update(Related(self._files).of(stop.error))
            self._stops.hold(stop)
        finally:
            LOCAL.is_busy = False


def is_fault(error: BaseException) -> bool:
    kind = type(error)
    return not issubclass(kind, CONTROL_FLOW) and kind.__name__ not in ("CancelledError", *SKIPS)


# This process's agent, once it has one.
INSTALLED: list[Agent] = []


def before_fork() -> None:
    quiet.before_fork()
    for agent in INSTALLED:
        agent.output.lock.acquire()


def after_fork_in_parent() -> None:
    for agent in INSTALLED:
        agent.output.lock.release()


def leave_parents_agent() -> None:
    if INSTALLED and INSTALLED[0].pid != os.getpid():
        INSTALLED.pop().abandon()


def install(settings: Json, tracer: Engine) -> None:
    threads.find_main()
    INSTALLED[:] = [Agent(settings, tracer)]


if sys.platform != "win32":
    os.register_at_fork(before=before_fork, after_in_parent=after_fork_in_parent, after_in_child=leave_parents_agent)
