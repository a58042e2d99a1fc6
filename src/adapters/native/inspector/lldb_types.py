"""LLDB's types. It has no Rust of its own, and presents Rust's types as C++."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import lldb

from .values import TAG, Failure, Field, Type, Value

CLASSES = {
    lldb.eTypeClassPointer: "pointer",
    lldb.eTypeClassReference: "reference",
    lldb.eTypeClassArray: "array",
    lldb.eTypeClassStruct: "struct",
    lldb.eTypeClassClass: "struct",
    lldb.eTypeClassUnion: "union",
    lldb.eTypeClassEnumeration: "enum",
}
BASICS = {
    lldb.eBasicTypeVoid: "void",
    lldb.eBasicTypeBool: "bool",
    lldb.eBasicTypeWChar: "char",
    lldb.eBasicTypeChar16: "char",
    lldb.eBasicTypeChar32: "char",
}
C_NAMES = {
    "unsigned char": "u8",
    "signed char": "i8",
    "unsigned short": "u16",
    "unsigned int": "u32",
    "unsigned long": "u64",
    "unsigned __int128": "u128",
    "short": "i16",
    "int": "i32",
    "long": "i64",
    "__int128": "i128",
    "float": "f32",
    "double": "f64",
    "char32_t": "char",
}
C_NAME = rf"(?<![\w:])({'|'.join(C_NAMES)})(?![\w:])"
KNOWN: dict[tuple[str, bool], list[LldbType]] = {}


def type_of(native: Any, rust: bool) -> LldbType:
    namesakes = KNOWN.setdefault((native.GetName() or "", rust), [])
    for known in namesakes:
        if known.native == native:
            return known
    namesakes.append(LldbType(native, rust))
    return namesakes[-1]


class LldbType(Type):
    target_of_debugger: Any = None

    def __init__(self, native: Any, rust: bool) -> None:
        self.native = native
        self.real = real = native.GetCanonicalType()
        flags = real.GetTypeFlags()
        kind = CLASSES.get(real.GetTypeClass(), "other")
        if real.GetTypeClass() == lldb.eTypeClassBuiltin:
            number = "float" if flags & lldb.eTypeIsFloat else "int" if flags & lldb.eTypeIsInteger else "other"
            is_char = real.GetUnqualifiedType().GetName() == "char"
            kind = "char" if is_char else BASICS.get(real.GetBasicType(), number)
        elif kind == "enum":
            flags = real.GetEnumerationIntegerType().GetCanonicalType().GetTypeFlags()
        super().__init__(native.GetName() or "", kind, real.GetByteSize(), bool(flags & lldb.eTypeIsSigned), rust)
        if rust:
            self.speak_rust()
        else:
            self.name = native.GetDisplayTypeName() or self.name

    def speak_rust(self) -> None:
        if self.kind == "char" and self.size == 1:
            self.kind = "int"
        if self.kind == "int":
            self.name = f"{'i' if self.signed else 'u'}{8 * self.size}"
        elif self.kind == "float":
            self.name = f"f{8 * self.size}"
        elif self.kind == "char":
            self.name = "char"
        elif self.kind == "array":
            self.name = f"[{self.target.name}; {self.size // (self.target.size or 1)}]"
        elif self.kind == "pointer":
            self.name = (
                "*" + self.name.rstrip("* ") if self.real.GetPointeeType().IsAggregateType() else "*" + self.target.name
            )
        elif self.kind in ("struct", "union") and self.real.GetFieldAtIndex(0).GetName() == "$variants$":
            self.kind = "variants"
        # LLDB rebuilds the names of generic types with C's names for the arguments.
        self.name = re.sub(C_NAME, lambda match: C_NAMES[match.group()], self.name).replace(" >", ">")

    @cached_property
    def canonical(self) -> str:
        return str(self.real.GetUnqualifiedType().GetName())

    @cached_property
    def fields(self) -> list[Field]:
        if self.kind not in ("struct", "union", "variants"):
            return []
        real = self.real
        # A virtual base has no fixed place.
        virtual = {real.GetVirtualBaseClassAtIndex(i).GetName() for i in range(real.GetNumberOfVirtualBaseClasses())}
        bases = [real.GetDirectBaseClassAtIndex(i) for i in range(real.GetNumberOfDirectBaseClasses())]
        found = [self.field_of(base, True) for base in bases if base.GetName() not in virtual]
        return found + [self.field_of(real.GetFieldAtIndex(i), False) for i in range(real.GetNumberOfFields())]

    def field_of(self, member: Any, is_base: bool) -> Field:
        bits = member.GetBitfieldSizeInBits() if member.IsBitfield() else 0
        return Field(
            member.GetName() or "", type_of(member.GetType(), self.rust), member.GetOffsetInBits(), bits, is_base
        )

    @cached_property
    def target(self) -> Type:
        if self.kind == "array":
            return type_of(self.real.GetArrayElementType(), self.rust)
        source = self.native if self.native.GetTypeClass() == self.real.GetTypeClass() else self.real
        return type_of(source.GetDereferencedType() if self.kind == "reference" else source.GetPointeeType(), self.rust)

    @cached_property
    def enumerators(self) -> dict[int, str]:
        members = reversed(list(self.real.GetEnumMembers()))
        return {each.GetValueAsUnsigned() % (1 << 8 * self.size): each.GetName() for each in members}

    def argument(self, index: int) -> Type:
        found = self.real.GetTemplateArgumentType(index)
        return type_of(found, self.rust) if found.IsValid() else super().argument(index)

    def native_at(self, address: int) -> Any:
        target = LldbType.target_of_debugger
        return target.CreateValueFromAddress("value", target.ResolveLoadAddress(address), self.real)

    def whole_object(self, value: Value) -> Value:
        if value.address is None or not self.real.IsPolymorphicClass():
            return value
        pointer = self.native_at(value.address).AddressOf().GetDynamicValue(lldb.eDynamicDontRunTarget)
        found = pointer.Dereference().GetType()
        return value.at(type_of(found, False), pointer.GetValueAsUnsigned()) if found.GetByteSize() else value

    def virtual_bases(self, value: Value) -> list[Value]:
        """Under the Itanium ABI, which LLDB knows, the vtable says where each lies."""
        real = self.real
        names = {real.GetVirtualBaseClassAtIndex(i).GetName() for i in range(real.GetNumberOfVirtualBaseClasses())}
        found: dict[str, Value] = {}
        pending = [self.native_at(value.address)] if names and value.address is not None else []
        while pending:
            native = pending.pop()
            for child in (native.GetChildAtIndex(i) for i in range(native.GetType().GetNumberOfDirectBaseClasses())):
                if child.GetName() == child.GetTypeName():
                    pending.append(child)
                if child.GetName() in names:
                    found[child.GetName()] = value.at(type_of(child.GetType(), False), child.GetLoadAddress())
        return list(found.values())

    def is_plain(self) -> bool:
        return not self.real.GetNumberOfMemberFunctions() and not self.real.IsPolymorphicClass()

    def layouts(self) -> list[list[Field]] | None:
        if self.kind != "variants":
            return None
        # LLDB gives the tag's offset in bytes as its width in bits, and moves the data, which starts at 0, after it.
        return [
            [Field(f.name, f.type, f.bit_offset + 8 * f.bit_size if f.name == TAG else 0) for f in variant.type.fields]
            for variant in self.fields[0].type.fields
        ]

    @cached_property
    def tags(self) -> tuple[Field | None, dict[int, Field], Field | None, bool]:
        """The tag, the variants by their tags' low 32 bits (all that LLDB keeps), the variant for any other tag, and
        whether the tags have their top bit set."""
        tag, tagged, other = None, {}, None
        variants = zip(self.fields[0].type.fields, self.layouts() or [])
        for position, (variant, (*marks, payload)) in enumerate(variants):
            number = variant.name.rpartition("$")[2]
            if marks and number:
                tag = marks[0]
                # Of a tag of 128 bits LLDB keeps nothing. Those count up from 0.
                tagged[position if tag.type.size > 8 else int(number) % (1 << min(32, 8 * tag.type.size))] = payload
            else:
                other = payload
        high = bool(tag and other and tag.type.size == 8 and is_capacity(other.type, tag.bit_offset))
        return tag, tagged, other, high

    def variant(self, value: Value) -> Value:
        if not self.fields[0].type.fields:
            raise Failure("an enum without variants")
        tag, tagged, other, high = self.tags
        chosen = other
        if tag and other and tag.type.size > 8 and not self.name.startswith("core::option::Option<core::num::"):
            raise Failure("LLDB cannot tell this enum's variant")
        if tag:
            number = int.from_bytes(value.field(tag).read(), "little")
            if other is None or (number >> 63 if high else number >> 32 == 0):
                chosen = tagged.get(number & 0xFFFFFFFF, other)
        if chosen is None:
            raise Failure("not initialized, or corrupt")
        return value.field(chosen)


def is_capacity(type_: Type, bit_offset: int) -> bool:
    """Whether a Vec's capacity lies there. It never has its top bit set, so enums keep their tags in that range."""
    if type_.name.endswith(("::UsizeNoHighBit", "raw_vec::Cap")):
        return True
    fields = type_.fields
    if isinstance(type_, LldbType) and type_.kind == "variants":
        other = type_.tags[2]
        fields = [other] if other else []
    inside = (field for field in fields if 0 <= bit_offset - field.bit_offset < 8 * field.type.size)
    return any(is_capacity(field.type, bit_offset - field.bit_offset) for field in inside)
