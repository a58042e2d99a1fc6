"""Records the user's calls with their arguments and results. See "Calls" on the page about observing."""

from __future__ import annotations

import contextlib
import os
from _thread import RLock
from types import CodeType, FrameType
from typing import Any

from . import snapshots
from .calls import described, yielded_value
from .evaluation import Interrupted
from .functions import Function, Functions, is_named
from .previews import SMALL, preview
from .protocol import Json, SendEvent
from .room import with_room
from .source import IS_RESUMABLE, parameters
from .threads import monotonic

MAX_PREVIEW = 400
MAX_YIELDS = 8
MAX_BATCH = 1000
# Where some functions are wanted, the others get this part of the time.
SHARE_OF_OTHERS = 0.05
MISSING = object()


class Target:
    """A function whose calls are recorded."""

    def __init__(self, function: Function, code: CodeType, mark: int | None) -> None:
        self.function = function
        self.code = code
        self.parameters = parameters(code)
        self.is_resumable = bool(code.co_flags & IS_RESUMABLE)
        # The line to watch for, in a function that is wanted.
        self.mark = mark
        self.count = 0
        self.is_recorded = True


class Call:
    __slots__ = ("entry", "id", "target", "yielded")

    def __init__(self, number: int, target: Target, entry: list[object]) -> None:
        self.id = number
        self.target = target
        # Its start, while that is unsent and the last entry of it. Its result can then join it.
        self.entry = entry
        self.yielded: list[str] = []


class CallLog:
    def __init__(self, functions: Functions, asked: Json, budget_ms: int, send_event: SendEvent) -> None:
        self.functions = functions
        self._send_event = send_event
        self._folders = tuple(os.path.join(path, "") for path in asked["files"])
        self._marks = {(it["file"], it["line"]): it["mark"] for it in asked["wanted"]}
        # The count of calls and the time at which recording gives way to counting.
        self._for_wanted = self._for_others = (asked["limit"], monotonic() + budget_ms / 1000)
        if self._marks:
            self._for_others = (asked["limit"] // 2, monotonic() + budget_ms / 1000 * SHARE_OF_OTHERS)
        self._lock = RLock()
        self._started = 0
        self._unsent: list[Json | list[object]] = []
        self._batch = 0
        # By the id of the code, and of the frame. A frame must not be kept alive.
        self.targets: dict[int, Target] = {}
        self.open: dict[int, Call] = {}
        # The only call to record, with those inside it.
        self._root: Call | None = None
        self.is_done = False
        # Whether the process may be killed between its calls, as a pool's worker is.
        self.is_worker = False

    def target_of(self, code: CodeType) -> Target | None:
        if id(code) not in self.targets:
            function = self.functions.of(code) if is_named(code) else None
            if not function or (self._folders and not (function.path + os.sep).startswith(self._folders)):
                return None
            self.targets[id(code)] = Target(function, code, self._marks.get((function.path, function.line)))
        return self.targets[id(code)]

    def begin_at(self, frame: FrameType) -> None:
        """Raises ValueError unless the frame is one whose calls are recorded."""
        if not (target := self.target_of(frame.f_code)):
            raise ValueError("only calls of your own functions, within `files`, can be recorded")
        self._root = self.start(target, frame)

    def start(self, target: Target, frame: FrameType) -> Call | None:
        """None if the call is only counted, or is outside the root."""
        if not target.is_recorded and not self._root:
            target.count += 1
            return None
        parent = self._caller_of(frame)
        if self._root and parent is None:
            return None
        limit, end = self._for_wanted if target.mark else self._for_others
        if not target.is_recorded or self._started >= limit or monotonic() > end:
            target.is_recorded = False
            target.count += 1
            return None
        variables, args, holds_objects = frame.f_locals, [], False
        for name in target.parameters:
            value = variables.get(name, MISSING)
            if type(value) is int and -SMALL < value < SMALL:
                args.append((name, f"{value}"))
            elif value is not MISSING:
                args.append((name, brief(value)))
                holds_objects = True
        del variables
        if snapshots.ARE_COPIES and (holds_objects or target.code.co_freevars):
            snapshots.release(frame)
        with self._lock:
            target.count += 1
            self._started = number = self._started + 1
            entry: list[object] = [number, parent and parent.id, target.function.id, args]
            self.open[id(frame)] = call = Call(number, target, entry)
            self._unsent.append(entry)
            if len(self._unsent) > self._batch:
                self.flush()
        return call

    def _caller_of(self, frame: FrameType) -> Call | None:
        caller = frame.f_back
        while caller is not None:
            call = self.open.get(id(caller))
            # A generator that was dropped may have left its frame's id to another.
            if call and call.target.code is caller.f_code:
                return call
            caller = caller.f_back
        return None

    def on_yield(self, call: Call, value: object) -> None:
        if len(call.yielded) < MAX_YIELDS:
            for item in yielded_value(call.target.code, value):
                call.yielded.append(brief(item))
                self.add(call, "yielded", call.yielded[:])

    def end(self, frame_id: int, value: object, error: BaseException | None) -> None:
        call = self.open[frame_id]
        if error is None:
            text = brief(value)
            with self._lock:
                if call.entry:
                    call.entry[4:] = [text]
                else:
                    self._unsent.append({"id": call.id, "returned": text})
        elif type(error) is GeneratorExit:
            self.add(call, "returned", "")
        elif type(error) is not Interrupted:
            self.add(call, "raised", {name: text[:MAX_PREVIEW] for name, text in described(error).items()})
        del self.open[frame_id]
        if call is self._root or (self.is_worker and not self.open) or len(self._unsent) > self._batch:
            self.is_done |= call is self._root
            self.flush()

    def add(self, call: Call, field: str, value: object) -> None:
        with self._lock:
            call.entry = []
            self._unsent.append({"id": call.id, field: value})

    def flush(self) -> None:
        """At the recursion limit, it is left for later."""
        with contextlib.suppress(RecursionError):
            with_room(self._send)

    def _send(self) -> None:
        with self._lock:
            entries, self._unsent = self._unsent, []
            # The first calls are sent at once, so that a crash loses few.
            self._batch = min(self._started // 50, MAX_BATCH)
            counts = [(it.function.id, it.count) for it in list(self.targets.values()) if not it.is_recorded]
            self.functions.tell([])
            self._send_event("mcpCalls", {"calls": entries, "counts": counts, "done": self.is_done})
            for entry in entries:
                entry.clear()


def brief(value: Any) -> str:
    kind = type(value)
    if (kind is int and -SMALL < value < SMALL) or kind is float or kind is bool or value is None:
        return repr(value)
    if kind is str or kind is bytes:
        rest = len(value) - MAX_PREVIEW
        return repr(value) if rest <= 0 else f"{value[:MAX_PREVIEW]!r}…{rest} more"
    text = with_room(preview, value, MAX_PREVIEW // 3)
    return text if len(text) <= MAX_PREVIEW else text[:MAX_PREVIEW] + "…"
