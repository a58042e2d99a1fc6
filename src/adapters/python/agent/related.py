"""An exception's cause and the members of a group, as the `stopped` event has them."""

from __future__ import annotations

import builtins
import sys

from . import stacks, tracebacks
from .files import Files
from .previews import message
from .protocol import Json

# More than a reply shows. The members after these have only their type, so that the server can count them.
MAX_DESCRIBED = 16
MAX_MEMBERS = 10_000
MAX_MESSAGE = 4000


class Related:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._room = MAX_DESCRIBED

    def of(self, error: BaseException) -> Json:
        cause, members = self._parts(error, [])
        return {"mcpCause": cause, "mcpMembers": members}

    def _parts(self, error: BaseException, outer: list[BaseException]) -> tuple[Json | None, list[Json]]:
        outer = [*outer, error]
        members, cause = members_of(error), tracebacks.cause_of(error)
        # A group that is raised while its member is handled has that member as its context too.
        if cause is None or any(cause is other for other in (*outer, *members)):
            described = None
        else:
            described = self._describe(cause, outer)
        return described, [self._describe(member, outer) for member in members]

    def _describe(self, error: BaseException, outer: list[BaseException]) -> Json:
        body: Json = {"type": type(error).__name__, "message": ""}
        if self._room == 0:
            return body
        self._room -= 1
        text = message(error)
        body["message"] = text if len(text) <= MAX_MESSAGE else text[:MAX_MESSAGE] + "…"
        frames = (stacks.describe(place, self._files) for place in reversed(tracebacks.places(error.__traceback__)))
        if frame := next((it for it in frames if it["presentationHint"] == "normal"), None):
            body.update(file=frame["source"]["path"], line=frame["line"], function=frame["name"])
        body["cause"], body["members"] = self._parts(error, outer)
        return body


def members_of(error: BaseException) -> list[BaseException]:
    """Before Python 3.11, groups come from the package `exceptiongroup`."""
    for module in (builtins, sys.modules.get("exceptiongroup")):
        if isinstance(error, getattr(module, "BaseExceptionGroup", ())):
            return list(getattr(error, "exceptions", ())[:MAX_MEMBERS])
    return []
