"""Calls the program's own Rust methods and functions, on x86-64.

A debugger calls by C's convention. So each argument is taken apart into the numbers that rustc passes in registers, the
function is called through a C pointer that takes those, and the result is put together again.
"""

from __future__ import annotations

import re
import struct
from functools import partial

from . import arithmetic, liveness, placing, returns, rust, show
from .model import Frame, Function
from .places import function_name, local_path, mangled_names, plain_path
from .source import source_of, text_of
from .values import NUMBERS, Failure, Type, Value

# A machine word, or the bits of a float.
Piece = tuple[int, bool]
WORD = "unsigned long"
MOST_WORDS, MOST_FLOATS = 6, 8


def find(frame: Frame, name: str, owner: Type) -> Function:
    """The one function of this name whose first parameter is the type, or points at it."""
    found = [each for each in functions_named(frame, name) if takes(each.first_parameter, owner)]
    found = [each for each in found if module_of(each) in (None, rust.bare_name(owner))]
    # A method of the type's own comes before a trait's.
    found = [each for each in found if not re.search(r" as | for |\{impl#", function_name(each.name))] or found
    shown = f"{show.type_name(owner)}::{name}"
    if not found:
        raise Failure(
            f"The binary holds no method `{shown}`. If the source has one, the compiler has left it out or inlined it:"
            " it keeps only the methods, and the instances of generic ones, that the program calls."
        )
    return only(found, shown)


def find_by_path(frame: Frame, path: str) -> list[Function]:
    """The functions that a call of this path may mean. A bare name means none of a type's."""
    owner, _, name = path.removeprefix("crate::").rpartition("::")
    found = functions_named(frame, name)
    if not owner:
        return [each for each in found if module_of(each)]
    return [each for each in found if f"::{plain_path(each.name)}".endswith(f"::{owner}::{name}")]


def meant(frame: Frame, found: list[Function], arguments: list[Value]) -> list[Function]:
    """Of several modules' functions of one name: those that the arguments suit, and of these the frame's module's."""
    kinds = [show.resolve(argument).type.kind in NUMBERS for argument in arguments]
    found = [each for each in found if [type_.kind in NUMBERS for type_ in each.parameters] == kinds] or found
    here = frame.function()
    modules = [plain_path(each.name).rpartition("::")[0] for each in found]
    around = [module for module in modules if here and plain_path(here.name).startswith(f"{module}::")]
    return [each for each, module in zip(found, modules) if not around or module == max(around, key=len)]


def module_of(function: Function) -> str | None:
    """What it is declared in, unless that is named as a type or a trait is."""
    found = re.search(r"(?:^|::)([a-z_][a-z0-9_]*)::\w+$", plain_path(function.name))
    return found[1] if found else None


def only(found: list[Function], shown: str) -> Function:
    """Each unit of compilation may have its own copy of one instance."""
    if len({(each.name, each.line, *(it.name for it in each.parameters)) for each in found}) > 1:
        raise Failure(f"The binary holds several instances of `{shown}`, and nothing tells which is meant")
    return found[0]


def has_only_numbers(function: Function) -> bool:
    """Whether Rust calls it as C does."""
    result = function.result
    is_plain = not result or result.kind in (*NUMBERS, "void") or not result.size
    return is_plain and all(parameter.kind in ("int", "float", "bool") for parameter in function.parameters)


def functions_named(frame: Frame, name: str) -> list[Function]:
    addresses = {address for symbol in mangled_names(name, []) for address in frame.program.addresses(symbol)}
    functions = (frame.program.function_at(address) for address in sorted(addresses))
    return [each for each in functions if each]


def takes(parameter: Type | None, type_: Type) -> bool:
    return bool(parameter and (parameter.target if parameter.kind == "pointer" else parameter).name == type_.name)


def call(frame: Frame, function: Function, name: str, arguments: list[Value]) -> Value:
    program, result = frame.program, function.result or Type("()", "void", 0, rust=True)
    if not program.is_x86_64:
        raise Failure(f"`{name}` can be called only on x86-64")
    if placing.looks_optimized(program, function):
        raise Failure(f"`{name}` looks optimized, so it may not take its arguments in the usual way")
    if function.makes_future():
        raise Failure(f"`{name}` is async, and nothing can await it while the program is paused")
    if len(arguments) != len(function.parameters):
        raise Failure(f"The number of arguments to `{name}` must be {len(function.parameters)}, counting any `self`")
    if takes_box(function):
        raise Failure(f"`{name}` takes a Box, which it would free while the program still owns it")
    try:
        registers = returns.rust_pieces(result) if result.size and result.kind != "void" else []
    except returns.Unknown:
        raise Failure(f"`{name}` returns {show.type_name(result)} in a way that its type does not tell") from None
    if registers and len(registers) > 1 and any(each.is_float for each in registers):
        raise Failure(f"`{name}` returns a pair with a float in it, which the debugger cannot take back")
    pieces = [piece for pair in zip(function.parameters, arguments) for piece in passed(frame, function, *pair)]
    room = placed(frame, bytes(result.size)) if registers is None else 0
    pieces = [(room, False), *pieces] if room else pieces
    floats = sum(is_float for _, is_float in pieces)
    if floats > MOST_FLOATS or len(pieces) - floats > MOST_WORDS:
        raise Failure(f"`{name}` takes more arguments than fit in registers")
    try:
        data = invoke(frame, function, pieces, registers or [])
    except Failure as failure:
        raise Failure(f"`{name}` did not return, as after a panic: {str(failure).splitlines()[0]}") from None
    if result.kind == "void" or not result.size:
        return Value(program, Type("()", "void", 0, rust=True), None, b"")
    if room:
        return Value(program, result, room)
    returned = {"rax": data[:8], "rdx": data[8:], "xmm0": data[:8]}
    return returns.joined(program, result, registers or [], returned.__getitem__)


def takes_box(function: Function) -> bool:
    """Debug information may not tell a Box from a reference."""
    source = source_of(local_path(function.file))
    opening = next(iter(source.find("(", source.start_of(function.line), len(source.words))), -1)
    if source.word(opening - 1) == "pub":
        opening = next(iter(source.find("(", opening + 1, len(source.words))), -1)
    boxes = source.find("Box", opening, source.end_of(opening)) if opening >= 0 else []
    return any(source.word(each - 1) not in ("&", "mut") for each in boxes)


def passed(frame: Frame, function: Function, parameter: Type, argument: Value) -> list[Piece]:
    value, wanted = show.resolve(argument), show.type_name(parameter)
    if value.absence:
        raise Failure(f"An argument is {value.absence}")
    if parameter.kind in NUMBERS and parameter.kind != "enum" and value.type.kind in NUMBERS:
        if parameter.kind == value.type.kind:
            data = arithmetic.fit(frame.program, parameter, value.number()).read()
            return pieces_of(parameter, data)
    elif parameter.kind == "pointer" and parameter.target.name == value.type.name:
        return [(value.address or placed(frame, value.read()), False)]
    elif re.match(r"&(mut )?(str$|\[)", parameter.name):
        return sliced(frame, parameter, value)
    elif parameter.name == value.type.name:
        if not is_copy(parameter, function):
            raise Failure(f"The call would move the {wanted}, which the program still owns")
        return pieces_of(parameter, value.read()) if parameter.size <= 16 else [(placed(frame, value.read()), False)]
    raise Failure(f"Cannot pass {show.type_name(value.type)} as {wanted}")


def pieces_of(type_: Type, data: bytes) -> list[Piece]:
    try:
        leaves = returns.rust_pieces(type_) if type_.size else []
    except returns.Unknown:
        leaves = None
    if leaves is None:
        raise Failure(f"How rustc passes {show.type_name(type_)} cannot be told from its type")
    signed = type_.signed and type_.size < 8
    numbers = (int.from_bytes(data[each.offset :][: each.size], "little", signed=signed) for each in leaves)
    return [(number % (1 << 64), leaf.is_float) for number, leaf in zip(numbers, leaves)]


def sliced(frame: Frame, parameter: Type, value: Value) -> list[Piece]:
    """A result may borrow from the argument, so a copy of a text is never freed."""
    view = show.view_of(value)
    if parameter.name == "&str" and view.string:
        return [(placed(frame, view.string(view.count)), False), (view.count, False)]
    item = next(field.type.target for field in parameter.fields if field.name == "data_ptr")
    first = next(view.children(0), ("", None))[1] if view.is_contiguous else None
    if not view.is_contiguous or "[" not in parameter.name or (first and first.type.name != item.name):
        raise Failure(f"Cannot pass {show.type_name(value.type)} as {show.type_name(parameter)}")
    return [(first.address if first and first.address else placed(frame, b""), False), (view.count, False)]


def is_copy(type_: Type, function: Function) -> bool:
    if type_.kind == "enum" or type_.name.startswith(("core::option::Option<", "(")):
        return not liveness.owns_memory(type_) and not liveness.borrows(type_)
    derived = rf"derive\([^)]*\bCopy\b[^{{;]*?\b(struct|enum)\s+{re.escape(rust.bare_name(type_))}\b"
    return bool(re.search(derived, text_of(local_path(function.file))))


def placed(frame: Frame, data: bytes) -> int:
    """The address of a copy in the program's heap."""
    allocators = frame.program.addresses("malloc")
    address = (
        frame.evaluate_c(c_call(frame, allocators[-1], [(len(data) + 16, False)], WORD)).integer() if allocators else 0
    )
    if not address:
        raise Failure("The program has given no memory for the call")
    if data:
        frame.program.write(address, data)
    return address


def invoke(frame: Frame, function: Function, pieces: list[Piece], result: list[returns.Leaf]) -> bytes:
    if len(result) > 1:
        return frame.call_for_pair(function, partial(c_call, frame, function.start, pieces))
    returned = "double" if result and result[0].is_float else WORD
    return frame.evaluate_c(c_call(frame, function.start, pieces, returned)).read()


def c_call(frame: Frame, address: int, pieces: list[Piece], returned: str) -> str:
    """An `f32` lies in the low half of its register, so it travels as the `double` that has those bits."""
    types = ", ".join("double" if is_float else WORD for _, is_float in pieces)
    values = ", ".join(float_of(frame, bits) if is_float else f"{bits:#x}UL" for bits, is_float in pieces)
    return f"(({returned} (*)({types or 'void'})){address:#x})({values})"


def float_of(frame: Frame, bits: int) -> str:
    return f"*(double *){placed(frame, struct.pack('=Q', bits)):#x}"
