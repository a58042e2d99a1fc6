"""A value in full, from which the server finds changes. The protocol page gives the form, under "Contents"."""

from __future__ import annotations

import array
import collections
import enum
import hashlib
import io
import marshal
import re
import sys
import types
from collections.abc import Iterable
from typing import Any

from . import arrays
from .objects import MAPPINGS, collection_of, fields, items_of, size
from .previews import LINE_BREAK, MAX_TEXT, WRITTEN_IN_PYTHON, preview

Node = Any
Fields = list[tuple[str, Node]]

MAX_DEPTH = 48
# A digest takes a few milliseconds at these sizes.
MAX_DIGEST_BYTES = 1 << 23
MAX_DIGEST_ITEMS = 200_000
# How much text, and how many digested bytes, count as one node of the budget.
TEXT_PER_NODE = 64
BYTES_PER_NODE = 4096

IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
SIMPLE = frozenset((type(None), bool, int, float, complex, str, bytes))
TEXTS = (str, bytes, bytearray)
# The repr of these modules' classes says all that a value is. What they store besides is caches and system handles.
TOLD_BY_REPR = ("pathlib", "uuid", "fractions", "ipaddress", "logging", "threading", "socket", "asyncio", "zoneinfo")
# The same for pandas' single values. Its other classes cut their repr.
PANDAS_VALUES = ("Timestamp", "Timedelta", "Period", "Interval", "NAType", "NaTType")
# Classes written in C that are no more than their repr says, although it is in angle brackets.
HANDLES = ("lock", "RLock", "Match", "ReferenceType", "weakref", "frame", "traceback", "code", "Task", "Future")
# An address, or a thread's ident.
IDENTITY = re.compile(r" at 0x[0-9a-f]{6,}| \d{12,}(?=\)>)")


def content(value: object, budget: int) -> Node:
    return Reader(budget).read(value)


class Reader:
    """Whether a value is read whole or as a digest depends on that value alone, never on what is left of the budget.

    Otherwise it would seem to change when one of its neighbours grows.
    """

    def __init__(self, budget: int) -> None:
        self._budget = self._left = budget
        self._within: list[int] = []

    def read(self, value: Any) -> Node:
        self._left -= 1
        if self._left < 0 or len(self._within) >= MAX_DEPTH:
            return None
        if type(value) in SIMPLE:
            return self._simple(value)
        if id(value) in self._within:
            return "(cycle)"
        self._within.append(id(value))
        try:
            return self._compound(value)
        except Exception:  # Another thread may be changing it, and a library's code may raise anything.
            return None
        finally:
            self._within.pop()

    def _simple(self, value: Any) -> Node:
        if type(value) is int and value.bit_length() > 2000:
            # Python may refuse to write it in decimal.
            return shortened(hex(value))
        if type(value) not in TEXTS:
            return repr(value)
        self._left -= min(len(value), MAX_TEXT) // TEXT_PER_NODE
        if len(value) <= MAX_TEXT:
            return repr(value)
        return self._digest(repr(value[:MAX_TEXT]), encoded(value)) if len(value) <= MAX_DIGEST_BYTES else None

    def _digest(self, start: str, data: bytes) -> str:
        self._left -= len(data) // BYTES_PER_NODE
        return start + digest(data)

    def _compound(self, value: Any) -> Node:
        kind = type(value)
        if kind is bytearray:
            return self._simple(value)
        if issubclass(kind, (type, types.ModuleType, types.FunctionType, types.MethodType, types.BuiltinFunctionType)):
            return f"<{kind.__name__} {name_of(value)}>"
        if arrays.is_array(value):
            return self._with_fields(value, self._array(sys.modules["numpy"].asarray(value)))
        if kind.__module__.startswith("pandas") and (table := self._table(value)):
            return table
        if is_told_by_repr(value):
            return whole_repr(value)
        if collection_of(value):
            return self._with_fields(value, self._collection(value))
        # The first class that is not written in Python holds what the fields do not.
        base = next(base for base in kind.__mro__ if not is_written_in_python(base))
        if base in (object, types.SimpleNamespace) or issubclass(base, BaseException):
            return record(kind.__name__, self._fields(value))
        return self._with_fields(value, self._built_in(base, value))

    def _built_in(self, base: Any, value: Any) -> Node:
        if base in (*SIMPLE, bytearray):
            return self._simple(base.__getnewargs__(value)[0] if base in (int, float, str, bytes) else base(value))
        if base in (io.StringIO, io.BytesIO):
            text = self.read(base.getvalue(value))
            return record(base.__name__, [(".getvalue()", text), (".tell()", str(base.tell(value)))])
        if base in (array.array, memoryview):
            return self._sequence(base.__name__, value, len(value))
        if base.__module__ == "_random":
            return "<Random>" + digest(repr(base.getstate(value)).encode())
        if base.__module__.partition(".")[0] not in sys.stdlib_module_names:
            return None  # Another library's repr may leave anything out.
        text = whole_repr(value)
        # One such as `<list_iterator object>` does not say what the value holds.
        is_handle = issubclass(base, io.IOBase) or base.__name__ in HANDLES
        return text if text and (is_handle or not text.startswith("<")) else None

    def _fields(self, value: object) -> Fields:
        stored = sorted(fields(value), key=lambda field: field[0])
        return [(f".{name}", self.read(item)) for name, item in stored]

    def _with_fields(self, value: object, node: Node) -> Node:
        """A subclass of a built-in type may have attributes besides its items."""
        stored = self._fields(value) if is_written_in_python(type(value)) else []
        return record(type(value).__name__, [("", node), *stored]) if stored else node

    def _sequence(self, name: str, items: Iterable[object], count: int) -> Node:
        return {"type": name, "items": [self.read(item) for item in items]} if count <= self._left else None

    def _collection(self, value: Any) -> Node:
        base, name, count = collection_of(value), type(value).__name__, size(value)
        if count > self._budget and base in (list, tuple):
            return self._long_sequence(name, value, count)
        if count > self._left:
            return None
        if base in (set, frozenset):
            members = [flat(self.read(item)) for item in list(items_of(value))]
            return None if None in members else record(name, numbered((f"{{{it}}}", it) for it in members))
        if not issubclass(base, MAPPINGS):
            return self._sequence(name, list(items_of(value)), count)
        entries = [(flat(self.read(key)), item) for key, item in list(items_of(value))]
        if any(key is None for key, _ in entries):
            return None
        # Sorted before they are read, so that the budget runs out at the same entry in any run.
        parts = [(path, self.read(item)) for path, item in numbered((f"[{key}]", item) for key, item in entries)]
        if base is collections.OrderedDict:
            parts.append((".keys()", shortened("[" + ", ".join(str(key) for key, _ in entries) + "]")))
        return record(name, parts)

    def _long_sequence(self, name: str, value: object, count: int) -> Node:
        items = list(items_of(value)) if count <= MAX_DIGEST_ITEMS else None
        if items is None or not (kinds := set(map(type, items))) <= SIMPLE:
            return None
        if kinds & {str, bytes} and sum(len(it) for it in items if type(it) in TEXTS) > MAX_DIGEST_BYTES:
            return None
        # Later versions of the format also record which items are one object.
        return self._digest(f"<{name} of {count} items>", marshal.dumps(items, 2))

    def _array(self, cells: Any) -> Node:
        """Cell by cell if it is small, else a digest for each row, else one for the whole."""
        name = f"ndarray of {cells.dtype}" + ("" if cells.size else f" {cells.shape}")
        if cells.ndim == 0:
            return record(name, [("[()]", self._cell(cells[()]))])
        if cells.size <= self._budget // 4 and len(cells) <= self._left:
            self._left -= len(cells)
            if cells.ndim == 1 and cells.dtype.kind in arrays.NUMERIC:
                return {"type": name, "items": cells.astype(str).tolist()}
            return {"type": name, "items": [self._array(it) if cells.ndim > 1 else self._cell(it) for it in cells]}
        if cells.dtype.hasobject:
            return self._long_sequence(f"{name} {cells.shape}", cells.ravel().tolist(), cells.size)
        if cells.nbytes > MAX_DIGEST_BYTES or cells.size <= self._budget // 4:
            return None
        if cells.ndim > 1 and len(cells) <= self._budget // 4:
            self._left -= len(cells)
            return {"type": name, "items": [self._digest(f"<row of {it.size} cells>", it.tobytes()) for it in cells]}
        return self._digest(f"<{name} {cells.shape}>", cells.tobytes())

    def _cell(self, item: object) -> Node:
        cell = arrays.plain(item)
        if type(cell) is arrays.Text:
            return cell.text
        # The array has paid for this node.
        self._left += 1
        return self.read(item)

    def _table(self, value: Any) -> Node:
        """None for pandas' other classes."""
        name = type(value).__name__
        if arrays.is_a(value, "pandas", "Index"):
            return record(name, [(".names", self.read(list(value.names))), ("", self._column(value))])
        if arrays.is_a(value, "pandas", "Series"):
            labels = [(".name", self.read(value.name)), (".index", self.read(value.index))]
            return record(name, [(".dtype", str(value.dtype)), *labels, (".iloc", self._column(value))])
        if not arrays.is_a(value, "pandas", "DataFrame"):
            return None
        parts = [(".shape", repr(value.shape)), (".columns", self.read(value.columns))]
        if len(value.columns) > self._left:
            return record(name, [*parts, ("", None)])
        parts.append((".index", self.read(value.index)))
        for position, label in enumerate(arrays.Cells(value.columns)):
            column = value.iloc[:, position]
            path = f"[{preview(label)}]" if value.columns.is_unique else f".iloc[:, {position}]"
            parts += [(f"{path}.dtype", str(column.dtype)), (f"{path}.iloc", self._column(column))]
        return record(name, parts)

    def _column(self, column: Any) -> Node:
        is_stored_by_numpy = arrays.is_a(column.dtype, "numpy", "dtype")
        if self._left < 0 or len(column) > (MAX_DIGEST_BYTES // 8 if is_stored_by_numpy else MAX_DIGEST_ITEMS):
            return None
        # A copy of the view, since an index keeps the array that it has once been asked for.
        view = column[:] if arrays.is_a(column, "pandas", "Index") else column
        return self._array(view.to_numpy() if is_stored_by_numpy else view.to_numpy(dtype=object))


def record(name: str, parts: Fields) -> Node:
    return {"type": name, "fields": parts}


def is_written_in_python(kind: type) -> bool:
    """A class that C code makes can have the flag too, but then it also has a `__new__` of its own, written in C."""
    has_own_constructor = type(vars(kind).get("__new__")) is types.BuiltinFunctionType
    return bool(kind.__flags__ & WRITTEN_IN_PYTHON) and not kind.__flags__ & IMMUTABLE and not has_own_constructor


def is_told_by_repr(value: object) -> bool:
    kind = type(value)
    if issubclass(kind, enum.Enum) or arrays.is_a(value, "numpy", "generic") or arrays.is_a(value, "numpy", "dtype"):
        return True
    package = kind.__module__.partition(".")[0]
    if package == "pandas":
        return kind.__name__ in PANDAS_VALUES
    return package in TOLD_BY_REPR and vars(object)["__repr__"] is not kind.__repr__


def name_of(value: Any) -> str:
    if issubclass(type(value), types.ModuleType):
        return str(object.__getattribute__(value, "__dict__").get("__name__"))
    return str(getattr(value, "__qualname__", ""))


def whole_repr(value: Any) -> Node:
    if issubclass(type(value), enum.Enum):
        return f"{type(value).__name__}.{value._name_ or value._value_}"
    text = LINE_BREAK.sub(" ", IDENTITY.sub("", repr(value)))
    # That is how the standard library abbreviates.
    return None if "..." in text else shortened(text)


def flat(node: Node) -> str | None:
    """A key or a set's member as one line, or None if some of it was not read."""
    if node is None or type(node) is str:
        return node
    parts = [(name.removeprefix(".") + "=", flat(it)) for name, it in node.get("fields", ())]
    parts += [("", flat(it)) for it in node.get("items", ())]
    if any(text is None for _, text in parts):
        return None
    inside = ", ".join(f"{label}{text}" for label, text in parts)
    if node["type"] == "tuple":
        return shortened(f"({inside},)" if len(parts) == 1 else f"({inside})")
    return shortened(f"{node['type']}({inside})")


def numbered(parts: Iterable[tuple[str, Any]]) -> Fields:
    """Sorted by name. Two keys can look alike, such as two objects with the same fields."""
    seen: collections.Counter[str] = collections.Counter()
    result = []
    for name, part in sorted(parts, key=lambda pair: pair[0]):
        seen[name] += 1
        result.append((name if seen[name] == 1 else f"{name}#{seen[name]}", part))
    return result


def shortened(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + digest(encoded(text))


def encoded(text: Any) -> bytes:
    return text.encode("utf-8", "surrogatepass") if type(text) is str else bytes(text)


def digest(data: bytes) -> str:
    return "…#" + hashlib.blake2b(data, digest_size=8).hexdigest()
