"""Tells the server when some of the user's code runs, or is going to run, where no breakpoint can see it."""

from __future__ import annotations

import atexit
import functools
import gc
import types
from collections.abc import Callable
from typing import Any

from . import engine, threads
from .breakpoints import Breakpoints
from .files import Files, real
from .patches import Patches


class BlindSpots:
    def __init__(self, tracer: engine.Engine, files: Files, breakpoints: Breakpoints, patches: Patches) -> None:
        self._send_event = tracer.event
        self._files = files
        self._breakpoints = breakpoints
        self._reported: set[str] = set()
        self._has_exit_handlers = False
        if not tracer.sees_exit_handlers:
            self._watch_exit_handlers(patches)

    def report(self, reason: str) -> None:
        # A tracer that the program has taken away is also found missing later.
        is_known = reason in self._reported or (reason == engine.LOST and engine.REPLACED in self._reported)
        if not is_known:
            self._reported.add(reason)
            self._send_event("mcpBlind", {"reason": reason})

    def on_exit(self) -> None:
        """The main thread has run the program to its end."""
        others = (thread.in_threading() for thread in threads.of_program()[1:])
        if self._has_exit_handlers and any(thread and not thread.daemon for thread in others):
            self.report("A thread outlived the main program, so the atexit handlers run undebugged.")
        if paths := self._breakpoints.files_with_finalizers():
            kinds = set(map(type, gc.get_objects()))
            if any(file_of(vars(base).get("__del__")) in paths for kind in kinds for base in kind.__mro__):
                self.report("An object lives until Python shuts down, where its __del__ method runs undebugged.")

    def _watch_exit_handlers(self, patches: Patches) -> None:
        """atexit has no way to list its handlers."""
        register: Any = atexit.register

        @functools.wraps(register)
        def noting(handler: Callable[..., Any], /, *arguments: object, **options: object) -> object:
            path = file_of(handler)
            self._has_exit_handlers |= path is not None and self._files.is_users(path)
            return register(handler, *arguments, **options)

        patches.set(atexit, "register", noting)


def file_of(function: Any) -> str | None:
    while type(function) in (types.MethodType, functools.partial):
        function = function.func if type(function) is functools.partial else function.__func__
    return real(function.__code__.co_filename) if type(function) is types.FunctionType else None
