"""Keeps the time that the program spends paused from running out its timeouts."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import functools
import sys
from typing import Any

from . import threads
from .patches import Patches
from .threads import monotonic


class Timers:
    def __init__(self) -> None:
        # The alarm, as `signal.alarm` and pytest-timeout set it: the seconds that were left, and its interval.
        self._alarm = (0.0, 0.0)
        self._paused_at: float | None = None
        self._paused_before = 0.0
        self._paused_before_test = 0.0

    def hold(self) -> None:
        if self._paused_at is None:
            self._paused_at = monotonic()
            if sys.platform != "win32":
                self._alarm = _signal.setitimer(_signal.ITIMER_REAL, 0)

    def release(self) -> None:
        if self._paused_at is not None:
            self._paused_before, self._paused_at = self._paused(), None
            if self._alarm[0]:
                _signal.setitimer(_signal.ITIMER_REAL, *self._alarm)

    def _paused(self) -> float:
        """In all, in seconds."""
        since = self._paused_at
        return self._paused_before + (monotonic() - since if since is not None else 0)

    def on_test(self) -> None:
        self._paused_before_test = self._paused()

    def extend_pytest_timeout(self, plugin: Any, patches: Patches) -> None:
        """Its other method is a `threading.Timer`, which calls this function of the plugin to end the process."""
        expire = plugin.timeout_timer

        @functools.wraps(expire)
        def expire_later(*arguments: object) -> None:
            timer, granted = threads.current().in_threading(), self._paused_before_test
            while (paused := self._paused()) > granted:
                if timer.finished.wait(paused - granted):
                    return
                granted = paused
            expire(*arguments)

        patches.set(plugin, "timeout_timer", expire_later)
