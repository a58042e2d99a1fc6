"""Frames and values under the numbers by which the server asks for them. All are forgotten when the program resumes."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

from . import arrays, awaiting, source
from .contents import content
from .evaluation import NO_VALUE, evaluate
from .objects import MAPPINGS, fields, items_of, size
from .previews import is_short_number, preview
from .protocol import Json
from .threads import Thread

# The most that one reply carries of a value that is asked for whole.
WHOLE = 1 << 24


def is_shown(name: object) -> bool:
    """pytest's rewritten assertions keep their parts under names such as `@py_assert1`."""
    return str(name).isidentifier()


class Scope:
    def __init__(self, frame: FrameType, *, local: bool, extra: list[tuple[str, object]]) -> None:
        self.frame = frame
        self._local = local
        self._extra = extra

    def items(self) -> list[tuple[str, object]]:
        names = self.frame.f_locals if self._local else self.frame.f_globals
        return self._extra + [(name, value) for name, value in list(names.items()) if is_shown(name)]

    def parameters(self) -> tuple[str, ...]:
        return source.parameters(self.frame.f_code) if self._local else ()

    def is_top_level(self) -> bool:
        return self._local and self.frame.f_code.co_name == "<module>"


class Variables:
    def __init__(self, on_blind: Callable[[str], None]) -> None:
        self._on_blind = on_blind
        self._numbers = itertools.count(1)
        self._known: dict[int, tuple[Thread, Any]] = {}

    def forget(self) -> None:
        self._known = {}

    def remember(self, thread: Thread, value: object) -> int:
        number = next(self._numbers)
        self._known[number] = (thread, value)
        return number

    def recall(self, number: int) -> tuple[Thread, Any]:
        if number not in self._known:
            raise LookupError("the program has moved on since that frame or value was read")
        return self._known[number]

    def children(self, arguments: Json) -> Json:
        thread, parent = self.recall(arguments["variablesReference"])
        start, count = arguments.get("start") or 0, arguments.get("count")
        parameters = parent.parameters() if type(parent) is Scope else ()
        is_top_level = type(parent) is Scope and parent.is_top_level()
        variables = []
        for name, value in members(parent, start, start + count if count else sys.maxsize):
            variable = {"name": name, **self._describe(thread, value, arguments.get("mcpContent"))}
            if name in parameters:
                variable["mcpParameter"] = True
            if is_top_level:
                variable["mcpTopLevel"] = True
            variables.append(variable)
        return {"variables": variables}

    def evaluate(self, arguments: Json) -> Json:
        thread, frame = self.recall(arguments["frameId"])
        value = evaluate(arguments["expression"], frame, lambda it: awaiting.finish(it, self._on_blind))
        if value is NO_VALUE:
            return {"result": "None", "variablesReference": 0}
        body = self._describe(thread, value, arguments.get("mcpContent"))
        text = body.pop("value")
        return {**body, "result": preview(value, WHOLE) if arguments.get("context") == "clipboard" else text}

    def _describe(self, thread: Thread, value: Any, budget: int | None) -> Json:
        body: Json = {**shown(value, budget), "variablesReference": 0}
        named, indexed = len(attributes(value)), length(value)
        if named or indexed:
            body["variablesReference"] = self.remember(thread, value)
            body["namedVariables"], body["indexedVariables"] = named, indexed
        return body


def shown(value: object, budget: int | None) -> Json:
    """The preview and type, and the content if the server has given a budget for it."""
    body: Json = {"value": preview(value), "type": type(value).__name__}
    if budget is not None:
        body["mcpContent"] = body["value"] if budget and is_short_number(value) else content(value, budget)
    return body


def attributes(value: Any) -> list[tuple[str, object]]:
    if type(value) is Scope:
        return value.items()
    return [("index", value.index)] if arrays.is_table(value) else fields(value)


def length(value: Any) -> int:
    if arrays.is_table(value):
        return int(value.shape[-1])
    return (len(value) if value.ndim else 0) if arrays.is_array(value) else size(value)


def members(value: Any, start: int, stop: int) -> Iterable[tuple[str, object]]:
    """A page of a value's attributes, followed by its items."""
    named = attributes(value)
    yield from named[start:stop]
    start, stop = max(start - len(named), 0), min(max(stop - len(named), 0), length(value))
    if start >= stop:
        return
    if arrays.is_table(value):
        yield from [(preview(label, 200), item) for label, item in arrays.entries(value, start, stop)]
    elif issubclass(type(value), MAPPINGS):
        yield from [(preview(key, 200), item) for key, item in itertools.islice(items_of(value), start, stop)]
    else:
        sliced = type(value) in (list, tuple) or not size(value)
        items = value[start:stop] if sliced else list(itertools.islice(items_of(value), start, stop))
        yield from ((str(index), item) for index, item in enumerate(items, start))
