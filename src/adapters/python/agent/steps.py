"""Steps. The engine finds the next line; a profile function sees the frame end, and what it returns."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType

from . import engine, threads
from .breakpoints import Breakpoints
from .engine import Engine
from .files import Files, real
from .source import IS_COROUTINE, IS_GENERATOR, exit_kind, is_clean_up, text_of
from .stops import Stop
from .threads import Thread


class Step:
    def __init__(self, kind: str, frame: FrameType | None) -> None:
        # A DAP command, or `entry` for the way to the program's first line.
        self.kind = kind
        # The call being stepped. Without one, the step ends at the next line of the user's code.
        self.frame = frame
        self.line = frame.f_lineno if frame else 0


class Steps:
    def __init__(self, tracer: Engine, files: Files, breakpoints: Breakpoints, hold: Callable[[Stop], None]) -> None:
        self._engine = tracer
        self._files = files
        self._breakpoints = breakpoints
        self._hold = hold
        self._steps: dict[Thread, Step] = {}

    def cancel(self) -> None:
        self._steps.clear()

    def begin(self, thread: Thread, kind: str, stop: Stop | None) -> None:
        """With a stop, this is called on the thread itself. Without one, the thread is blocked or has not started."""
        if stop is None:
            frame = None if kind == "entry" else self._users(thread.frame())
            kind = "next" if kind == "stepOut" else kind
        elif stop.unwound or (stop.result and stop.result[1] == "(return)"):
            frame = self._users(stop.frame.f_back)
            # What comes after a task is another task, not the end of the call that runs the event loop.
            if stop.frame.f_code.co_flags & IS_COROUTINE and frame is not stop.frame.f_back:
                frame = None
            kind = "next" if kind == "stepOut" else kind
        else:
            frame = stop.frame
        step = self._steps[thread] = Step(kind, frame)
        # A profiler of the program's own is left in place; the step then ends on a line, with no result to show.
        watched = stop is not None and frame is not None and sys.getprofile() is None
        if watched:
            sys.setprofile(self._watcher(thread, step))
        elif kind == "stepOut":
            step.kind, step.frame = "next", self._users(frame.f_back if frame else None)
        self._set_step(thread, step)

    def _set_step(self, thread: Thread, step: Step) -> None:
        if step.frame is None or step.kind == "stepIn":
            in_library = step.frame is not None and self._files.is_library(real(step.frame.f_code.co_filename))
            anywhere = in_library or (not self._files.just_my_code and step.kind != "entry")
            command = engine.STEP_INTO if anywhere else engine.STEP_INTO_USER_CODE
        else:
            command = engine.STEP_OVER if step.kind == "next" else engine.RUN
        self._engine.set_step(thread, command, step.frame or thread.frame())

    def reason(self, frame: FrameType, event: str) -> str | None:
        """Why the calling thread stops where the engine has caught it, or None if it should go on."""
        thread = threads.current()
        step = self._steps.get(thread)
        if step is None:
            called = self._engine.called_breakpoint(thread)
            self._engine.set_step(thread, engine.RUN, None)
            return "breakpoint" if called else None
        if event == "line" and not is_clean_up(frame) and not self._is_repeat(step, frame):
            return "entry" if step.kind == "entry" else "step"
        if event != "line" and not is_watching():
            step.frame = step.frame and self._users(frame)
        self._set_step(thread, step)
        return None

    def _is_repeat(self, step: Step, frame: FrameType) -> bool:
        return frame is step.frame and frame.f_lineno == step.line and self._breakpoints.is_repeat(frame)

    def _watcher(self, thread: Thread, step: Step) -> Callable[[FrameType, str, object], None]:
        def watch(frame: FrameType, event: str, value: object) -> None:
            if frame is not step.frame or event != "return":
                return
            if self._steps.get(thread) is step:
                self._on_exit(thread, step, frame, value)
            else:
                stop_watching()

        return watch

    def _on_exit(self, thread: Thread, step: Step, frame: FrameType, value: object) -> None:
        how = exit_kind(frame)
        caller = self._users(frame.f_back)
        is_generator = frame.f_code.co_flags & IS_GENERATOR
        if how == "yield" and not (is_generator and step.kind == "stepOut"):
            # Whatever runs until this call is resumed is not something that it has called.
            step.kind = "next" if step.kind == "stepIn" and not is_generator else step.kind
            self._set_step(thread, step)
        elif how == "raise" or (frame.f_code.co_name == "<module>" and caller is None):
            step.kind, step.frame, step.line = "next", caller, 0
            self._set_step(thread, step)
        elif frame.f_code.co_name == "<module>" and caller is not None:
            self._hold(Stop(caller, "step"))
        else:
            # This is the last chance to see what a last line did, or a result that goes to a library.
            line = text_of(frame.f_code.co_filename, frame.f_lineno).split()
            fell_off = step.kind != "stepOut" and value is None and line[:1] != ["return"]
            stop = Stop(caller if caller and caller is frame.f_back and not fell_off else frame, "step")
            stop.result = (stop.frame, "(return)" if stop.frame is frame else "(returned)", value)
            self._hold(stop)

    def _users(self, frame: FrameType | None) -> FrameType | None:
        while frame is not None and not self._files.is_users(real(frame.f_code.co_filename)):
            frame = frame.f_back
        return frame


def is_watching() -> bool:
    return getattr(sys.getprofile(), "__module__", None) == __name__


def stop_watching() -> None:
    if is_watching():
        sys.setprofile(None)
