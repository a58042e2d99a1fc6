"""A value in full, from which the server finds changes. The protocol page gives the form, under "Contents"."""

from __future__ import annotations

import collections
import io
import marshal
import re
import sys
import types
from _blake2 import blake2b
from collections.abc import Iterable
from typing import Any

from . import arrays
from .objects import MAPPINGS, SIMPLE, collection_of, fields, is_written_in_python, items_of, size
from .previews import LINE_BREAK, MAX_TEXT, preview
from .reprs import is_trusted, own_repr

Node = Any
Fields = list[tuple[str, Node]]

MAX_DEPTH = 48
# A digest takes a few milliseconds at these sizes.
MAX_DIGEST_BYTES = 1 << 23
MAX_DIGEST_ITEMS = 200_000
# How much text, and how many digested bytes, count as one node of the budget.
TEXT_PER_NODE = 64
BYTES_PER_NODE = 4096
# What it costs to have pandas hand over a column.
NODES_PER_COLUMN = 20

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
        if arrays.is_table(value):
            return self._series(value) if value.ndim == 1 else self._data_frame(value)
        if arrays.is_a(value, "pandas", "Index"):
            return self._index(value, self._is_small(len(value)))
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
        if base is memoryview or arrays.is_a(value, "array", "array"):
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
        name = f"ndarray of {cells.dtype}" + ("" if cells.size else f" {cells.shape}")
        if cells.ndim == 0:
            return record(name, [("[()]", self._cell(cells[()]))])
        if not self._is_small(cells.size):
            return self._array_digest(name, cells)
        if len(cells) > self._left:
            return None
        self._left -= len(cells)
        if cells.ndim == 1 and cells.dtype.kind in arrays.NUMERIC:
            return {"type": name, "items": cells.astype(str).tolist()}
        return {"type": name, "items": [self._array(it) if cells.ndim > 1 else self._cell(it) for it in cells]}

    def _is_small(self, cells: int) -> bool:
        """Whether an array or a table is read cell by cell. Some of the budget is left for its labels."""
        return cells <= self._budget * 3 // 4

    def _array_digest(self, name: str, cells: Any) -> Node:
        """One for each row where they fit, else one for the whole."""
        if cells.dtype.hasobject:
            items = cells.ravel().tolist() if cells.size <= MAX_DIGEST_ITEMS else None
            return self._long_sequence(f"{name} {cells.shape}", items, cells.size)
        if cells.nbytes > MAX_DIGEST_BYTES:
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

    def _series(self, series: Any) -> Node:
        is_small = self._is_small(len(series) * 2)
        labels = [(".name", self.read(series.name)), (".index", self._index(series.index, is_small))]
        cells = self._column(series, is_small)
        return record(type(series).__name__, [(".dtype", str(series.dtype)), *labels, (".iloc", cells)])

    def _data_frame(self, table: Any) -> Node:
        rows, count = table.shape
        if count * NODES_PER_COLUMN > self._left:
            return None
        self._left -= count * NODES_PER_COLUMN
        is_small = self._is_small((rows + NODES_PER_COLUMN) * (count + 1))
        parts = [(".shape", repr(table.shape)), (".columns", self._index(table.columns, True))]
        parts.append((".index", self._index(table.index, is_small)))
        for position, label in enumerate(arrays.Cells(table.columns)):
            column = table.iloc[:, position]
            path = f"[{preview(label)}]" if table.columns.is_unique else f".iloc[:, {position}]"
            parts += [(f"{path}.dtype", str(column.dtype)), (f"{path}.iloc", self._column(column, is_small))]
        return record(type(table).__name__, parts)

    def _index(self, index: Any, is_small: bool) -> Node:
        if arrays.is_a(index, "pandas", "RangeIndex"):
            return repr(index)
        # A slice of it, since an index keeps the array that it has once been asked for.
        cells = self._column(index[:], is_small)
        return record(type(index).__name__, [(".names", self.read(list(index.names))), ("", cells)])

    def _column(self, column: Any, is_small: bool) -> Node:
        is_numpys = arrays.is_a(column.dtype, "numpy", "dtype") and not arrays.is_a(column, "pandas", "MultiIndex")
        if self._left < 0 or len(column) > (MAX_DIGEST_BYTES // 8 if is_numpys else MAX_DIGEST_ITEMS):
            return None
        if is_small:
            return self._array(column.to_numpy() if is_numpys else column.to_numpy(dtype=object))
        if is_numpys:
            return self._array_digest("column", column.to_numpy())
        hashes = sys.modules["pandas"].util.hash_pandas_object(column, index=False)
        return self._array_digest("column", hashes.to_numpy())


def record(name: str, parts: Fields) -> Node:
    return {"type": name, "fields": parts}


def is_told_by_repr(value: object) -> bool:
    kind = type(value)
    if any(arrays.is_a(value, *name) for name in (("enum", "Enum"), ("numpy", "generic"), ("numpy", "dtype"))):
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
    if arrays.is_a(value, "enum", "Enum"):
        return f"{type(value).__name__}.{value._name_ or value._value_}"
    text = own_repr(value, preview) if is_trusted(type(value)) else None
    # That is how the standard library abbreviates.
    return None if text is None or "..." in text else shortened(LINE_BREAK.sub(" ", IDENTITY.sub("", text)))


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
    return "…#" + blake2b(data, digest_size=8).hexdigest()
