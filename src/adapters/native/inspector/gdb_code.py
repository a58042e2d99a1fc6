"""The program's functions, line tables and instructions, as gdb reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import gdb

from .gdb_types import GdbType
from .model import Function, Instruction, Place
from .values import Type

# By start address.
FUNCTIONS: dict[int, Function] = {}


def addresses(name: str) -> list[int]:
    with suppress(gdb.error), gdb.with_parameter("language", "c"):
        return [int(gdb.parse_and_eval(f"&'{name}'").cast(gdb.lookup_type("unsigned long")))]
    return []


def function_blocks(address: int) -> list[Any]:
    """The function's own block, then that of each function that is inlined at the address."""
    found: list[Any] = []
    with suppress(RuntimeError):
        block = gdb.current_progspace().block_for_pc(address)
        # A lambda's block is within that of the function around it, though its code is not.
        while block and (not found or block.start <= address < block.end):
            if block.function:
                found.insert(0, block)
            block = block.superblock
    return found


def line_starts(start: int, end: int) -> Iterator[tuple[int, Any]]:
    while start < end:
        entry = gdb.find_pc_line(start)
        yield start, entry
        start = max(start, entry.last or end) + 1


def function_at(address: int) -> Function | None:
    blocks = function_blocks(address)
    if not blocks:
        return None
    block, symbol = blocks[0], blocks[0].function
    start = int(symbol.value().address)
    if start not in FUNCTIONS:
        rust, entry = symbol.symtab.filename.endswith(".rs"), gdb.find_pc_line(start)
        parameters, result = symbol.type.fields(), symbol.type.target()
        body = (entry.last or start - 1) + 1
        FUNCTIONS[start] = Function(
            name=symbol.print_name,
            file=symbol.symtab.fullname(),
            line=entry.line,
            start=start,
            body=body if body < block.end else start,
            end=block.end,
            result=GdbType(result, rust) if result else None,
            parameters=tuple(GdbType(each.type, rust) for each in parameters),
        )
    return FUNCTIONS[start] if start <= address else None


def types_in(function: Function) -> list[Type]:
    found: list[Type] = []
    for address, _ in line_starts(function.start, function.end):
        block = gdb.current_progspace().block_for_pc(address)
        while block and not block.is_static:
            found += [GdbType(each.type, True) for each in block if each.is_variable or each.is_argument]
            block = block.superblock
    return found


def places(function: Function) -> dict[int, list[Place]]:
    return places_between(function.start, function.end)


@cache
def places_between(start: int, end: int) -> dict[int, list[Place]]:
    found = {}
    for address, entry in line_starts(start, end):
        # The symbol of an inlined function has the place of its call.
        symbols = [block.function for block in function_blocks(address)]
        positions = [(each.symtab, each.line) for each in symbols[1:]] + [(entry.symtab, entry.line)]
        if symbols:
            found[address] = [
                Place(symbol.print_name, file.fullname() if file else "", line, 0)
                for symbol, (file, line) in zip(symbols, positions)
            ]
    return found


def instructions(start: int, end: int) -> Iterator[Instruction]:
    for native in gdb.selected_inferior().architecture().disassemble(start, end - 1):
        mnemonic, _, operand = re.sub(r"^(notrack|bnd|addr32) ", "", native["asm"]).partition(" ")
        yield Instruction(native["addr"], native["length"], mnemonic, operand.strip())


def future_slot(function: Function) -> int | None:
    """Where on its stack an unoptimized poll function keeps its first parameter, which gdb omits for having no name.

    The prologue stores each argument register. The last is the context, and the one before it is the future.
    """
    stores = (
        re.fullmatch(r"%(rdi|rsi|rdx),(\w*)\(%rsp\)", each.operand)
        for each in instructions(function.start, function.body)
    )
    slots = {store[1]: int(store[2] or "0", 0) for store in stores if store}
    return slots.get("rsi" if "rdx" in slots else "rdi")
