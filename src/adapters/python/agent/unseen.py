"""Keeps the debugger's frames out of the tracebacks that the program prints."""

from __future__ import annotations

from types import TracebackType

from .files import is_agents


def without_debugger(entry: TracebackType | None) -> TracebackType | None:
    kept: list[TracebackType] = []
    while entry is not None:
        if not is_agents(entry.tb_frame.f_code):
            kept.append(entry)
        entry = entry.tb_next
    for earlier in reversed(kept):
        earlier.tb_next, entry = entry, earlier
    return entry


def clean(error: BaseException | None) -> None:
    if error is not None:
        error.__traceback__ = without_debugger(error.__traceback__)
        # The debugger was handling an error of its own, for lack of room on the stack.
        context = error.__context__
        if type(context) is RecursionError and without_debugger(context.__traceback__) is None:
            error.__context__ = context.__context__


class Unseen:
    """For a wrapper's call of the original. Python 3.10 puts the wrapper's frame back."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        clean(error)
