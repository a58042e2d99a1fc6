"""Before Python 3.13, `f_locals` is a copy of a call's variables, which the frame keeps and may write back."""

from __future__ import annotations

import ctypes
import sys
from types import FrameType

from . import c_api
from .files import is_agents
from .objects import are_simple
from .room import require_room
from .source import IS_FUNCTION

CALLS_TO_WRITE_BACK = 4
ARE_COPIES = sys.version_info < (3, 13)
WRITE_BACK = c_api.function("PyFrame_LocalsToFast", None, c_api.OBJECT, ctypes.c_int) if ARE_COPIES else None


def write_back(frame: FrameType) -> None:
    """Give the call the values that are in its copy. A name that is missing there keeps its own."""
    if WRITE_BACK:
        WRITE_BACK(frame, 0)


def release(frame: FrameType) -> None:
    """Empty the copy, which would keep the values alive after the call has dropped them. For the frame's own thread.

    Where it cannot be emptied it is brought up to date, as Python may be about to write it back.
    """
    code, copy = frame.f_code, frame.f_locals
    # Python 3.10 always writes it back. Other references than the frame's and these two are from `locals()`.
    if sys.version_info < (3, 11) or not code.co_flags & IS_FUNCTION or sys.getrefcount(copy) > 3:
        return
    if are_simple(copy.values()):
        return
    require_room(CALLS_TO_WRITE_BACK)
    for name in code.co_varnames + code.co_cellvars + code.co_freevars:
        copy.pop(name, None)
    # Later versions write it back once, after a trace or profile function, and would delete what is missing.
    write_back(frame)


def release_callers() -> None:
    frame: FrameType | None = sys._getframe(1)
    while ARE_COPIES and frame is not None:
        if not is_agents(frame.f_code):
            release(frame)
        frame = frame.f_back
