"""Room on the stack for the debugger's own calls, where the program has come near its recursion limit."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

NEEDED = 25
LENT = 200


def require_room(calls: int = NEEDED) -> None:
    """Raise RecursionError now, before something is done that cannot be done again `with_room`."""
    if calls:
        require_room(calls - 1)


def with_room(work: Callable[..., T], *arguments: object) -> T:
    limit = sys.getrecursionlimit()
    # Python refuses a limit that the stack has reached. It must do so now, rather than below.
    sys.setrecursionlimit(limit)
    sys.setrecursionlimit(limit + LENT)
    try:
        return work(*arguments)
    finally:
        sys.setrecursionlimit(sys.getrecursionlimit() - LENT)
