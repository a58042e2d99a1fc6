"""gdb's types."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import gdb

from .values import TAG, Failure, Field, Type, Value

KINDS = {
    gdb.TYPE_CODE_ARRAY: "array",
    gdb.TYPE_CODE_BOOL: "bool",
    gdb.TYPE_CODE_CHAR: "char",
    gdb.TYPE_CODE_ENUM: "enum",
    gdb.TYPE_CODE_FLT: "float",
    gdb.TYPE_CODE_INT: "int",
    gdb.TYPE_CODE_PTR: "pointer",
    gdb.TYPE_CODE_REF: "reference",
    gdb.TYPE_CODE_RVALUE_REF: "reference",
    gdb.TYPE_CODE_STRUCT: "struct",
    gdb.TYPE_CODE_UNION: "union",
    gdb.TYPE_CODE_VOID: "void",
}
# The bytes below the stack pointer that a function may be using.
RED_ZONE = 128
WIDE_TAG = "gdb cannot read an enum with a tag of 128 bits"


class GdbType(Type):
    def __init__(self, native: Any, rust: bool) -> None:
        self.native = native
        self.real = real = native.strip_typedefs()
        kind = KINDS.get(real.code, "other")
        if kind == "int" and real.name == "char" and not rust:
            kind = "char"
        elif kind == "int" and not real.sizeof:
            kind = "void"
        elif kind == "struct" and rust and is_enum(real):
            kind = "variants"
        signed = kind in ("int", "char", "enum") and real.is_signed
        super().__init__((native.name if rust else None) or str(native), kind, real.sizeof or 0, signed, rust)

    @cached_property
    def canonical(self) -> str:
        return str(self.real.name or self.real)

    @cached_property
    def fields(self) -> list[Field]:
        if self.kind not in ("struct", "union"):
            return []
        # Static members and virtual bases have no place.
        placed = [field for field in self.real.fields() if getattr(field, "bitpos", None) is not None]
        return [
            Field(field.name or "", GdbType(field.type, self.rust), field.bitpos, field.bitsize, field.is_base_class)
            for field in placed
        ]

    @cached_property
    def target(self) -> Type:
        return GdbType(self.real.target(), self.rust)

    @cached_property
    def enumerators(self) -> dict[int, str]:
        members = reversed(self.real.fields())
        return {each.enumval % (1 << 8 * self.size): each.name.rpartition("::")[2] for each in members}

    def argument(self, index: int) -> Type:
        try:
            return GdbType(self.real.template_argument(index), self.rust)
        except RuntimeError:
            return super().argument(index)

    def is_plain(self) -> bool:
        """gdb does not list a class's methods, but spells only C's structs with their keyword."""
        return str(self.real).startswith("struct ")

    def whole_object(self, value: Value) -> Value:
        with suppress(gdb.error):
            native = native_of(value)
            if value.address is not None and native.dynamic_type.strip_typedefs().name != self.real.name:
                whole = native.address.dynamic_cast(native.dynamic_type.pointer())
                return value.at(GdbType(native.dynamic_type, False), int(whole))
        return value

    def virtual_bases(self, value: Value) -> list[Value]:
        bases = {base.name: base for base in virtual_bases_of(self.real)} if value.address is not None else {}
        return [value.at(GdbType(base, False), int(native_of(value).cast(base).address)) for base in bases.values()]

    def layouts(self) -> list[list[Field]] | None:
        """A variant has the tag unless its own data lies there."""
        if self.kind != "variants":
            return None
        tags = [Field(TAG, GdbType(each.type, True), each.bitpos) for each in self.real.fields() if each.artificial]
        variants = [Field(each.name, GdbType(each.type, True), 0) for each in self.real.fields() if not each.artificial]

        def covers(variant: Field, tag: Field) -> bool:
            return any(0 <= tag.bit_offset - each.bit_offset < 8 * each.type.size for each in variant.type.fields)

        return [[*(tag for tag in tags if not covers(variant, tag)), variant] for variant in variants]

    def variant(self, value: Value) -> Value:
        """gdb leaves in an enum's type only the variant that the value holds."""
        if has_wide_tag(self.real):
            raise Failure(WIDE_TAG)
        with in_memory(value) as stored:
            held = [field.name for field in native_of(stored).type.fields() if field.name and not field.artificial]
        if len(held) != 1:
            raise Failure("not initialized, or corrupt")
        field = self.real[held[0]]
        return value.part(GdbType(field.type, True), field.bitpos // 8)


@contextmanager
def in_memory(value: Value) -> Iterator[Value]:
    """gdb finds the variant only of a value in memory. One from registers borrows unused stack, and gives it back."""
    if value.address is not None:
        yield value
        return
    program, data = value.program, value.read()
    address = (int(gdb.newest_frame().read_register("sp")) - RED_ZONE - len(data)) & ~15
    before = program.read(address, len(data))
    program.write(address, data)
    try:
        yield value.at(value.type, address)
    finally:
        program.write(address, before)


def is_enum(native: Any) -> bool:
    """Its fields are its variants: each has a type that is named after both."""
    named = [field for field in native.fields() if field.name and not field.artificial]
    if re.search(r"\{async_\w+_env#\d+\}$", (native.name or "").partition("<")[0]):
        return True
    return bool(named) and all(field.type.name == f"{native.name}::{field.name}" for field in named)


def virtual_bases_of(native: Any) -> Iterator[Any]:
    for base in (field for field in native.fields() if field.is_base_class):
        if getattr(base, "bitpos", None) is None or base.bitpos < 0:
            yield base.type.strip_typedefs()
        yield from virtual_bases_of(base.type.strip_typedefs())


def has_wide_tag(native: Any) -> bool:
    """gdb overruns its stack, and dies, when it makes a value of such a type."""
    if native.code == gdb.TYPE_CODE_ARRAY:
        return has_wide_tag(native.target())
    if native.code not in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) or (native.sizeof or 0) < 16:
        return False
    return any(field.type.sizeof > 8 if field.artificial else has_wide_tag(field.type) for field in native.fields())


def native_of(value: Value) -> Any:
    if not isinstance(value.type, GdbType):
        raise Failure(f"{value.type.name} cannot be shown")
    if value.address is None:
        return gdb.Value(value.read(), value.type.native)
    value.read()
    return gdb.Value(value.address).cast(value.type.native.pointer()).dereference()
