"""Keeps Python from warning the program about what the debugger does."""

from __future__ import annotations

import _warnings
import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

from . import threads

FORK = ("ignore", re.compile(r"This process .* is multi-threaded, use of fork"), DeprecationWarning, None, 0)


def filters() -> list[Any]:
    """The list that the interpreter goes by."""
    found: list[Any] = getattr(sys.modules.get("warnings"), "filters", _warnings.filters)
    return found


@contextlib.contextmanager
def compiling(path: str) -> Iterator[None]:
    """The program has had a file's warnings, or will have them."""
    entry, present = ("ignore", None, Warning, path.removesuffix(".py"), 0), filters()
    present.insert(0, entry)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            present.remove(entry)


def before_fork() -> None:
    """From Python 3.12 on, the debugger's own threads would set off the warning about a fork with threads."""
    present = filters()
    if FORK in present:
        present.remove(FORK)
    if sys.version_info >= (3, 12) and len(threads.of_program()) == 1:
        present.insert(0, FORK)
