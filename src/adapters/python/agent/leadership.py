"""The server starts a program as the leader of a session, and the system lets no leader ask to become one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .patches import Patches


def allow_asking(module: Any, patches: Patches) -> None:
    """Let the calls of `os` succeed that ask for what is already so."""
    pid = module.getpid()

    def succeeding(call: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(call)
        def unless_so(*ids: int) -> None:
            if module.getpid() != pid or not set(ids) <= {0, pid}:
                call(*ids)

        return unless_so

    if module.getsid(0) == pid:
        for name in ("setsid", "setpgrp", "setpgid"):
            patches.set(module, name, succeeding(getattr(module, name)))
