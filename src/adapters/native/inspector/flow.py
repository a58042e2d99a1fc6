"""How control passes through a function while no exception or `longjmp` diverts it, on x86-64."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from functools import cache

from .model import Function, Instruction, Program
from .values import Failure

JUMP = re.compile(r"(?:(?:notrack|bnd)\s+)*(j\w+|loop\w*|xbegin\w*)\s+(0x[0-9a-f]+)?")
DEAD_END = re.compile(r"(rep\w*\s+)?ret|ud2")
CALLED = re.compile(r"(0x[0-9a-f]+)|\*(-?0x[0-9a-f]+)\(%rip\)")
# rustc calls these when a check of overflow or bounds fails, and puts unrelated code right after the call.
NEVER_RETURNS = re.compile(r"core(::|9)panicking")
# A function that calls one of these may loop by way of a `longjmp` or an exception.
COMES_BACK = re.compile(r"setjmp|__cxa_begin_catch")
UNFRAMING = re.compile(r"leave|pop|(add|lea).*, ?%rsp")
ANYWHERE = 0


@cache
def pieces(program: Program, function: Function) -> dict[int, list[Instruction]]:
    """The code, as the line table cuts it."""
    starts = list(program.places(function))
    return {start: list(program.instructions(start, end)) for start, end in zip(starts, [*starts[1:], function.end])}


@cache
def returning(program: Program, function: Function) -> set[int]:
    found = pieces(program, function).items()
    return {start for start, code in found if any(each.mnemonic.startswith("ret") for each in code)}


@cache
def successors(program: Program, function: Function) -> dict[int, list[int]]:
    """Where each instruction may lead. Empty unless all is known, which a jump through a table prevents."""
    found = {each.address: leads_to(program, each) for code in pieces(program, function).values() for each in code}
    is_closed = all(target in found or target == function.end for targets in found.values() for target in targets)
    return found if is_closed else {}


def leads_to(program: Program, instruction: Instruction) -> list[int]:
    text, after = f"{instruction.mnemonic} {instruction.operand}".strip(), instruction.address + instruction.size
    if jump := JUMP.match(text):
        target = int(jump[2], 16) if jump[2] else ANYWHERE
        return [target] if jump[1].startswith("jmp") else [target, after]
    if target := called(program, instruction):
        name = program.symbol(target)
        if NEVER_RETURNS.search(name):
            return []
        if COMES_BACK.search(name):
            return [ANYWHERE]
    return [] if DEAD_END.match(text) else [after]


def called(program: Program, instruction: Instruction) -> int:
    """The function that the instruction calls, if no register is needed to tell. Otherwise zero."""
    operand = CALLED.match(instruction.operand) if instruction.mnemonic.startswith("call") else None
    with suppress(Failure):
        if operand and operand[2]:
            return program.word(instruction.address + instruction.size + int(operand[2], 16))
    return int(operand[1], 16) if operand and operand[1] else 0


def calls(program: Program, function: Function) -> list[tuple[Instruction, int]]:
    found = ((each, called(program, each)) for each in program.instructions(function.start, function.end))
    return [(each, target) for each, target in found if target]


def frame_ends(program: Program, function: Function) -> list[int]:
    """Where the function has its result in the registers, and starts to take its frame down."""
    found, start = [], 0
    for each in program.instructions(function.start, function.end):
        if each.mnemonic.startswith("ret"):
            found.append(start or each.address)
        start = (start or each.address) if UNFRAMING.match(f"{each.mnemonic} {each.operand}") else 0
    return found


def last_pieces(program: Program, function: Function, closing: set[int]) -> list[int]:
    """The pieces that lead to a return through `closing` ones alone. None is found unless all jumps are known."""
    code, onward = pieces(program, function), successors(program, function)
    owners = {each.address: start for start, piece in code.items() for each in piece}
    ways = {
        start: {owners[to] for each in piece for to in onward.get(each.address, ()) if to in owners}
        for start, piece in code.items()
    }
    through = {start: ways[start] for start in closing}
    return [start for start in code.keys() - closing if reached(ways[start], through) & returning(program, function)]


def turns(program: Program, function: Function, lines: Mapping[int, int], first: int) -> set[int]:
    """Those of `lines` at which a call that stands at `first` can come from another line, or loop within one."""
    onward = successors(program, function)
    if first not in onward:
        return set(lines)
    between = {address: targets for address, targets in onward.items() if address not in lines}

    def next_marks(start: int) -> set[int]:
        return {address for address in reached(onward.get(start, ()), between) if address in lines}

    following = {start: next_marks(start) for start in lines}
    changes = {each for start, marks in following.items() for each in marks if lines[each] != lines[start]}
    within = {start: [each for each in marks if lines[each] == lines[start]] for start, marks in following.items()}
    loops = {start for start in lines if start in reached(within[start], within)}
    handlers = set(lines) - reached([first], onward)
    return next_marks(first) | changes | loops | handlers


def spinning(program: Program, function: Function, marks: Set[int]) -> set[int]:
    """Those of the marks that may come round again before any other has."""
    onward = successors(program, function)
    between = {address: targets for address, targets in onward.items() if address not in marks}
    return {each for each in marks if each not in onward or each in reached(onward[each], between)}


def reached(starts: Iterable[int], ways: Mapping[int, Iterable[int]]) -> set[int]:
    seen: set[int] = set()
    pending = list(starts)
    while pending:
        if (address := pending.pop()) not in seen:
            seen.add(address)
            pending += ways.get(address, ())
    return seen
