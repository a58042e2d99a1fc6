"""numpy's arrays and pandas' tables, in a form that says their shape and type before their cells.

Neither library is imported here. A program that holds such a value has loaded it.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

# numpy's letters for the types of booleans, numbers and times.
NUMERIC = "biufcmM"


class Text(NamedTuple):
    """Shown as it is, without quotes."""

    text: str


class Cells:
    """The items along the first axis of an array, a column or an index."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[object]:
        for index in range(len(self.source)):
            item = self.source[index]
            yield Cells(item) if is_array(item) and self.source.ndim > 1 else plain(item)


class Columns:
    """A table's columns, each with its label. They are taken by position, as labels may repeat."""

    def __init__(self, table: Any, *, types_only: bool = False) -> None:
        self._table = table
        self._types_only = types_only

    def __len__(self) -> int:
        return len(self._table.columns)

    def __iter__(self) -> Iterator[tuple[object, object]]:
        for index, label in enumerate(Cells(self._table.columns)):
            column = self._table.iloc[:, index]
            yield label, Text(str(column.dtype)) if self._types_only else Cells(column.array)


def is_a(value: object, module: str, name: str) -> bool:
    # Attribute access would set off a lazy module.
    loaded = sys.modules.get(module)
    kind = object.__getattribute__(loaded, "__dict__").get(name) if loaded is not None else None
    return isinstance(kind, type) and issubclass(type(value), kind)


def is_array(value: object) -> bool:
    return is_a(value, "numpy", "ndarray")


def is_table(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame") or is_a(value, "pandas", "Series")


def entries(table: Any, start: int, stop: int) -> Iterator[tuple[object, object]]:
    """Some of a data frame's columns, or of a series' values, with their labels."""
    labels = table.index if table.ndim == 1 else table.columns
    for index in range(start, stop):
        yield plain(labels[index]), table.iloc[index] if table.ndim == 1 else table.iloc[:, index]


def plain(item: Any) -> object:
    """`1.5` for `np.float64(1.5)`, since the type has been said."""
    return Text(str(item)) if is_a(item, "numpy", "generic") and item.dtype.kind in NUMERIC else item


def without_subclass(array: Any) -> Any:
    """A matrix's rows are matrices, without end. A masked array is kept, as it shows which cells are masked."""
    return array if is_a(array, "numpy.ma", "MaskedArray") else sys.modules["numpy"].asarray(array)


def parts(value: Any) -> list[tuple[str, object]] | None:
    """What a preview shows of an array or a table. None for any other value."""
    if is_array(value):
        array = without_subclass(value)
        data = Cells(array) if array.ndim else plain(array[()])
        return None if data is value else [("shape", array.shape), ("dtype", Text(str(array.dtype))), ("data", data)]
    if is_a(value, "pandas", "Series"):
        head = [("shape", value.shape), ("dtype", Text(str(value.dtype))), ("name", value.name)]
        return [*head, ("index", Cells(value.index)), ("data", Cells(value.array))]
    if is_a(value, "pandas", "DataFrame"):
        head = [("shape", value.shape), ("dtypes", Columns(value, types_only=True))]
        return [*head, ("index", Cells(value.index)), ("data", Columns(value))]
    return None
