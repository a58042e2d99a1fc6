"""Our engine on Python 3.10 and 3.11. A trace function slows every call, so there is one only while it is needed."""

from __future__ import annotations

import _thread
import ctypes
import functools
import itertools
import sys
import weakref
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any

from . import c_api, engine, snapshots, threads
from .connection import process_name
from .engine import Listener
from .files import is_debugger, loaded
from .gates import Gate
from .hooks import SET_TRACER, TraceFunction
from .objects import are_simple
from .own_engine import OwnEngine, frames_of, refill
from .patches import Patches
from .room import require_room, with_room
from .source import exit_kind
from .threads import Thread
from .tripwires import Tripwires

# The line of a frame that is about to run a whole file: 0 in Python 3.11, and 1 in 3.10.
MODULE_STARTS = (0, 1)

# Each goes with its code, since ids are used again.
Ids = dict[int, "weakref.ref[CodeType]"]


class Tracing(OwnEngine):
    def __init__(self, socket: str, report_blind: Callable[[str], None]) -> None:
        super().__init__(socket, report_blind)
        # Every thread's trace function.
        self._tracer: TraceFunction | None = None
        self._idle_tracer: TraceFunction | None = None
        self._is_kept = False
        # While there are breakpoints, and no code that has one has started.
        self._tripwires: Tripwires | None = None
        self._patches = Patches()
        # The ids of the code whose calls need no events, and of that with a breakpoint.
        self._quiet: Ids = {}
        self._planted_code: Ids = {}
        # The files in which no code needs events, by the name that their code gives.
        self._quiet_files: set[str] = set()
        self._starts_by_file: dict[str, set[int]] = {}
        # Reading a frame's line is quicker than reading its code. A call that begins on another line has no breakpoint.
        self._planted_starts = set(MODULE_STARTS)
        self._planted_lines: set[int] = set()
        # Code without a breakpoint may need events too.
        self._is_wide = False
        self._call_tracer, self._frame_tracer = self._make_tracers()

    def _make_tracers(self) -> tuple[TraceFunction, TraceFunction]:
        """They run for every call, and every line of a function with a breakpoint. A method would be slower."""
        starts, lines, quiet, quiet_files = self._planted_starts, self._planted_lines, self._quiet, self._quiet_files

        def on_call(frame: FrameType, _: str, __: object) -> None:
            try:
                if frame.f_code.co_filename in quiet_files if self._is_wide else frame.f_lineno not in starts:
                    return
                if id(frame.f_code) not in quiet:
                    self._on_call(frame)
            except RecursionError:
                with_room(self._on_call, frame)

        def on_event(frame: FrameType, event: str, argument: object) -> None:
            try:
                if frame.f_lineno not in lines and not self._is_wide:
                    return
                if event != "line" or self._steps or not self._is_dismissed(frame):
                    self._on_event(frame, event, argument)
            except RecursionError:
                with_room(self._on_event, frame, event, argument)

        return on_call, on_event

    def connect(self, listener: Listener) -> None:
        super().connect(listener)
        start = _thread.start_new_thread

        def start_new_thread(function: Any, args: Any, *kwargs: Any) -> int:
            if not self._tracer or not callable(function) or not isinstance(args, tuple):
                return start(function, args, *kwargs)
            return start(self._run_thread, (function, *args), *kwargs)

        def settrace(tracer: Any) -> None:
            if self._tripwires:
                self._wake()
            # doctest puts back the function that it found, and ours may have come since.
            if self._tracer and "DocTestRunner" in sys._getframe(1).f_globals:
                return
            if self._tracer and tracer is not sys.gettrace() and tracer is not self._tracer:
                listener.on_blind(engine.REPLACED)
            SET_TRACER(tracer)

        self._patches.set(sys, "settrace", settrace)
        self._patches.set(_thread, "start_new_thread", start_new_thread)
        if getattr(sys.modules.get("threading"), "_start_new_thread", None) in (start, *STARTERS):
            self._patches.set(sys.modules["threading"], "_start_new_thread", start_new_thread)
        STARTERS[:] = [start_new_thread]

    def start(self, *, wait: bool) -> None:
        super().start(wait=wait)
        # A fork has code from before, and a compiled script starts without an audit event.
        is_new = wait and not STARTED and not process_name().endswith(".pyc")
        STARTED.append(True)
        with self._lock:
            planted = {path for path, lines in self._planted.items() if lines}
            is_for_breakpoints = self._tracer and not (self._wants_raises or self._steps or self._idle_tracer)
            if is_new and is_for_breakpoints and planted.isdisjoint(loaded()):
                self._tracer = None
                set_tracer_of_every_thread(None, ())
                self._tripwires = Tripwires(self._is_planted, self._lock, self._wake)

    def _is_planted(self, code: CodeType) -> bool:
        return self._files[code.co_filename].is_planted_in(code)

    def _wake(self) -> None:
        with self._lock:
            if self._is_on:
                self._rearm(threads.of_program())

    def _run_thread(self, function: Callable[..., object], /, *arguments: object, **options: object) -> None:
        SET_TRACER(self._tracer)
        try:
            function(*arguments, **options)
        finally:
            if self.restore_tracer():
                self._listener.on_blind(engine.LOST)

    def _turn_off(self) -> None:
        super()._turn_off()
        self._patches.undo()
        self._switch()

    def _switch(self) -> None:
        is_needed = self._has_breakpoints or self._wants_raises or self._is_kept or bool(self._steps)
        wanted = None if not self._is_on else self._call_tracer if is_needed else self._idle_tracer
        tripwires, self._tripwires = self._tripwires, None
        if wanted is self._tracer and not tripwires:
            return
        self._tracer = wanted
        if wanted and "coverage.collector" in sys.modules:
            self._listener.notice(engine.COVERAGE_OFF)
        set_tracer_of_every_thread(wanted, tripwires.removal() if tripwires else ())

    def set_idle_tracer(self, tracer: TraceFunction | None) -> None:
        with self._lock:
            self._idle_tracer = tracer
            self._switch()

    def plant(self, path: str, lines: Iterable[int], starts: set[int]) -> None:
        super().plant(path, lines, starts)
        self._starts_by_file[path] = starts
        refill(self._planted_starts, set(MODULE_STARTS).union(*self._starts_by_file.values()))
        refill(self._planted_lines, set().union(*self._planted.values()))

    def _apply_breakpoints(self) -> None:
        self._rearm(threads.of_program())

    def _apply_step(self, thread: Thread) -> None:
        self._rearm([thread])

    def keep_tracing(self, *, wanted: bool) -> None:
        with self._lock:
            if self._is_on and wanted != self._is_kept:
                self._is_kept = wanted
                self._rearm(threads.of_program())

    def _rearm(self, chosen: list[Thread]) -> None:
        self._quiet.clear()
        self._planted_code.clear()
        self._quiet_files.clear()
        self._is_wide = self._wants_raises or bool(self._steps)
        self._switch()
        if self._tracer is self._call_tracer:
            for frame in frames_of(chosen):
                self._arm(frame)

    def _on_call(self, frame: FrameType) -> None:
        if threads.LOCAL.is_busy:
            if threads.is_ours(frame):
                SET_TRACER(None)
            return
        code = frame.f_code
        if id(code) in self._planted_code and frame.f_trace is None:
            frame.f_trace, frame.f_trace_lines = self._frame_tracer, True
            return
        with self._lock:
            if not self._arm(frame):
                remember(self._quiet, code)
                file = self._files[code.co_filename]
                # A thread of ours must come here, to be rid of the trace function.
                if not (file.lines or self._steps or is_debugger(file.path)):
                    self._quiet_files.add(code.co_filename)
            elif self._is_planted(code):
                remember(self._planted_code, code)

    def _arm(self, frame: FrameType) -> bool:
        """Give the frame the events that it needs. False if no frame of its code needs any."""
        code = frame.f_code
        file = self._files[code.co_filename]
        needs_lines = file.is_planted_in(code) or any(
            command in file.steps or (stepped and stepped.f_code is code) for command, stepped in self._steps.values()
        )
        is_needed = needs_lines or (self._wants_raises and file.is_users)
        # Any other function follows a traced call, or is the program's.
        if frame.f_trace is None or frame.f_trace is self._frame_tracer:
            frame.f_trace = self._frame_tracer if is_needed else None
            frame.f_trace_lines = needs_lines or not is_needed
        return is_needed

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "line":
            self._on_line(self._files[frame.f_code.co_filename], frame.f_lineno, frame)
        elif event == "exception" and self._wants_raises:
            require_room()
            self._listener.on_suspend(frame, event, argument)
        elif event == "return" and self._steps and not threads.LOCAL.is_busy:
            self._on_frame_exit(frame, is_suspended=exit_kind(frame) == "yield")

    def set_gate(self, frame: FrameType, gate: Gate) -> None:
        """It is for one instruction, since the line's others may be no pass: see `is_clean_up`."""
        self._gates[id(frame.f_code), frame.f_lasti] = (gate, frame.f_code)

    def _is_dismissed(self, frame: FrameType) -> bool:
        code = frame.f_code
        gated = self._gates.get((id(code), frame.f_lasti))
        if not gated or threads.LOCAL.is_busy:
            return False
        variables = frame.f_locals
        try:
            is_dismissed = not gated[0](variables)
        except Exception:  # It is judged again, and the error is told then.
            return False
        # The pass may have been recorded, so it must not be judged again for want of room.
        try:
            if code.co_cellvars or code.co_freevars or not are_simple(variables.values()):
                del variables
                snapshots.release(frame)
        except RecursionError:
            with_room(snapshots.release, frame)
        return is_dismissed

    def needs_trace_hook(self) -> bool:
        return bool(self._tracer or self._idle_tracer or self._tripwires)

    def restore_tracer(self) -> bool:
        is_lost = self._tracer is not None and sys.gettrace() is None
        if is_lost:
            SET_TRACER(self._tracer)
        return is_lost


# The last replacement for `start_new_thread`, which `threading` has taken if it was imported since.
STARTERS: list[object] = []
# Empty until an engine has started in this process, or in one that it is a fork of.
STARTED: list[bool] = []


def remember(ids: Ids, code: CodeType) -> None:
    ids[id(code)] = weakref.ref(code, functools.partial(ids.pop, id(code)))


def trace_nothing(*_: object) -> None:
    pass


def set_tracer_of_every_thread(tracer: TraceFunction | None, first_steps: Iterable[object]) -> None:
    """What `threading.settrace_all_threads` does from Python 3.12 on, at one stroke with `first_steps`.

    It takes the C function behind `sys.settrace` from this thread's state, where both versions keep it two words before
    the Python function.
    """
    pointer = c_api.POINTER
    caller = None
    if tracer:
        SET_TRACER(trace_nothing)
        words = c_api.words_at(c_api.function("PyThreadState_Get", pointer)(), 16)
        caller = words[words.index(id(trace_nothing)) - 2]
    interpreter = c_api.function("PyInterpreterState_Get", pointer)()
    first = c_api.function("PyInterpreterState_ThreadHead", pointer, pointer)
    following = c_api.function("PyThreadState_Next", pointer, pointer)
    set_tracer = c_api.function("_PyEval_SetTrace", ctypes.c_int, pointer, pointer, pointer)
    # These iterators walk the list without running any bytecode, so no thread can end, and be freed, on the way.
    states = itertools.accumulate(itertools.chain(map(first, [interpreter]), itertools.repeat(None)), following)
    address = id(tracer) if tracer else None
    steps = map(set_tracer, itertools.takewhile(bool, states), itertools.repeat(caller), itertools.repeat(address))
    list(itertools.chain(first_steps, steps))
