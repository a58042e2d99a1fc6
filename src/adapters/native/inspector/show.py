"""Turns values into views, and views into previews of bounded length."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator
from itertools import islice

from . import heap, libstdcxx, rust, rust_opaque
from .model import Program
from .values import Absent, Failure, Type, Value
from .views import Child, View, opaque, record, sequence, string

PAGE = 4096
LONGEST_C_STRING = 1 << 24
DEPTH = 4
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0"}


def type_name(type_: Type) -> str:
    return rust.short_name(type_.name) if type_.rust else type_.name


def resolve(value: Value) -> Value:
    """Looks through references, and through Rust's smart pointers and cells."""
    if value.type.kind == "reference":
        return value.follow()
    for _ in range(16):
        inner = rust.unwrap(value) if value.type.rust else None
        if inner is None:
            break
        value = inner
    return value


def view_of(value: Value) -> View:
    value = resolve(value)
    type_ = value.type
    if value.absence:
        raise Absent(value.absence)
    if type_.rust and (inner := rust_opaque.shown_as(value)):
        return view_of(inner)
    if type_.kind == "text":
        data = value.read()
        return View(count=len(data), string=lambda most: data[:most])
    if type_.kind == "pointer":
        return pointer_view(value)
    if type_.kind == "array":
        item = type_.target
        if item.kind == "char" and item.size == 1 and type_.size:
            # What follows a terminator is usually left over, but the items stay within reach.
            head = value.read().partition(b"\0")[0]
            return View(count=len(head), string=lambda most: head[:most])
        if is_byte(item) and type_.size <= LONGEST_C_STRING and is_text(text := value.read().rstrip(b"\0")):
            return View(count=len(text), string=lambda most: text[:most])
        view = sequence(type_.size // (item.size or 1), lambda index: value.part(item, index * item.size))
        view.is_contiguous = True
        return view
    if type_.kind in ("struct", "union", "variants"):
        return rust.view(value) if type_.rust else class_view(value)
    if not type_.name:
        return opaque("<the debugger cannot read this type>")
    return View(scalar(value))


def is_byte(type_: Type) -> bool:
    return type_.kind == "int" and type_.size == 1 and not type_.rust


def is_text(data: bytes) -> bool:
    """C uses `unsigned char` for text and for numbers alike, so the bytes have to tell."""
    return len(data) > 1 and re.sub(r"[\t\r\n]", "", data.decode("utf-8", "surrogateescape")).isprintable()


def pointer_view(pointer: Value) -> View:
    program, address, target = pointer.program, pointer.integer(), pointer.type.target
    if not address:
        return View("null" if pointer.type.rust else "NULL")
    if heap.is_freed(program, address):
        return address_view(address, "(freed)")
    if target.kind in ("void", "other") or not target.size:
        symbol = program.symbol(address)
        return address_view(address, f"<{symbol}>" if symbol else "")
    try:
        if target.size == 1 and (target.kind == "char" or (is_byte(target) and is_text(c_string(program, address)))):
            return string(program, address, c_string_length(program, address))
        program.read(address, 1)
    except Failure:
        return address_view(address, "(unreadable)")
    return pointing(pointer.follow())


def address_view(address: int, note: str) -> View:
    view = View(f"{address:#x} {note}".rstrip())
    # No memory lies in the first page, so a pointer into it is a number like any other.
    view.without_address = view.text if address < PAGE else note or "(pointer)"
    return view


def pointing(target: Value) -> View:
    if target.type.kind in ("struct", "union"):
        view = view_of(target)
        view.text = f"{target.address or 0:#x} -> {view.text}"
    else:
        view = record(f"{target.address or 0:#x} -> ", ("", ""), [("*", target)])
    view.pointee = target
    return view


def c_string(program: Program, address: int) -> bytes:
    length = c_string_length(program, address)
    return program.read(address, length) if length else b""


def c_string_length(program: Program, start: int) -> int:
    address, step = start, 256
    while address - start < LONGEST_C_STRING:
        # The next page may not be mapped.
        chunk = program.read(address, min(step, PAGE - address % PAGE))
        if b"\0" in chunk:
            return address - start + chunk.index(b"\0")
        address, step = address + len(chunk), PAGE
    return address - start


def class_view(value: Value) -> View:
    name = value.type.canonical
    if name.startswith("std::"):
        known = libstdcxx.view(value, name) or value.program.library_view(value)
        if known:
            return view_of(known) if isinstance(known, Value) else known
    whole = value.type.whole_object(value)
    parts = [whole, *whole.type.virtual_bases(whole)]
    title = "" if whole.type.canonical == name else whole.type.canonical + " "
    return record(title, "{}", [member for part in parts for member in members(part)])


def members(value: Value) -> Iterator[Child]:
    for field in value.type.fields:
        if field.is_base or (not field.name and field.type.fields):
            yield from members(value.field(field))
        elif field.name and not field.name.startswith("_vptr"):
            yield field.name, value.field(field)


def scalar(value: Value) -> str:
    type_ = value.type
    if type_.kind == "void":
        return "()" if type_.rust else "void"
    if type_.kind == "float" and type_.size in (4, 8):
        return float_text(value.number(), type_)
    if type_.kind not in ("int", "bool", "char", "enum"):
        return value.program.spell(value)
    number = value.integer()
    if type_.kind == "bool" and number in (0, 1):
        return "true" if number else "false"
    if type_.kind == "enum":
        return type_.enumerators.get(number % (1 << 8 * type_.size), str(number))
    if type_.kind == "char" and 0 <= number < (0x80 if type_.size == 1 else 0x110000):
        letter = quote(chr(number), "'")
        return letter if type_.rust else f"{number} {letter}"
    return str(number)


def float_text(number: float, type_: Type) -> str:
    if type_.size == 4 and math.isfinite(number):
        # The fewest digits that give the same 32 bits.
        for digits in range(1, 10):
            short = float(f"{number:.{digits}g}")
            if abs(short) < 3.4028235e38 and struct.pack("f", short) == struct.pack("f", number):
                return repr(short)
    return "NaN" if math.isnan(number) else repr(number)


def quote(text: str, mark: str = '"') -> str:
    def escape(match: re.Match[str]) -> str:
        letter = match.group()
        return "\\" + mark if letter == mark else ESCAPES.get(letter) or f"\\x{ord(letter) & 0xFF:02x}"

    return mark + re.sub(f"[\\\\{mark}\\x00-\\x1f\\x7f\\udc80-\\udcff]", escape, text) + mark


def preview(value: Value, room: int, longest: int | None = None, depth: int = DEPTH) -> str:
    """About `room` characters. Only a string that stands alone may take up to `longest` bytes."""
    try:
        return preview_view(view_of(value), room, longest, depth)
    except Failure as failure:
        return failure_text(failure)


def failure_text(failure: Failure) -> str:
    return str(failure) if isinstance(failure, Absent) else f"<{failure}>"


def preview_view(view: View, room: int, longest: int | None = None, depth: int = DEPTH) -> str:
    if view.string:
        return view.text + string_text(view.string(longest or max(room, 200)), view.count)
    opening, closing = view.brackets
    # Each link of a chain of pointers costs an address, so chains are cut sooner.
    depth -= 2 if view.pointee and opening else 1
    parts: list[str] = []
    most = view.count if depth >= -1 else 0
    for key, child in islice(view.children(0), most):
        if room <= 0 and parts:
            break
        share = room if view.count == 1 else max(room // 2, 0)
        part = preview(child, share, None, depth)
        if isinstance(key, Value):
            part = f"{preview(key, share, None, depth)}: {part}"
        elif key and key != "*" and opening != "(":
            part = f"{key}: {part}"
        parts.append(part)
        room -= len(part) + 2
    if len(parts) < view.count:
        parts.append(f"…{view.count - len(parts)} more")
    return f"{view.text}{opening}{', '.join(parts)}{closing}"


def string_text(data: bytes, length: int) -> str:
    text = data.decode("utf-8", "surrogateescape")
    if len(data) == length:
        return quote(text)
    # The cut may have fallen inside a character.
    text = re.sub("[\udc80-\udcff]{1,3}$", "", text)
    return quote(text) + f"…{length - len(text.encode('utf-8', 'surrogateescape'))} more"
