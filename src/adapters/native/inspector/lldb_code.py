"""The program's functions, line tables and instructions, as LLDB reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import lldb

from .lldb_types import type_of
from .model import Function, Instruction, Place
from .places import plain_path
from .source import has_statement_after_brace
from .values import Type

# `endbr64`, and `push %rbp; mov %rsp, %rbp`.
ENDBR, FRAMING = b"\xf3\x0f\x1e\xfa", b"\x55\x48\x89\xe5"
# By start address.
FUNCTIONS: dict[int, Function] = {}
PLACES: dict[int, dict[int, list[Place]]] = {}
# By any address.
FUNCTIONS_AROUND: dict[int, Function] = {}
FIXED: dict[int, bool] = {}
# Going through a module's symbols takes about a second for this many.
MOST_SYMBOLS = 200_000
FIXED_LOCATION = re.compile(r", location = DW_OP_(fbreg [-+]\d+|addrx? 0x\w+) ?, decl =")


def path_of(spec: Any) -> str:
    return spec.fullpath or ""


def addresses(target: Any, name: str) -> list[int]:
    symbols = [each.GetSymbol() for each in target.FindSymbols(name, lldb.eSymbolTypeCode)]
    return sorted({each.GetStartAddress().GetLoadAddress(target) for each in symbols} - {lldb.LLDB_INVALID_ADDRESS})


def symbols_named(target: Any, name: str) -> list[str]:
    """By its path, LLDB misses an `operator()`, and a function in a class template or an unnamed namespace."""
    last = re.compile(rf"::{re.escape(name.rpartition('::')[2])} ?[<(\[]")
    modules = (each for each in target.module_iter() if each.GetNumCompileUnits() and "::" in name)
    modules = (each for each in modules if each.GetNumSymbols() <= MOST_SYMBOLS)
    symbols = (module.GetSymbolAtIndex(index) for module in modules for index in range(module.GetNumSymbols()))
    alike = (each for each in symbols if each.GetType() == lldb.eSymbolTypeCode and last.search(each.GetName() or ""))
    named = (each for each in alike if f"::{plain_path(each.GetName())}".endswith(f"::{name}"))
    return sorted({each.GetMangledName() for each in named} - {None})


def sources_named(target: Any, name: str) -> set[str]:
    found = set()
    for unit in (unit for module in target.module_iter() for unit in module.compile_unit_iter()):
        index = unit.FindSupportFileIndex(0, lldb.SBFileSpec(name, False), False)
        while index != lldb.UINT32_MAX:
            file = unit.GetSupportFileAtIndex(index)
            if unit.FindLineEntryIndex(0, 1, file, False) != lldb.UINT32_MAX:
                found.add(path_of(file))
            index = unit.FindSupportFileIndex(index + 1, file, False)
    return found


def function_at(target: Any, address: int) -> Function | None:
    if address in FUNCTIONS_AROUND:
        return FUNCTIONS_AROUND[address]
    native = target.ResolveLoadAddress(address).GetFunction()
    if not native.IsValid():
        return None
    start = native.GetStartAddress().GetLoadAddress(target)
    if start not in FUNCTIONS:
        entry, signature = native.GetStartAddress().GetLineEntry(), native.GetType()
        rust = native.GetLanguage() == lldb.eLanguageTypeRust
        result = signature.GetFunctionReturnType()
        prologue = native.GetPrologueByteSize()
        if not prologue or (not rust and has_statement_after_brace(path_of(entry.GetFileSpec()), entry.GetLine())):
            prologue = framing_size(target, start, entry) or prologue
        FUNCTIONS[start] = Function(
            name=native.GetName() or "",
            file=path_of(entry.GetFileSpec()),
            line=entry.GetLine(),
            start=start,
            body=start + prologue,
            end=native.GetStartAddress().GetSymbol().GetEndAddress().GetLoadAddress(target) % lldb.LLDB_INVALID_ADDRESS,
            result=type_of(result, rust) if result.IsValid() else None,
            parameters=tuple(type_of(each, rust) for each in signature.GetFunctionArgumentTypes()),
        )
    if not start <= address < FUNCTIONS[start].end:
        return None
    return FUNCTIONS_AROUND.setdefault(address, FUNCTIONS[start])


def framing_size(target: Any, start: int, entry: Any) -> int:
    """LLDB ends gcc's prologue where the line changes: nowhere in a function of one line, else maybe too late."""
    code = target.GetProcess().ReadMemory(start, 8, lldb.SBError()) or b""
    return entry.GetEndAddress().GetLoadAddress(target) - start if code.removeprefix(ENDBR).startswith(FRAMING) else 0


def types_in(target: Any, function: Function) -> list[Type]:
    found: list[Type] = []
    blocks = [target.ResolveLoadAddress(function.start).GetFunction().GetBlock()]
    while blocks:
        block = blocks.pop()
        if block.IsValid():
            found += [type_of(each.GetType(), True) for each in block.GetVariables(target, True, True, False)]
            blocks += [block.GetSibling(), block.GetFirstChild()]
    return found


def places(target: Any, function: Function) -> dict[int, list[Place]]:
    if function.start not in PLACES:
        found = PLACES[function.start] = {}
        address = function.start
        while address < function.end:
            resolved = target.ResolveLoadAddress(address)
            entry = resolved.GetLineEntry()
            found[address] = places_at(resolved, entry, function)
            address = max(address + 1, entry.GetEndAddress().GetLoadAddress(target))
    return PLACES[function.start]


def places_at(address: Any, entry: Any, function: Function) -> list[Place]:
    inner: list[Place] = []
    file, line = path_of(entry.GetFileSpec()), entry.GetLine()
    block = address.GetBlock().GetContainingInlinedBlock()
    while block.IsValid():
        inner.insert(0, Place(block.GetInlinedName() or "", file, line, 0))
        file, line = path_of(block.GetInlinedCallSiteFile()), block.GetInlinedCallSiteLine()
        block = block.GetParent().GetContainingInlinedBlock()
    return [Place(function.name, file, line, 0), *inner]


def instructions(target: Any, address: int, code: bytes) -> Iterator[Instruction]:
    for native in target.GetInstructionsWithFlavor(target.ResolveLoadAddress(address), "att", code):
        yield Instruction(address, native.GetByteSize(), native.GetMnemonic(target), native.GetOperands(target))
        address += native.GetByteSize()


def described_at(debugger: Any, address: int) -> str:
    """Only a command prints the locations of variables."""
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(f"image lookup --verbose --address {address:#x}", result)
    return result.GetOutput() or ""


def has_fixed_variables(debugger: Any, address: int) -> bool:
    """Whether each variable here is in a slot of the frame or is static, so that no pointer leads to it."""
    if address not in FIXED:
        variables = re.findall(r"^ *Variable: .*", described_at(debugger, address), re.MULTILINE)
        FIXED[address] = bool(variables) and all(map(FIXED_LOCATION.search, variables))
    return FIXED[address]


def has_missing_piece(debugger: Any, frame: Any, name: str) -> bool:
    """LLDB fills with zeros the parts of a variable that are optimized out."""
    described = described_at(debugger, frame.GetPC() - (frame.GetFrameID() > 0 and not frame.IsInlined()))
    found = re.search(rf'Variable: .*name = "{re.escape(name)}".*, location = (.*), decl =', described)
    # It is not printed where the program is in code that has been inlined into its function.
    if not found:
        return True
    location = found[1].rpartition("-> ")[2].strip()
    steps = location.split(", ")
    pieces = [index for index, step in enumerate(steps) if step.startswith(("DW_OP_piece", "DW_OP_bit_piece"))]
    size = sum(int(steps[index].split()[1], 0) for index in pieces)
    is_short = size < frame.FindVariable(name).GetByteSize()
    return bool(pieces) and (is_short or any(index == 0 or index - 1 in pieces for index in pieces))
