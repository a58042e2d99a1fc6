"""Reads a C++ exception or a Rust panic at the moment when it is thrown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from . import show
from .model import Frame, Function, Program
from .settings import MAX_TEXT, Json
from .values import Failure, Value, wrap

PANIC = "rust_panic"
PANIC_NAMES = [PANIC, f"__rustc::{PANIC}"]
THROW = "__cxa_throw"
# The runtimes call this just before the unwinder jumps to a handler or to a frame's destructors.
LANDING = "_Unwind_SetIP"
# In words: the start of an unwinder's context, which holds the registers.
CONTEXT_HEAD = 24
MOST_BASES = 16
# libtest calls each test through this.
TEST_CALLER = "test::__rust_begin_short_backtrace"
# A test's name keeps the `r#` that these need, and its symbol does not.
KEYWORDS = re.findall(
    r"\w+",
    "as async await box break const continue do dyn else enum extern false fn for if impl in let loop macro match mod "
    "move mut pub ref return static struct trait true try type unsafe use where while yield",
)


def arguments(frame: Frame) -> list[int]:
    names = ("rdi", "rsi") if frame.program.is_x86_64 else ("x0", "x1")
    return [int.from_bytes(frame.register(name), "little") for name in names]


def landing_cfa(top: Frame) -> int:
    """At the start of `_Unwind_SetIP(context, address)`: that of the frame which the context stands for, or zero.

    The context's layout is private, but it has the frame's stack pointer and return address.
    """
    context = arguments(top)[0]
    words = {top.program.word(context, index) for index in range(CONTEXT_HEAD)}
    return next((each.cfa() for each in top.stack() if each.pc() in words and each.stack_pointer() in words), 0)


def thrown(frame: Frame) -> tuple[str, str]:
    """The type and the message, at the start of `__cxa_throw(object, type_info, destructor)`."""
    address, info = arguments(frame)
    return describe(frame.program, address, info)


def starting(kind: str, top: Frame) -> Json:
    """The exception, at the trap for a `throw` or a `panic`."""
    name, message = thrown(top) if kind == "throw" else ("panic", panic_message(top))
    return {"type": name, "message": message}


def describe(program: Program, address: int, info: int) -> tuple[str, str]:
    """The type and the message of a thrown object. A `what()` of its own is not called, so its value stands in."""
    name = re.sub(r"^std::_Nested_exception<(.*?) ?>$", r"\1", class_name(program, info)) or "C++ exception"
    for base, part in bases(program, address, info):
        if base in ("std::runtime_error", "std::logic_error"):
            # These two keep a pointer to their message after the vtable.
            return name, show.c_string(program, program.word(part, 1)).decode("utf-8", "replace")
    if name == "char const*":
        return name, show.c_string(program, program.word(address)).decode("utf-8", "replace")
    type_ = program.type_named(name)
    with suppress(Failure):
        return name, show.preview(Value(program, type_, address), 600, MAX_TEXT) if type_ else ""
    return name, ""


def class_name(program: Program, info: int) -> str:
    return program.symbol(info).replace("typeinfo for ", "")


def bases(program: Program, address: int, info: int, depth: int = 0) -> Iterator[tuple[str, int]]:
    """The name and address of an object and of each of its bases, by the Itanium ABI's `type_info`."""
    yield class_name(program, info), address
    kind = program.symbol(program.word(info)) if depth < MOST_BASES else ""
    if "__si_class_type_info" in kind:
        yield from bases(program, address, program.word(info, 2), depth + 1)
    elif "__vmi_class_type_info" in kind:
        for index in range(min(program.word(info, 2) >> 32, MOST_BASES)):
            flags = wrap(program.word(info, 4 + 2 * index), 64, True)
            # The offset of a virtual base is in the vtable.
            offset = wrap(program.word(program.word(address) + (flags >> 8)), 64, True) if flags & 1 else flags >> 8
            yield from bases(program, address + offset, program.word(info, 3 + 2 * index), depth + 1)


def test_name(called: Function | None) -> str:
    """rustc gives libtest a closure for each test, whose type is `crate::module::test::{closure_env#0}`."""
    closure = called.first_parameter if called else None
    match = re.fullmatch(r"\w+::(.*)::\{closure_env#\d+\}", closure.name) if closure else None
    return "::".join(f"r#{part}" if part in KEYWORDS else part for part in match[1].split("::")) if match else ""


def panic_message(frame: Frame) -> str:
    """At the start of `rust_panic(&mut dyn PanicPayload)`. It is empty if the payload is of any other kind.

    The standard library ships without types, so its two payloads with a message are told by their methods' symbols. One
    is a `&str`, and the other starts with a `String`. Other names or layouts would leave the message empty.
    """
    program, (payload, vtable) = frame.program, arguments(frame)
    with suppress(Failure):
        method = program.linker_symbol(program.word(vtable, 3))
        for kind, first in (("StaticStrPayload", 0), ("FormatStringPayload", 1)):
            if kind in method and program.word(payload, 0) >> 63 == 0:
                address, length = program.word(payload, first), program.word(payload, first + 1)
                return program.read(address, min(length, MAX_TEXT)).decode("utf-8", "replace")
    return ""
