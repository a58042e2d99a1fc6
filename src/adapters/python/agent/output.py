"""Keeps the program's buffering, and still shows the server what it has printed.

Output into a pipe waits in a buffer, as it does without the debugger. It is flushed when the program stops or
the server may be about to end it, and otherwise a few times a second.
"""

from __future__ import annotations

import io
import sys
from _thread import RLock
from os import fstat

from . import threads

INTERVAL_SECONDS = 0.25


class Output:
    def __init__(self, pipe: list[int] | None) -> None:
        """`pipe` is the device and inode of the server's pipe. Output that goes anywhere else is left alone."""
        self._pipe = pipe
        # A thread that holds a stream's lock must not be lost in a fork or at the exit.
        self.lock = RLock()
        self._is_halted = False
        self._woken: threads.Signal | None = None
        if pipe:
            threads.spawn(self._flush_at_intervals)

    def flush(self) -> None:
        with self.lock:
            self._flush_stream(sys.__stdout__)
            self._flush_stream(sys.stdout)

    def _flush_stream(self, stream: object) -> None:
        """It makes few containers, since the program can see them in `gc.get_count`."""
        if not self._pipe or type(stream) is not io.TextIOWrapper:
            return
        try:
            status = fstat(stream.fileno())
            if status.st_dev == self._pipe[0] and status.st_ino == self._pipe[1]:
                stream.flush()
        except (OSError, ValueError, RuntimeError):
            # The stream may be closed, or the stop may be in a signal's handler, in the middle of a write.
            return

    def set_halted(self, *, is_halted: bool) -> None:
        with self.lock:
            self._is_halted = is_halted
            if self._woken and not is_halted:
                self._woken.set()

    def close(self) -> None:
        with self.lock:
            self._pipe = None
            self.set_halted(is_halted=False)

    def _flush_at_intervals(self) -> None:
        never = threads.Signal()
        while self._pipe:
            never.wait(INTERVAL_SECONDS)
            self.flush()
            with self.lock:
                self._woken = threads.Signal() if self._is_halted else None
            if self._woken:
                self._woken.wait()
