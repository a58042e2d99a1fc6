"""Short, readable forms of values. The work is bounded by the length of the text, whatever the size of the value."""

from __future__ import annotations

import re
import sys
import types
from collections.abc import Iterable
from typing import Any

from . import arrays
from .objects import MAPPINGS, fields, is_written_in_python, items_of, size, stored
from .reprs import author_of, own_repr, package_of

LINE_BREAK = re.compile(r"[\r\n]\s*")
ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}(?=[>,;:])")
BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), set: ("{", "}"), dict: ("{", "}")}
DEPTH = 6
# The protocol's limit. It is well past what a reply shows, so that the server sees a secret whole to mask it.
MAX_TEXT = 8192
# An integer within this is shown whole, and quickly.
SMALL = 1 << 64

# A value's opening, labelled items, count and closing.
Structure = tuple[str, Iterable[tuple[str, object]], int, str]


def preview(value: object, room: int = 1000) -> str:
    """About `room` characters of items and fields; the rest are counted."""
    return repr(value) if is_short_number(value) else show(value, room, ())


def is_short_number(value: object) -> bool:
    return type(value) is float or (type(value) is int and -SMALL < value < SMALL)


def show(value: Any, room: int, within: tuple[int, ...]) -> str:
    kind: Any = type(value)
    try:
        limit = max(room, MAX_TEXT)
        if (base := author_of(kind)) in (str, bytes, bytearray):
            return show_text(base, value, limit)
        if kind is arrays.Text:
            return str(value.text)
        if (named := arrays.parts(value)) is not None:
            return show_array(kind.__name__, named, room, within)
        parts = structure(value)
        is_too_deep = id(value) in within or len(within) >= DEPTH
        if parts is None:
            text = own_repr(value, lambda it: "…" if is_too_deep else show(it, room // 2, (*within, id(value))))
            if text is not None:
                text = LINE_BREAK.sub(" ", ADDRESS.sub("", text))
                return text if len(text) <= limit else text[:limit] + "…"
        opening, items, count, closing = parts or without_repr(value)
        if count and is_too_deep:
            return f"{opening}…{closing}"
        # One large item must leave room for those after it. Rows and columns get alike shares.
        ways = 4 if kind in (arrays.Cells, arrays.Columns) else 2
        return opening + join(items, count, room, ways, (*within, id(value))) + closing
    except Exception as error:  # A value's own code may raise anything.
        return f"<{kind.__name__}: its repr raised {describe(error)}>"


def show_text(base: Any, value: object, limit: int) -> str:
    """A subclass's own methods are left alone."""
    length = base.__len__(value)
    return repr(value) if length <= limit else f"{base.__getitem__(value, slice(limit))!r}…{length - limit} more"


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


def structure(value: Any) -> Structure | None:
    """None where the value's class has a repr that says more."""
    kind = type(value)
    if kind is arrays.Cells:
        return "[", (("", item) for item in value), len(value), "]"
    if kind is arrays.Columns:
        return "{", ((f"{preview(label, 80)}: ", column) for label, column in value), len(value), "}"
    author = author_of(kind)
    name = kind.__name__
    if (author is object and is_written_in_python(kind)) or author is types.SimpleNamespace:
        return record(name, fields(value))
    if is_generated(vars(author)["__repr__"]):
        if issubclass(kind, tuple):
            return record(name, list(zip(value._fields, value, strict=False)))
        return record(name, declared_fields(value))
    return collection(value) if author.__module__ in ("builtins", "collections") and size(value) else None


def without_repr(value: Any) -> Structure:
    """What a value stores, for one whose repr may not be called."""
    kind = type(value)
    names = next((vars(base)["_fields"] for base in kind.__mro__ if "_fields" in vars(base)), None)
    if issubclass(kind, tuple) and type(names) is tuple and len(names) == size(value):
        return record(kind.__name__, list(zip(names, items_of(value), strict=True)))
    if size(value):
        return collection(value)
    if kind is types.MethodType:
        return f"<bound method {getattr(value.__func__, '__qualname__', '?')}", (), 0, ">"
    if issubclass(kind, type):
        return type.__repr__(value), (), 0, ""
    named = [(name, item) for name, item in fields(value) if not name.startswith("__")]
    member = dict(named)
    if any(package_of(base) == "enum" for base in kind.__mro__) and type(member.get("_name_")) is str:
        return f"<{kind.__name__}.{member['_name_']}: ", [("", member.get("_value_"))], 1, ">"
    for base in (int, float, str, bytes):
        if issubclass(kind, base):
            plain = vars(base)["__getnewargs__"](value)[0]
            return f"{kind.__name__}(", [("", plain), *((f"{name}=", it) for name, it in named)], len(named) + 1, ")"
    # A class that is written in C keeps more than its fields.
    return record(kind.__name__, named) if named or is_written_in_python(kind) else (kind.__name__, (), 0, "(…)")


def collection(value: Any) -> Structure:
    kind, name, count = type(value), type(value).__name__, size(value)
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


def record(name: str, named: list[tuple[str, object]]) -> Structure:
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
