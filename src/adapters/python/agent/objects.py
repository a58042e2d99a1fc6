"""What a value stores, read without running the program's code."""

from __future__ import annotations

import collections
import contextlib
import types
from collections.abc import Iterable, Iterator
from typing import Any

VIEWS = tuple(type(view) for it in ({0: 0}, collections.OrderedDict()) for view in (it.keys(), it.values(), it.items()))
SEQUENCES: tuple[type, ...] = (list, tuple, set, frozenset, collections.deque, *VIEWS)
MAPPINGS = (dict, types.MappingProxyType)
COLLECTIONS = (*SEQUENCES, *MAPPINGS, collections.OrderedDict)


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
                if isinstance(slot, types.MemberDescriptorType):
                    with contextlib.suppress(AttributeError):
                        yield name, slot.__get__(value)
    if issubclass(type(value), BaseException):
        yield "args", object.__getattribute__(value, "args")
    with contextlib.suppress(AttributeError, TypeError):
        yield from [(str(name), item) for name, item in object.__getattribute__(value, "__dict__").items()]
