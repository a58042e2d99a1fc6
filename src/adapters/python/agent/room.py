"""Room on the stack for the debugger's own calls, where the program has come near its recursion limit."""

from __future__ import annotations

import itertools
import operator
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

NEEDED = 25
LENT = 200


def require_room(calls: int = NEEDED) -> None:
    """Raise RecursionError now, before something is done that cannot be done again `with_room`."""
    if calls:
        require_room(calls - 1)


def changes_of_limit(change: int) -> Iterator[None]:
    """Each item reads the limit and sets it, and runs no bytecode. So no other thread can change it in between."""
    limits = itertools.starmap(sys.getrecursionlimit, itertools.repeat(()))
    return map(sys.setrecursionlimit, map(operator.add, limits, itertools.repeat(change)))


KEEPING, LENDING, TAKING_BACK = map(changes_of_limit, (0, LENT, -LENT))


def with_room(work: Callable[..., T], *arguments: object) -> T:
    """It takes one item at a time with `for`, since `next` would be one more call on the stack."""
    # Python refuses a limit that the stack has reached. It must do so now, rather than below.
    for _ in KEEPING:
        break
    for _ in LENDING:
        break
    try:
        return work(*arguments)
    finally:
        for _ in TAKING_BACK:
            break
