"""Reads the Rust types that hide what they hold: trait objects, errors and JSON values.

Each goes by private names or layouts. Where those change, the value is shown by its fields or its type alone.
"""

from __future__ import annotations

import os
import re

from . import heap
from .values import Type, Value, make
from .views import View, opaque, record, string

# These read as the one field that they have.
WRAPPERS = ("serde_json::number::Number", "serde_json::map::Map<", "anyhow::wrapper::")
JSON_ENUMS = ("serde_json::value::Value", "serde_json::number::N")
IO_ERROR = "std::io::error::Error"
# The two low bits of an `io::Error` say what the others are.
STATIC_MESSAGE, CUSTOM, OS_CODE = 0, 1, 2
# A vtable has a destructor, a size and an alignment before its methods.
FUNCTION_SLOTS = (0, 3, 4)


def shown_as(value: Value) -> Value | None:
    """The value inside that reads in place of this one. Its methods are not this one's."""
    type_ = value.type
    if type_.name in JSON_ENUMS and type_.kind == "variants":
        return type_.variant(value).member("__0")
    if type_.name.startswith(WRAPPERS) and len(type_.fields) == 1:
        return value.field(type_.fields[0])
    return inside_anyhow(value) if type_.name == "anyhow::Error" else None


def inside_anyhow(error: Value) -> Value | None:
    """It points at a vtable and then the error. The vtable's destructor has a variable with the whole type."""
    program, address = error.program, heap.live(error.program, error.core().integer())
    destructor = program.function_at(program.word(program.word(address)))
    for type_ in program.types_in(destructor) if destructor else ():
        pointer = error.at(type_, address).core().type
        inner = error.at(pointer.target, address).member("_object") if pointer.kind == "pointer" else None
        if inner and pointer.target.name != error.core().type.target.name:
            return inner
    return None


def behind_trait(value: Value) -> Value | None:
    """A vtable names no type, but its destructor and its first methods take a pointer to one."""
    if not value.type.name.startswith(("&dyn", "&mut dyn", "&(dyn", "alloc::boxed::Box<")):
        return None
    program, table = value.program, value.get("vtable").integer()
    size = program.word(table, 1)
    for slot in FUNCTION_SLOTS[:2]:
        function = program.function_at(program.word(table, slot))
        receiver = function.first_parameter if function else None
        if receiver and receiver.kind == "pointer" and receiver.target.size == size:
            return value.at(receiver.target, heap.live(program, value.get("pointer").integer()))
    return None


def trait_view(value: Value, name: str) -> View:
    """For a vtable from the standard library, which ships with symbols and no types."""
    program, table, address = value.program, value.get("vtable").integer(), value.get("pointer").integer()
    symbols = " ".join(program.symbol(program.word(table, slot)) for slot in FUNCTION_SLOTS)
    if re.search(r"from(::|\.\.)StringError", symbols):
        capacity, text, length = (program.word(heap.live(program, address), index) for index in range(3))
        if length <= capacity < text:
            return string(program, text, length)
    return opaque(f"<{name}>")


def io_error_view(error: Value) -> View:
    """The types of what it may hold are those of a marker, `PhantomData<ErrorData<Box<Custom>>>`."""
    bits, marker = error.core().integer(), error.get("repr", "__1").type
    variants = (layout[-1].type for layout in marker.argument(0).layouts() or [])
    held = {re.findall(r">::(\w+)", variant.name)[-1]: variant.fields[0].type for variant in variants}
    if bits & 3 == OS_CODE:
        code = make(error.program, Type("i32", "int", 4, True, True), bits >> 32)
        message = Value(error.program, Type("&str", "text", 0), None, os.strerror(code.integer()).encode())
        return record("Os", (" { ", " }"), [("code", code), ("message", message)])
    if bits & 3 not in (STATIC_MESSAGE, CUSTOM):
        return record("Kind", "()", [("0", make(error.program, held["Simple"], bits >> 32))])
    title, variant = ("Custom", "Custom") if bits & 3 == CUSTOM else ("Error", "SimpleMessage")
    inner = error.at(held[variant].target, heap.live(error.program, bits & ~3))
    return record(title, (" { ", " }"), [(field.name, inner.field(field)) for field in inner.type.fields])
