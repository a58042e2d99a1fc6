"""Starts the agent on our own engine: in a program that is being launched, in its forks, or in one that is running."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import contextlib
import faulthandler
import os
import sys
from collections.abc import Callable

from . import server
from .connection import out_of_the_way
from .monitoring import Monitoring
from .protocol import Json
from .tracing import Tracing

# The file that `faulthandler` writes to.
STACKS: list[int] = []


def start(settings: Json, report_blind: Callable[[str], None], *, wait: bool) -> None:
    """Raises OSError if the server has gone."""
    engine = (Monitoring if hasattr(sys, "monitoring") else Tracing)(settings["socket"], report_blind)
    server.install(settings, engine)
    if wait and sys.platform != "win32":
        offer_stacks(os.path.join(settings["boot"], f"stacks-{os.getpid()}"))
    engine.start(wait=wait)


def offer_stacks(path: str) -> None:
    """While C code holds the GIL, no thread of ours can answer. The server then sends SIGURG, and reads this file.

    That signal is ignored by default, so it does no harm once the program has replaced the handler or itself.
    """
    with contextlib.suppress(OSError):
        STACKS.append(out_of_the_way(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)))
        faulthandler.register(_signal.SIGURG, STACKS[-1], chain=True)
        while len(STACKS) > 1:
            os.close(STACKS.pop(0))


def follow_forks(settings: Json, report_blind: Callable[[str], None], on_unfollowed: Callable[[], None]) -> None:
    def in_child() -> None:
        caller = sys._getframe().f_back
        # `subprocess` runs these hooks when it has a preexec_fn, and is about to start another program.
        if caller is not None and caller.f_code.co_name == "_execute_child":
            return
        if not settings["children"]:
            on_unfollowed()
            return
        with contextlib.suppress(OSError):
            start({**settings, "isFirst": False}, report_blind, wait=True)

    if sys.platform != "win32":
        os.register_at_fork(after_in_child=in_child)
