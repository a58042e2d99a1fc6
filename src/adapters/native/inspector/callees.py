"""Finds which of the user's functions a call instruction is about to enter, on x86-64."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache

from .model import Frame, Function, Instruction, Program
from .places import function_name, is_users
from .values import Failure

# Library functions that do nothing but call what they hold, which may be the user's.
FORWARDER = re.compile(
    r"std::(__\w+::)*(function|_Function_handler|_Bind|_Mem_fn_base|reference_wrapper|_*invoke\w*|__(value_|alloc_)?func)<"
    r"|thunk to |ops::function::\S*.*::call(_mut|_once)?\b|pin::Pin<.*::poll\b|Into<\w+>>::into\b"
    r"|^(alloc::boxed|core::pin|core::future::future|core::convert)::\{impl#\d+\}::(call|call_mut|call_once|poll|into)<"
)
LONGEST_THUNK = 32
MEMORY = re.compile(r"\*(-?\w*)\((%\w+)?(?:,\s*(%\w+)(?:,\s*(\d))?)?\)")


@cache
def calls_in(program: Program, function: Function, start: int, end: int) -> dict[int, Instruction]:
    return {each.address: each for each in program.instructions(start, end) if is_call(each, function)}


def is_call(instruction: Instruction, function: Function) -> bool:
    """A jump to another function is one too."""
    if not instruction.mnemonic.startswith("jmp"):
        return instruction.mnemonic.startswith("call")
    direct = re.match(r"0x\w+", instruction.operand)
    return bool(direct and not function.start <= int(direct.group(), 16) < function.end)


def target(frame: Frame, call: Instruction) -> int:
    """The frame is at the instruction, whose operand is in AT&T's syntax."""

    def register(name: str | None) -> int:
        if name == "%rip":
            return call.address + call.size
        return int.from_bytes(frame.register(name[1:]), "little") if name else 0

    if memory := MEMORY.match(call.operand):
        offset, base, index, scale = memory.groups()
        return frame.program.word(int(offset or "0", 0) + register(base) + register(index) * int(scale or 1))
    word = call.operand.split()[0]
    return register(word[1:]) if word.startswith("*%") else int(word, 16)


def callee(frame: Frame, call: Instruction) -> Function | None:
    program = frame.program
    with suppress(Failure, ValueError):
        address = target(frame, call)
        # A call into a shared library goes to a stub that has the function's name, and no debug information.
        return program.function_at(address) or program.function_at(
            program.behind_stub(address) or behind_thunk(program, address)
        )
    return None


def behind_thunk(program: Program, address: int) -> int:
    """A virtual call through a second base class first adjusts `this`, and then jumps to the method."""
    code = program.instructions(address, address + LONGEST_THUNK) if "thunk to " in program.symbol(address) else ()
    return next((int(each.operand.split()[0], 16) for each in code if each.mnemonic.startswith("jmp")), 0)


def forwards(function: Function) -> bool:
    name = function_name(function.name)
    return bool(FORWARDER.search(name)) and ("thunk to " in name or not is_users(function.file))
