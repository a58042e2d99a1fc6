"""Decides whether a hardware watchpoint would see every change of an expression, and nothing else."""

from __future__ import annotations

import re

from . import show
from .liveness import declarations_of
from .model import Frame, Variable
from .places import local_path
from .source import source_of
from .values import NUMBERS, Type, Value

# A name after one of these is used, and not declared.
STATEMENT_WORDS = ("return", "else", "if", "while", "in", "match", "case", "sizeof", "do", "throw")
# The last operand, in AT&T's syntax, and the instructions that only read theirs.
FRAME_SLOT = re.compile(r"(?:^|,)(-0x\w+)\(%rbp\)$")
READERS = ("cmp", "test", "push", "div", "idiv", "mul", "imul", "fld", "fild")


def fits_watchpoint(value: Value) -> bool:
    size = value.type.size
    if value.address is None or size not in (1, 2, 4, 8) or value.address % size:
        return False
    if value.type.kind == "pointer":
        # What it points at is part of what it shows.
        view = show.view_of(value) if not value.absence else None
        return not (view and (view.pointee or view.string))
    return is_inline(value.type)


def is_inline(type_: Type) -> bool:
    """Whether the value changes only when its own bytes do."""
    if type_.kind == "struct":
        return bool(type_.fields) and all(is_inline(field.type) for field in type_.fields)
    return type_.kind in NUMBERS


def root_local(frame: Frame, expression: str) -> Variable | None:
    name = re.search(r"[^\W\d]\w*", expression)
    blocks = frame.variables(name.group()) if name else ()
    return next((each for block in blocks for each in reversed(block) if each.is_ready), None)


def holds_partial_results(frame: Frame, value: Value) -> bool:
    """Whether a line writes the local twice in a row, as gcc does with the quotient of `n = m % 7`."""
    program, function = frame.program, frame.function()
    if not function or not program.is_x86_64 or frame.rust or value.address is None:
        return False
    slot = value.address - int.from_bytes(frame.register("rbp"), "little")
    places, line, is_written = program.places(function), 0, False
    for each in program.instructions(function.body, function.end):
        if each.address in places and places[each.address][0].line != line:
            line, is_written = places[each.address][0].line, False
        target = FRAME_SLOT.search(each.operand.replace(" ", ""))
        if each.mnemonic.startswith("j"):
            is_written = False
        elif target and int(target[1], 16) == slot and not each.mnemonic.startswith(READERS):
            if is_written:
                return True
            is_written = True
    return False


def lasts_the_call(frame: Frame, local: Variable) -> bool:
    """Whether its name means this local until the function returns. An inner block's memory is used again sooner."""
    source = source_of(local_path(frame.place().file))
    body = source.body_at(frame.opening_line())
    declared = declarations_of(source, local.name, local.line)
    if frame.is_inlined() or not (local.is_parameter or (declared and source.parents[declared[0]] == body)):
        return False
    words_before = (source.word(use - 1) for use in source.find(local.name, body, source.end_of(body)))
    declarations = [word for word in words_before if word.isidentifier() and word not in STATEMENT_WORDS]
    return len(declarations) <= (not local.is_parameter)
