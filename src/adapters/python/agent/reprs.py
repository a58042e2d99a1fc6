"""Gets a value's own repr where that cannot change the program, do I/O or take long.

A repr that is written in C or belongs to the standard library is called, unless it could call one that is not. Any
other is called only if it does no more than format the object's fields, and then on a stand-in that has only those.
"""

from __future__ import annotations

import dis
import functools
import gc
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

from .files import STANDARD_LIBRARY, real
from .objects import COLLECTIONS, SIMPLE, size, stored

# These packages' reprs format only their own values.
SELF_CONTAINED = {"pathlib", "uuid", "fractions", "ipaddress", "logging", "threading", "socket", "numpy", "pandas"}
TRUSTED_PACKAGES = SELF_CONTAINED | sys.stdlib_module_names
WRITTEN_IN_C: tuple[type, ...] = (types.WrapperDescriptorType, types.BuiltinFunctionType, type)
# Their reprs name them, and show nothing that they refer to.
NAMED = (type, types.ModuleType, types.FunctionType, types.GeneratorType, types.CoroutineType, types.FrameType)
MAX_REFERENTS = 500

HARMLESS_BUILTINS = {"repr", "str", "len", "type", "format", "round", "abs", "int", "float", "bool", "hex"}
# The instructions that assign to anything but a local, import, loop, or reach out of the function.
REFUSED = ("STORE_", "DELETE_", "IMPORT_", "GET_ITER", "MAKE_FUNCTION", "LOAD_DEREF")


def author_of(kind: type) -> type:
    return next(base for base in kind.__mro__ if "__repr__" in vars(base))


def package_of(kind: type) -> str:
    return str(vars(kind).get("__module__", "")).partition(".")[0]


def is_trusted(kind: type) -> bool:
    author = author_of(kind)
    method = vars(author)["__repr__"]
    package = package_of(author)
    if type(method) is types.WrapperDescriptorType or package in SELF_CONTAINED - sys.stdlib_module_names:
        return True
    file = real(getattr(getattr(method, "__code__", None), "co_filename", "<unknown>"))
    return package in sys.stdlib_module_names and file.startswith((STANDARD_LIBRARY, "<frozen "))


def shows_only_trusted(value: object) -> bool:
    """Whether the reprs of what a value holds, in its fields and their containers, are all trusted too."""
    waiting, seen = gc.get_referents(value), {id(value)}
    while waiting and len(seen) < MAX_REFERENTS:
        part = waiting.pop()
        kind = type(part)
        if kind in SIMPLE or id(part) in seen or issubclass(kind, NAMED):
            continue
        seen.add(id(part))
        if not is_trusted(kind) or size(part) > MAX_REFERENTS:
            return False
        if issubclass(kind, (*COLLECTIONS, types.MethodType, functools.partial, BaseException)):
            waiting += gc.get_referents(part)
    return not waiting


def calls_replacement(value: object) -> bool:
    """Whether a trusted repr uses a method that a subclass, or a mock on the object, has replaced."""
    kind = type(value)
    code = getattr(vars(author_of(kind))["__repr__"], "__code__", None)
    if code is None:
        return False
    theirs = (base for base in kind.__mro__[:-1] if package_of(base) not in TRUSTED_PACKAGES)
    members = [*stored(value), *(member for base in theirs for member in vars(base).items())]
    used = (item for name, item in members if name in code.co_names)
    return any(type(item) is property or (callable(item) and type(item) not in WRITTEN_IN_C) for item in used)


def own_repr(value: object, show: Callable[[object], str]) -> str | None:
    """None if it may not be called. `show` gives the text for one of the value's fields."""
    kind = type(value)
    if is_trusted(kind):
        is_safe = issubclass(kind, NAMED) or package_of(author_of(kind)) in SELF_CONTAINED or shows_only_trusted(value)
        return repr(value) if is_safe and is_trusted(type(kind)) and not calls_replacement(value) else None
    method = vars(author_of(kind))["__repr__"]
    if type(method) is not types.FunctionType or not only_formats(method):
        return None
    fields = {name: item if type(item) in SIMPLE else Field(item, show) for name, item in stored(value)}
    stand_in = stand_in_class(kind.__name__, kind.__qualname__, kind.__module__)()
    vars(stand_in).update(fields)
    try:
        text = method(stand_in)
    except Exception:  # It wants more than the stand-in has, such as a property.
        return None
    return text if type(text) is str else None


@functools.lru_cache(maxsize=256)
def stand_in_class(name: str, qualified: str, module: str) -> Any:
    def refuse(_: object) -> str:
        raise TypeError

    return type(name, (), {"__qualname__": qualified, "__module__": module, "__repr__": refuse})


def only_formats(method: types.FunctionType) -> bool:
    names = globals_used(method.__code__)
    if names is None or method.__defaults__ or method.__kwdefaults__:
        return False
    return names <= HARMLESS_BUILTINS and names.isdisjoint(method.__globals__)


@functools.lru_cache(maxsize=256)
def globals_used(code: types.CodeType) -> frozenset[str] | None:
    """None if the code has a refused instruction."""
    names = set()
    for before, it, after in windows(list(dis.get_instructions(code))):
        # The class of a field's wrapper is not that of the field, so only the object itself may be asked for its class.
        asks_class = it.argval == "__class__" and before.argval not in code.co_varnames[:1]
        calls_type = (before.opname, before.argval) == ("LOAD_GLOBAL", "type")
        # Nor is the wrapper the field itself.
        if it.opname == "IS_OP" and before.opname != "LOAD_CONST":
            return None
        if asks_class or (calls_type and not (it.argval in code.co_varnames[:1] and "CALL" in after.opname)):
            return None
        jumps_back = it.opcode in dis.hasjabs and it.argval <= it.offset
        if jumps_back or "BACKWARD" in it.opname or (it.opname.startswith(REFUSED) and "STORE_FAST" not in it.opname):
            return None
        if it.opname == "LOAD_GLOBAL":
            names.add(it.argval)
    return frozenset(names)


def windows(items: list[dis.Instruction]) -> Iterable[tuple[dis.Instruction, dis.Instruction, dis.Instruction]]:
    """Each instruction, between its neighbours."""
    return zip(items[:1] + items, items, items[1:] + items[-1:])  # noqa: B905


class Field:
    """A field of a stand-in. It can be shown, and a built-in container can be measured. All else raises."""

    __slots__ = ("__show", "__value")

    def __init__(self, value: object, show: Callable[[object], str]) -> None:
        self.__value, self.__show = value, show

    def __repr__(self) -> str:
        return self.__show(self.__value)

    def __str__(self) -> str:
        if type(self.__value).__str__ is not object.__str__:
            raise TypeError
        return repr(self)

    def __len__(self) -> int:
        if type(self.__value) not in COLLECTIONS:
            raise TypeError
        return size(self.__value)

    def __eq__(self, other: object) -> bool:
        raise TypeError
