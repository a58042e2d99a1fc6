"""Short, readable forms of values. The work is bounded by the length of the text, whatever the size of the value."""

from __future__ import annotations

import re
import sys
import types
from collections.abc import Iterable
from typing import Any

from . import arrays
from .objects import MAPPINGS, fields, items_of, size, stored

LINE_BREAK = re.compile(r"[\r\n]\s*")
ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}(?=[>,;:])")
BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), set: ("{", "}"), dict: ("{", "}")}
WRITTEN_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE
DEPTH = 6
# The protocol's limit. It is well past what a reply shows, so that the server sees a secret whole to mask it.
MAX_TEXT = 8192


def preview(value: object, room: int = 1000) -> str:
    """About `room` characters of items and fields; the rest are counted."""
    return show(value, room, ())


def show(value: Any, room: int, within: tuple[int, ...]) -> str:
    kind: Any = type(value)
    try:
        limit = max(room, MAX_TEXT)
        if kind.__repr__ in (str.__repr__, bytes.__repr__, bytearray.__repr__):
            return repr(value) if len(value) <= limit else f"{value[:limit]!r}…{len(value) - limit} more"
        if kind is arrays.Text:
            return str(value.text)
        if (named := arrays.parts(value)) is not None:
            return show_array(kind.__name__, named, room, within)
        parts = structure(value)
        if parts is None:
            text = LINE_BREAK.sub(" ", ADDRESS.sub("", repr(value)))
            return text if len(text) <= limit else text[:limit] + "…"
        opening, items, count, closing = parts
        if count and (id(value) in within or len(within) >= DEPTH):
            return f"{opening}…{closing}"
        # One large item must leave room for those after it. Rows and columns get alike shares.
        ways = 4 if kind in (arrays.Cells, arrays.Columns) else 2
        return opening + join(items, count, room, ways, (*within, id(value))) + closing
    except Exception as error:  # A value's own code may raise anything.
        return f"<{kind.__name__}: its repr raised {describe(error)}>"


def show_array(name: str, named: list[tuple[str, object]], room: int, within: tuple[int, ...]) -> str:
    """Every part is shown, however little room there is. Only the cells and labels are cut."""
    shares = {"dtypes": room // 4, "index": room // 25, "data": room // 2}
    parts = (f"{label}={show(part, shares.get(label, 200), within)}" for label, part in named)
    return f"{name}({', '.join(parts)})"


def join(items: Iterable[tuple[str, object]], count: int, room: int, ways: int, within: tuple[int, ...]) -> str:
    shown: list[str] = []
    for label, item in items:
        if shown and room <= 0:
            shown.append(f"…{count - len(shown)} more")
            break
        share = room // max(min(count - len(shown), ways), 1)
        shown.append(label + show(item, share, within))
        room -= len(shown[-1]) + 2
    return ", ".join(shown)


def structure(value: Any) -> tuple[str, Iterable[tuple[str, object]], int, str] | None:
    """The opening, labelled items, count and closing of a value, unless its class has a repr that says more."""
    kind = type(value)
    if kind is arrays.Cells:
        return "[", (("", item) for item in value), len(value), "]"
    if kind is arrays.Columns:
        return "{", ((f"{preview(label, 80)}: ", column) for label, column in value), len(value), "}"
    author = next(base for base in kind.__mro__ if "__repr__" in vars(base))
    name = kind.__name__
    if (author is object and kind.__flags__ & WRITTEN_IN_PYTHON) or author is types.SimpleNamespace:
        return record(name, fields(value))
    if is_generated(vars(author)["__repr__"]):
        if issubclass(kind, tuple):
            return record(name, list(zip(value._fields, value, strict=False)))
        return record(name, declared_fields(value))
    count = size(value) if author.__module__ in ("builtins", "collections") else 0
    if not count:
        return None
    if issubclass(kind, MAPPINGS):
        opening, closing = BRACKETS.get(kind) or (f"{name}({{", "})")
        return opening, ((f"{preview(key, 80)}: ", item) for key, item in items_of(value)), count, closing
    opening, closing = BRACKETS.get(kind) or (f"{name}([", "])")
    return opening, (("", item) for item in items_of(value)), count, ",)" if kind is tuple and count == 1 else closing


def declared_fields(value: Any) -> list[tuple[str, object]]:
    """A dataclass keeps the default of a field without `init` on the class."""
    module = sys.modules["dataclasses"]
    shown = [it for it in module.fields(value) if it.repr]
    values = {it.name: it.default for it in shown if not it.init and it.default is not module.MISSING}
    values.update(stored(value))
    return [(it.name, values[it.name]) for it in shown if it.name in values]


def record(name: str, named: list[tuple[str, object]]) -> tuple[str, Iterable[tuple[str, object]], int, str]:
    return f"{name}(", ((f"{field}=", item) for field, item in named), len(named), ")"


def is_generated(method: object) -> bool:
    """Whether a repr is that of a named tuple or a dataclass, which would show every item of every field.

    Both are known by names inside the standard library. If those change, such values fall back to their own repr.
    """
    wrapped = getattr(method, "__wrapped__", None)
    if wrapped is not None:
        return "__create_fn__" in wrapped.__qualname__
    code = getattr(method, "__code__", None)
    return code is not None and "repr_fmt" in code.co_freevars


def message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:  # The exception's own code may raise anything.
        return "(its __str__ failed)"


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {message(error)}".removesuffix(": ")
