"""The forms in which a value is shown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Callable, Union

from .values import Failure, Type, Value

if TYPE_CHECKING:
    from .model import Program

Child = tuple[Union[str, Value], Value]


class View:
    """How a value reads: as `text` alone, as a string, or as `count` children between brackets.

    A child's key is a field's name, a map's key, or "" for an item of a sequence. `children` takes a first index.
    """

    def __init__(
        self,
        text: str = "",
        brackets: Sequence[str] = ("", ""),
        count: int = 0,
        children: Callable[[int], Iterator[Child]] = lambda _: iter(()),
        string: Callable[[int], bytes] | None = None,
    ) -> None:
        self.text = text
        self.brackets = brackets
        self.count = count
        self.children = children
        # Reads at most so many bytes of a string of `count` bytes.
        self.string = string
        self.is_collection = False
        # The items lie side by side in memory.
        self.is_contiguous = False
        # There is more to the value than can be read.
        self.is_partial = False
        # For a pointer, what it points at; or if that is not shown, a text that is the same in every run.
        self.pointee: Value | None = None
        self.without_address = ""


def opaque(text: str) -> View:
    view = View(text)
    view.is_partial = True
    return view


def collection(brackets: str, count: int, children: Callable[[int], Iterator[Child]]) -> View:
    if not 0 <= count < 1 << 48:
        raise Failure("not initialized, or corrupt")
    view = View("", brackets, count, children)
    view.is_collection = True
    return view


def sequence(count: int, item: Callable[[int], Value]) -> View:
    return collection("[]", count, lambda start: (("", item(index)) for index in range(start, count)))


def array(owner: Value, item: Type, address: int, count: int) -> View:
    view = sequence(count, lambda index: owner.at(item, address + index * item.size))
    view.is_contiguous = True
    return view


def record(title: str, brackets: Sequence[str], children: Sequence[Child]) -> View:
    return View(title, brackets, len(children), lambda start: iter(children[start:]))


def string(program: Program, address: int, length: int) -> View:
    if length >= 1 << 48:
        raise Failure("not initialized, or corrupt")
    return View(count=length, string=lambda most: program.read(address, min(most, length)) if length else b"")
