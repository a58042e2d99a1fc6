"""gdb's types."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import gdb

from .model import Failure, Field, Type, Value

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

    def variant(self, value: Value) -> Value:
        """gdb leaves in an enum's type only the variant that the value holds."""
        if has_wide_tag(self.real):
            raise Failure(WIDE_TAG)
        held = [field.name for field in native_of(value).type.fields() if field.name and not field.artificial]
        if len(held) != 1:
            raise Failure("not initialized, or corrupt")
        field = self.real[held[0]]
        return value.part(GdbType(field.type, True), field.bitpos // 8)


def is_enum(native: Any) -> bool:
    """Its fields are its variants: each has a type that is named after both."""
    named = [field for field in native.fields() if field.name and not field.artificial]
    return bool(named) and all(field.type.name == f"{native.name}::{field.name}" for field in named)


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
