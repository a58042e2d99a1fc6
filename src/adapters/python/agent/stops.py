"""Stops the whole program when one thread has a reason to stop, and lets it go again."""

from __future__ import annotations

import collections
import itertools
import weakref
from collections.abc import Callable
from types import FrameType

from . import engine, snapshots, threads
from .breakpoints import Breakpoint, Breakpoints
from .engine import Engine
from .output import Output
from .protocol import Json
from .threads import Thread
from .timers import Timers

# How long a pause waits for a thread to come to a line. Threads that are blocked for longer are shown where they are.
PAUSE_SECONDS = 0.1
# How long a step may run before another thread's waiting stop interrupts it. The step may depend on that thread.
STEP_SECONDS = 0.5


class Stop:
    """A thread held in a frame. One without a reason is held only because another has stopped."""

    def __init__(self, frame: FrameType, reason: str | None = None) -> None:
        self.thread = threads.current()
        self.frame = frame
        self.reason = reason
        # The line to report, where it is not the frame's own.
        self.line: int | None = None
        self.hits: list[Breakpoint] = []
        # More fields for the `stopped` event.
        self.details: Json = {}
        self.error: BaseException | None = None
        # The error has left its frames, so only its traceback has them.
        self.unwound = False
        # A frame with the name and value of what it is returning, or has been returned.
        self.result: tuple[FrameType, str, object] | None = None
        self.jobs: collections.deque[Callable[[], None]] = collections.deque()


class Stops:
    def __init__(self, tracer: Engine, breakpoints: Breakpoints, output: Output, timers: Timers) -> None:
        self._output = output
        self._timers = timers
        self._engine = tracer
        self._breakpoints = breakpoints
        self._changed = threads.Condition()
        self._numbers = itertools.count(1)
        self._ids: weakref.WeakKeyDictionary[Thread, int] = weakref.WeakKeyDictionary()
        self._held: dict[Thread, Stop] = {}
        # What each thread does as it leaves its stop.
        self._on_resume: dict[Thread, Callable[[Stop], None]] = {}
        self._announced = False
        self._closed = False
        self.halted = False
        # What running threads do: RUN, or a step command that has them report each line.
        self.running_command = engine.RUN

    def number(self, thread: Thread) -> int:
        """Unlike a thread's ident, this is never used again."""
        if thread not in self._ids:
            self._ids[thread] = next(self._numbers)
        return self._ids[thread]

    def held(self, thread: Thread) -> Stop | None:
        return self._held.get(thread)

    def hold(self, stop: Stop) -> None:
        """Keep the calling thread here, doing jobs, until the program is resumed."""
        with self._changed:
            self._held[stop.thread] = stop
            if stop.reason and not self._announced and not self._closed:
                self._announce(stop)
            self._changed.notify_all()
        try:
            while job := self._next_job(stop):
                job()
        except BaseException:
            # One of the program's signal handlers has raised, which takes the thread away.
            with self._changed:
                self._held.pop(stop.thread, None)
            raise
        finally:
            snapshots.release_callers()

    def _next_job(self, stop: Stop) -> Callable[[], None] | None:
        with self._changed:
            while not stop.jobs:
                if self._closed or not (self.halted or stop.reason):
                    del self._held[stop.thread]
                    self._engine.set_step(stop.thread, self.running_command, stop.frame)
                    if begin_step := self._on_resume.pop(stop.thread, None):
                        begin_step(stop)
                    return None
                if self.halted:
                    self._changed.wait()
                elif not self._changed.wait(STEP_SECONDS) and not self.halted:
                    self._announce_waiting()
            return stop.jobs.popleft()

    def _announce(self, stop: Stop) -> None:
        body: Json = {"reason": stop.reason, "hitBreakpointIds": [point.id for point in stop.hits], **stop.details}
        stop.reason = None
        self._halt()
        self._send_stopped(stop.thread, body)

    def _send_stopped(self, thread: Thread, body: Json) -> None:
        self._announced = True
        self._output.flush()
        self._engine.event("stopped", {**body, "threadId": self.number(thread), "allThreadsStopped": True})

    def _announce_waiting(self) -> bool:
        """Report a stop that came about while another was being looked at."""
        for stop in self._held.values():
            if stop.hits and stop.reason:
                stop.hits = [point for point in map(self._breakpoints.still_set, stop.hits) if point]
                stop.reason = stop.reason if stop.hits else None
            if stop.reason:
                self._announce(stop)
                return True
        return False

    def _halt(self) -> None:
        self.halted = True
        self._on_resume.clear()
        self._timers.hold()
        self._output.set_halted(is_halted=True)
        for thread in threads.of_program():
            if thread not in self._held:
                self._engine.set_step(thread, engine.STEP_INTO, thread.frame())

    def pause(self, preferred: Thread) -> None:
        with self._changed:
            if self._announced:
                return
            self._halt()
            self._changed.wait_for(lambda: preferred in self._held or self._announced, PAUSE_SECONDS)
            if not self._announced and not self._announce_waiting():
                thread = preferred if preferred in self._held else next(iter(self._held), preferred)
                self._send_stopped(thread, {"reason": "pause"})

    def resume(self, step: tuple[Thread, Callable[[Stop | None], None]] | None = None) -> None:
        with self._changed:
            self._announced = False
            if step is not None or not self._announce_waiting():
                self._release()
            if step is not None:
                thread, begin = step
                if stop := self._held.get(thread):
                    stop.reason = None
                    self._on_resume[thread] = begin
                else:
                    begin(None)

    def _release(self) -> None:
        self.halted = False
        self._timers.release()
        self._output.set_halted(is_halted=False)
        for thread in threads.of_program():
            self._engine.set_step(thread, self.running_command, thread.frame())
        self._changed.notify_all()

    def on_thread_start(self, thread: Thread) -> None:
        """Have a new thread report its lines if the others do. In a stop, only an evaluation can have started it."""
        with self._changed:
            if self.running_command != engine.RUN and not self.halted:
                self._engine.set_step(thread, self.running_command, None)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self.running_command = engine.RUN
            self._on_resume.clear()
            self._release()

    def run_on(self, thread: Thread | None, job: Callable[[], None]) -> None:
        """Do a job on the thread that it concerns, whose thread-locals and locks it may need, if that one is held."""
        with self._changed:
            stop = self._held.get(thread) if thread else None
            if stop is not None:
                stop.jobs.append(job)
                self._changed.notify_all()
                return
        try:
            self._engine.spawn(job)
        except RuntimeError:  # Python 3.12 starts no thread once the main program has ended.
            job()
