"""An exception's way through the program, as frames and as the text that Python would print."""

from __future__ import annotations

from types import FrameType, TracebackType

from .previews import describe
from .source import text_of

# A frame with its line: a frame that an exception has left no longer knows where that happened.
Place = tuple[FrameType, int]

MAX_FRAMES = 8
MAX_CAUSES = 3
CAUSED = "The above exception was the direct cause of the following exception:"
INTERRUPTED = "During handling of the above exception, another exception occurred:"


def places(entry: TracebackType | None) -> list[Place]:
    """Outermost first."""
    found = []
    while entry is not None:
        found.append((entry.tb_frame, entry.tb_lineno or entry.tb_frame.f_code.co_firstlineno))
        entry = entry.tb_next
    return found


def cause_of(error: BaseException) -> BaseException | None:
    return error.__cause__ if error.__suppress_context__ or error.__cause__ is not None else error.__context__


def text(error: BaseException, causes: int = MAX_CAUSES) -> str:
    lines = []
    earlier = cause_of(error)
    if earlier is not None and causes:
        lines += [text(earlier, causes - 1), CAUSED if error.__suppress_context__ else INTERRUPTED, ""]
    lines.append("Traceback (most recent call last):")
    for frame, line in places(error.__traceback__)[-MAX_FRAMES:]:
        lines.append(f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}')
        if source := text_of(frame.f_code.co_filename, line):
            lines.append(f"    {source}")
    return "\n".join([*lines, describe(error), ""])
