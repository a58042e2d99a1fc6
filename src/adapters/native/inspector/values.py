"""Types and values, the same under each debugger. A value is a type laid over bytes of the program."""

from __future__ import annotations

import struct
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .model import Program

INTEGERS = ("int", "bool", "char", "enum")
NUMBERS = (*INTEGERS, "float")
TAG = "$discr$"
FLOAT_FORMATS = {4: "=f", 8: "=d"}
UNSET, MOVED, FREED = "<uninitialized>", "<moved>", "<freed>"


class Failure(Exception):
    """A failure whose words are fit for the user."""


class Absent(Failure):
    """A place that holds no value. The words stand where the value would."""


class Field(NamedTuple):
    name: str
    type: Type
    bit_offset: int
    bit_size: int = 0
    is_base: bool = False


class Type:
    """A primitive type. Each debugger extends it for the program's own types.

    `kind` is one of NUMBERS, or pointer, reference, array, struct, union, variants (a Rust enum with data), void,
    text (a string literal) or other.
    """

    def __init__(self, name: str, kind: str, size: int, signed: bool = False, rust: bool = False) -> None:
        self.name = name
        self.kind = kind
        self.size = size
        self.signed = signed
        self.rust = rust

    @cached_property
    def canonical(self) -> str:
        """The name behind any typedefs."""
        return self.name

    @cached_property
    def fields(self) -> list[Field]:
        return []

    @cached_property
    def target(self) -> Type:
        """What a pointer points at, or what an array holds."""
        raise Failure(f"{self.name} is not a pointer")

    @cached_property
    def enumerators(self) -> dict[int, str]:
        return {}

    def argument(self, index: int) -> Type:
        raise Failure(f"{self.name} has no type argument {index}")

    def variant(self, value: Value) -> Value:
        """The variant that a Rust enum holds, as a struct."""
        raise Failure(f"{value.type.name} has no variants")

    def layouts(self) -> list[list[Field]] | None:
        """The fields of each variant, starting with one named TAG if it has a tag, if the debugger tells."""
        return None

    def whole_object(self, value: Value) -> Value:
        """The object of the most derived C++ class that the value is a part of."""
        return value

    def virtual_bases(self, value: Value) -> list[Value]:
        return []

    def is_plain(self) -> bool:
        """Whether a C++ class is known to be passed as a C struct would be."""
        return False


class PointerType(Type):
    def __init__(self, target: Type, size: int) -> None:
        super().__init__(target.name + " *", "pointer", size, rust=target.rust)
        self.__dict__["target"] = target


class ArrayType(Type):
    def __init__(self, item: Type, count: int) -> None:
        super().__init__(f"[{item.name}]", "array", count * item.size, rust=item.rust)
        self.__dict__["target"] = item


class Value:
    """Lives at `address`, or is just `data`. With an `absence`, which says why, its memory means nothing."""

    def __init__(
        self, program: Program, type_: Type, address: int | None, data: bytes | None = None, absence: str = ""
    ) -> None:
        self.program = program
        self.type = type_
        self.address = address
        self.data = data
        self.absence = absence

    def read(self) -> bytes:
        if self.absence:
            raise Absent(self.absence)
        if self.data is not None:
            return self.data
        if self.address is None:
            raise Failure("optimized out")
        return self.program.read(self.address, self.type.size) if self.type.size else b""

    def integer(self) -> int:
        return int.from_bytes(self.read(), "little", signed=self.type.signed)

    def number(self) -> float:
        if self.type.kind != "float":
            return self.integer()
        if self.type.size not in FLOAT_FORMATS:
            return float(self.program.spell(self))
        return float(struct.unpack(FLOAT_FORMATS[self.type.size], self.read())[0])

    def at(self, type_: Type, address: int) -> Value:
        return Value(self.program, type_, address)

    def part(self, type_: Type, offset: int) -> Value:
        if self.data is not None:
            return Value(self.program, type_, None, self.data[offset : offset + type_.size])
        return Value(self.program, type_, None if self.address is None else self.address + offset, None, self.absence)

    def field(self, field: Field) -> Value:
        offset, shift = divmod(field.bit_offset, 8)
        if not field.bit_size:
            return self.part(field.type, offset)
        span = Type("", "int", (shift + field.bit_size + 7) // 8)
        bits = wrap(self.part(span, offset).integer() >> shift, field.bit_size, field.type.signed)
        return make(self.program, field.type, bits)

    def member(self, name: str) -> Value | None:
        """The field of that name, here, in a base class or in an anonymous member."""
        for field in self.type.fields:
            if field.name == name and not field.is_base:
                return self.field(field)
        inner = (self.field(field).member(name) for field in self.type.fields if field.is_base or not field.name)
        return next((found for found in inner if found), None)

    def get(self, *path: str) -> Value:
        value = self
        for name in path:
            found = value.member(name)
            if found is None:
                raise Failure(f"{value.type.name} has no field {name}")
            value = found
        return value

    def core(self) -> Value:
        """The pointer or number inside any layers of wrappers, such as NonNull or Atomic."""
        value = self
        while value.type.kind in ("struct", "union"):
            sized = [field for field in value.type.fields if field.type.size]
            if not sized:
                break
            value = value.field(sized[0])
        return value

    def follow(self) -> Value:
        return self.at(self.type.target, self.integer())


def wrap(number: int, bits: int, signed: bool) -> int:
    number &= (1 << bits) - 1
    return number - (1 << bits) if signed and number >> (bits - 1) else number


def make(program: Program, type_: Type, number: float) -> Value:
    """A value that lives nowhere, converted as a C cast would convert it."""
    if type_.kind == "float":
        return Value(program, type_, None, struct.pack(FLOAT_FORMATS[type_.size], number))
    whole = bool(number) if type_.kind == "bool" else int(number)
    return Value(program, type_, None, wrap(whole, type_.size * 8, False).to_bytes(type_.size, "little"))
