"""Reads what a function has just returned on x86-64. Debuggers apply C's convention to Rust too, and misread pairs."""

from __future__ import annotations

from typing import Callable, NamedTuple

from .model import Frame, Program
from .values import NUMBERS, TAG, Field, Type, Value


class Leaf(NamedTuple):
    offset: int
    size: int
    is_float: bool


class Unknown(Exception):
    """The convention for this type cannot be told from its debug information."""


def returned(type_: Type, caller: Frame) -> Value | None:
    program = caller.program
    if not program.is_x86_64 or type_.kind == "void" or not type_.size:
        return None
    try:
        pieces = rust_pieces(type_) if type_.rust else c_pieces(type_)
    except Unknown:
        return None
    if pieces is None:
        return Value(program, type_, int.from_bytes(caller.register("rax"), "little"))
    return joined(program, type_, pieces, caller.register)


def joined(program: Program, type_: Type, pieces: list[Leaf], register: Callable[[str], bytes]) -> Value:
    data = bytearray(type_.size)
    registers = {False: ["rax", "rdx"], True: ["xmm0", "xmm1"]}
    for offset, size, is_float in pieces:
        data[offset : offset + size] = register(registers[is_float].pop(0))[:size]
    # Only the lowest bit of a register is defined for a boolean, and for the tag of an enum of two variants.
    layouts = type_.layouts() or []
    if type_.rust and pieces and (type_.kind == "bool" or (len(layouts) == 2 and has_own_tag(layouts, pieces))):
        data[: pieces[0].size] = (data[0] & 1).to_bytes(pieces[0].size, "little")
    for field in type_.fields:
        if type_.rust and field.type.kind == "bool":
            data[field.bit_offset // 8] &= 1
    return Value(program, type_, None, bytes(data))


def has_own_tag(layouts: list[list[Field]], pieces: list[Leaf]) -> bool:
    return len(pieces) == 2 and all(layout and layout[0].name == TAG for layout in layouts)


def leaves(type_: Type, offset: int = 0) -> set[Leaf]:
    if not type_.size:
        return set()
    if type_.kind in (*NUMBERS, "pointer", "reference") and type_.size <= 8:
        return {Leaf(offset, type_.size, type_.kind == "float")}
    if type_.kind == "array" and not type_.rust:
        starts = range(offset, offset + type_.size, type_.target.size)
        return {leaf for start in starts for leaf in leaves(type_.target, start)}
    layouts = type_.layouts() if type_.kind == "variants" else [type_.fields] if type_.kind == "struct" else None
    if layouts is None or not (type_.rust or type_.is_plain()):
        raise Unknown
    fields = [field for layout in layouts for field in layout]
    if any(field.bit_size for field in fields):
        raise Unknown
    return {leaf for field in fields for leaf in leaves(field.type, offset + field.bit_offset // 8)}


def words(size: int) -> list[Leaf]:
    return [Leaf(offset, min(8, size - offset), False) for offset in range(0, size, 8)]


def rust_pieces(type_: Type) -> list[Leaf] | None:
    """The parts that come back in registers, in order; None for a value that comes back in memory."""
    if type_.kind == "int":
        return words(type_.size)
    if type_.size > 16:
        # Option<u128> is a pair, for which the compiler makes its own arrangements.
        if type_.size == 32 and "128" in type_.name:
            raise Unknown
        return None
    found = sorted(leaves(type_))
    if len(found) == 1 or (len(found) == 2 and found[0].offset + found[0].size <= found[1].offset):
        # An enum that hides its tag in one of several variants with data may or may not count as a pair.
        layouts = type_.layouts() or []
        filled = [layout for layout in layouts if any(field.name != TAG and leaves(field.type) for field in layout)]
        if len(filled) > 1 and not has_own_tag(layouts, found):
            raise Unknown
        return found
    return words(type_.size) if type_.size <= 8 else None


def c_pieces(type_: Type) -> list[Leaf] | None:
    if type_.size > 16 and type_.kind in ("struct", "union"):
        return None
    found = leaves(type_)
    if any(leaf.offset % leaf.size for leaf in found):
        raise Unknown
    return [
        word._replace(is_float=all(leaf.is_float for leaf in found if leaf.offset // 8 == word.offset // 8))
        for word in words(type_.size)
    ]
