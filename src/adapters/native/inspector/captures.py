"""Finds the code in a C++ lambda that has the wrong line.

g++ builds the read of a captured variable once, with the place of its first use, and copies that to every other use.
So the line table says that a line runs which may be in a branch that was not taken. Such code only loads the closure's
address and then one of its members, and belongs to the statement that follows it.
"""

from __future__ import annotations

import re
from functools import cache

from .model import Frame, Function, Instruction, Program

# At `-O0` on x86-64, the prologue stores the closure's address in a slot, and each read starts from there.
STORE = re.compile(r"%(rdi|rsi),(-\w+\(%rbp\))")
MEMBER = re.compile(r"\w*\((%\w+)\),%\w+")


@cache
def reads(program: Program, function: Function) -> dict[int, int]:
    """The true line of each piece of code that only reads captures, by address."""
    if not program.is_x86_64 or not is_lambda(program, function):
        return {}
    places, slots = program.places(function), closure_slots(program, function)
    lines = {start: at[0].line for start, at in places.items()}
    spans = zip(places, [*list(places)[1:], function.end])
    found = [start for start, end in spans if only_reads(list(program.instructions(start, end)), slots)]
    # `return n;` is such a read and nothing else, and its line is right.
    with_code = {line for start, line in lines.items() if start not in found}
    for start in list(found):
        if lines[start] not in with_code:
            with_code.add(lines[start])
            found.remove(start)
    others = [start for start in lines if start not in found]
    return {start: next((lines[each] for each in others if each > start), lines[start]) for start in found}


def true_line(frame: Frame) -> int:
    """Zero where the line table is right. A caller is always in a call, which is no such read."""
    function = frame.function() if frame.is_innermost and not frame.rust else None
    misplaced = reads(frame.program, function) if function else {}
    if not function or not misplaced:
        return 0
    pc = frame.pc()
    return misplaced.get(max(start for start in frame.program.places(function) if start <= pc), 0)


def is_lambda(program: Program, function: Function) -> bool:
    """gdb names neither the function's class nor the type of its receiver."""
    receiver = function.first_parameter.name if function.first_parameter else ""
    return "operator()" in function.name and ("{...}" in receiver or "lambda" in program.symbol(function.start))


def closure_slots(program: Program, function: Function) -> set[str]:
    """The closure is the second argument where the first is the room for a large result."""
    stores = (STORE.fullmatch(operands(each)) for each in program.instructions(function.start, function.body))
    may_be_second = function.result is not None and function.result.kind == "struct"
    return {store[2] for store in stores if store and (store[1] == "rdi" or may_be_second)}


def only_reads(code: list[Instruction], slots: set[str]) -> bool:
    if not code or len(code) % 2 or not all(each.mnemonic.startswith("mov") for each in code):
        return False
    for closure, member in zip(code[::2], code[1::2]):
        slot, _, register = operands(closure).partition(",")
        read = MEMBER.fullmatch(operands(member))
        if slot not in slots or not read or read[1] != register:
            return False
    return True


def operands(instruction: Instruction) -> str:
    return instruction.operand.replace(" ", "")
