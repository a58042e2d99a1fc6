"""The program's threads and the debugger's own.

This is built on `_thread` as it was at the start. The program may have its own `threading`, or gevent's.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import functools
import sys
import time
from _thread import RLock, allocate_lock, get_ident, start_new_thread
from collections.abc import Callable
from sys import _current_frames
from types import FrameType
from typing import Any

# freezegun replaces the function itself, in every module that has it.
monotonic = functools.partial(time.monotonic)


class Thread:
    def __init__(self, ident: int) -> None:
        self.ident = ident
        # The thread has asked for itself. Another one that does so has been given its ident after it ended.
        self.is_claimed = False

    @property
    def name(self) -> str:
        return str(getattr(self.in_threading(), "name", "MainThread" if self is main() else f"Thread {self.ident}"))

    def in_threading(self) -> Any:
        """Its `threading.Thread`, if it has one. `threading.current_thread` would make one."""
        return getattr(sys.modules.get("threading"), "_active", {}).get(self.ident)

    def frame(self) -> FrameType | None:
        return _current_frames().get(self.ident)


class Local(_thread._local):
    thread: Thread | None = None
    # The thread is doing the debugger's work, during which the program's code must not stop.
    is_busy = False


LOCAL = Local()
KNOWN: dict[int, Thread] = {}
MAIN: list[Thread] = []


def unobserved(work: Callable[..., Any], /, *arguments: object, **options: object) -> Any:
    """No breakpoint counts in what this runs, and none of it is recorded."""
    was_busy, LOCAL.is_busy = LOCAL.is_busy, True
    try:
        return work(*arguments, **options)
    finally:
        LOCAL.is_busy = was_busy


def current() -> Thread:
    if LOCAL.thread is None:
        ident = get_ident()
        thread = KNOWN.setdefault(ident, Thread(ident))
        if thread.is_claimed:
            thread = KNOWN[ident] = Thread(ident)
        LOCAL.thread, thread.is_claimed = thread, True
    return LOCAL.thread


def main() -> Thread:
    return MAIN[0]


def find_main() -> None:
    """It is the calling thread, unless this is a program that was already running."""
    ident = getattr(getattr(sys.modules.get("threading"), "_main_thread", None), "ident", None)
    is_another = ident != get_ident() and ident in _current_frames()
    MAIN[:] = [KNOWN.setdefault(ident, Thread(ident)) if ident and is_another else current()]


def of_program() -> list[Thread]:
    """The main thread comes first."""
    known = list(KNOWN)
    frames = _current_frames()
    for ident in known:
        if ident not in frames and ident != main().ident:
            KNOWN.pop(ident, None)
    others = [KNOWN.setdefault(ident, Thread(ident)) for ident in frames if not is_ours(frames[ident])]
    # A thread's own entry would keep this frame, and so all of them, until the collector runs.
    frames.clear()
    shown = (it for it in reversed(others) if not getattr(it.in_threading(), "is_pydev_daemon_thread", False))
    return [main(), *(thread for thread in shown if thread is not main())]


def frames_of_program() -> dict[int, FrameType]:
    """What `sys._current_frames` would give without the debugger."""
    frames = {ident: frame for ident, frame in _current_frames().items() if not is_ours(frame)}
    return {**frames, get_ident(): sys._getframe(1)}


def is_ours(frame: FrameType) -> bool:
    while frame.f_back is not None:
        frame = frame.f_back
    return frame.f_code is run_own_thread.__code__


def spawn(work: Callable[[], None]) -> None:
    """Run `work` on a thread that is not listed, never stops, and takes none of the program's signals."""
    if sys.platform == "win32":
        start_new_thread(run_own_thread, (work,))
        return
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
    try:
        start_new_thread(run_own_thread, (work,))
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def run_own_thread(work: Callable[[], None]) -> None:
    LOCAL.is_busy = True
    work()


class Signal:
    """One thread sets it, once, and another waits for that."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._lock.acquire()

    def set(self) -> None:
        if self._lock.locked():
            self._lock.release()

    def wait(self, seconds: float | None = None) -> bool:
        return self._lock.acquire(timeout=-1 if seconds is None else max(seconds, 0))


class Condition:
    """A lock, under which threads wait for each other's changes. A thread that waits must hold it only once."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._waiters: list[Signal] = []

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def wait(self, seconds: float | None = None) -> bool:
        waiter = Signal()
        self._waiters.append(waiter)
        self._lock.release()
        try:
            return waiter.wait(seconds)
        finally:
            self._lock.acquire()
            if waiter in self._waiters:
                self._waiters.remove(waiter)

    def wait_for(self, is_ready: Callable[[], bool], seconds: float) -> bool:
        end = monotonic() + seconds
        while not is_ready() and self.wait(end - monotonic()):
            pass
        return is_ready()

    def notify_all(self) -> None:
        while self._waiters:
            self._waiters.pop().set()
