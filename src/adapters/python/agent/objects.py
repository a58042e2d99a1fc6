"""What a value stores, read without running the program's code."""

from __future__ import annotations

import collections
import contextlib
import types
from collections.abc import Iterable, Iterator
from typing import Any

VIEWS = tuple(type(view) for it in ({0: 0}, collections.OrderedDict()) for view in (it.keys(), it.values(), it.items()))
SEQUENCES: tuple[type, ...] = (list, tuple, set, frozenset, collections.deque, *VIEWS)
SIMPLE = frozenset((type(None), bool, int, float, complex, str, bytes))
SIMPLE_IDS = frozenset(map(id, SIMPLE))
MAPPINGS = (dict, types.MappingProxyType)
COLLECTIONS = (*SEQUENCES, *MAPPINGS, collections.OrderedDict)
IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
WRITTEN_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE
BUILT_IN_GETTERS = (types.GetSetDescriptorType, types.MemberDescriptorType)


def are_simple(values: Iterable[object]) -> bool:
    """Classes are told by their ids, since hashing one may run its metaclass's code."""
    return SIMPLE_IDS.issuperset(map(id, map(type, values)))


def collection_of(value: object) -> Any:
    """The built-in class that holds the value's items. A subclass's own methods may hide them, or do anything."""
    return next((base for base in type(value).__mro__ if base in COLLECTIONS), None)


def size(value: object) -> int:
    """How many items a collection has. Other iterables have none here, since reading them could use them up."""
    base = collection_of(value)
    return int(base.__len__(value)) if base else 0


def items_of(value: object) -> Iterable[Any]:
    """A collection's items, which for a mapping are pairs."""
    base = collection_of(value)
    items: Iterable[Any] = base.items(value) if issubclass(base, MAPPINGS) else base.__iter__(value)
    return items


def fields(value: object) -> list[tuple[str, object]]:
    """What an object stores. Properties are left alone, since reading one can change the program."""
    return list(stored(value))


def stored(value: object) -> Iterator[tuple[str, object]]:
    for base in reversed(type(value).__mro__):
        if "__slots__" in vars(base):
            for name, slot in vars(base).items():
                if type(slot) is types.MemberDescriptorType:
                    with contextlib.suppress(AttributeError):
                        yield name, slot.__get__(value)
    if issubclass(type(value), BaseException):
        yield "args", vars(BaseException)["args"].__get__(value)
    # A proxy may have a property of this name.
    getters = (vars(base).get("__dict__") for base in type(value).__mro__)
    getter: Any = next((it for it in getters if type(it) in BUILT_IN_GETTERS), None)
    if getter is not None:
        with contextlib.suppress(AttributeError, TypeError):
            yield from [(str(name), item) for name, item in list(getter.__get__(value).items())]


def is_written_in_python(kind: type) -> bool:
    """A class that C code makes can have the flag too, but then it also has a `__new__` of its own, written in C."""
    has_own_constructor = type(vars(kind).get("__new__")) is types.BuiltinFunctionType
    return bool(kind.__flags__ & WRITTEN_IN_PYTHON) and not kind.__flags__ & IMMUTABLE and not has_own_constructor
