"""A frame and its variables, as LLDB reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, cast

import lldb

from . import captures, lldb_calls, lldb_code, model
from .lldb_code import path_of
from .lldb_types import type_of
from .model import Function, Place, T, Variable
from .places import is_library
from .settings import SETTINGS
from .values import NUMBERS, Failure, Type, Value

if TYPE_CHECKING:
    from .lldb_program import Breakpoint, Program

CALL_SECONDS = 25
# Before version 21, a step that ends on a breakpoint which chooses not to stop may run on for good.
LOSES_STEPS = not re.search(r"version (2[1-9]|[3-9]\d)\.", lldb.SBDebugger.GetVersionString())


class Layout(NamedTuple):
    """A frame, as a trace last saw it at some address."""

    # Its stack pointer and its `cfa`.
    extent: tuple[int, int]
    blocks: list[list[Variable]]
    # By name, the last key and result of `Frame.remembered`.
    results: dict[str, tuple[object, Any]]


# By address.
LAYOUTS: dict[int, Layout] = {}


def opens_library_code(block: Any, address: Any) -> bool:
    """Whether an inlined library function starts here. The program is then still at the line that calls it."""
    return bool(
        block.IsValid()
        and block.GetRangeStartAddress(0) == address
        and is_library(path_of(address.GetLineEntry().GetFileSpec()))
    )


def innermost(program: Program, native: Any) -> Frame:
    while native.IsInlined() and is_library(path_of(native.GetLineEntry().GetFileSpec())):
        if not opens_library_code(native.GetFrameBlock(), native.GetPCAddress()):
            break
        native = native.GetThread().GetFrameAtIndex(native.GetFrameID() + 1)
    return Frame(program, native, True)


class Frame(model.Frame):
    program: Program

    def __init__(self, program: Program, native: Any, is_innermost: bool = False) -> None:
        if not native.IsValid():
            raise Failure("There is no such frame. The program must be paused.")
        self.native = native
        self.program = program
        self.rust = native.GetCompileUnit().GetLanguage() == lldb.eLanguageTypeRust
        self.is_innermost = is_innermost
        self.known_pc, self.known_is_inlined = int(native.GetPC()), bool(native.IsInlined())
        self.breakpoint: Breakpoint | None = None
        # What earlier passes of this breakpoint have learnt: the names that mean one variable in memory.
        self.plain_names: dict[str, Variable] = {}

    def pc(self) -> int:
        return self.known_pc

    def cfa(self) -> int:
        return self.position[1]

    def thread_id(self) -> int:
        return self.position[0]

    @cached_property
    def position(self) -> tuple[int, int]:
        return int(self.native.GetThread().GetThreadID()), int(self.native.GetCFA())

    def is_inlined(self) -> bool:
        return self.known_is_inlined

    def pinned_future(self, function: Function) -> int:
        block = self.native.GetFunction().GetBlock()
        parameter = block.GetVariables(self.native, True, False, False, lldb.eNoDynamicValues).GetValueAtIndex(0)
        address = address_of(parameter)
        return 0 if address is None else self.program.word(address)

    def level(self) -> int:
        return int(self.native.GetFrameID())

    def variables(self, only: str | None = None) -> Iterator[list[Variable]]:
        """Listing a block costs as much as the rest of a condition, so a name is sought that way only once."""
        if only is None and self.is_traced():
            return iter(self.layout.blocks)
        if only in self.plain_names and (address := self.address_of(only)) is not None:
            known = self.plain_names[only]
            return iter([[known._replace(value=Value(self.program, known.value.type, address))]])
        blocks = list(self.blocks(only))
        found = [each for block in blocks for each in block]
        if only and len(found) == 1 and found[0].is_ready:
            value = found[0].value
            # An array's length may differ from pass to pass.
            if value.type.kind != "array" and value.address == self.address_of(only):
                self.plain_names[only] = found[0]
        return iter(blocks)

    def address_of(self, name: str) -> int | None:
        return address_of(self.native.FindVariable(name, lldb.eNoDynamicValues))

    def native_blocks(self) -> Iterator[tuple[Any, list[Any]]]:
        block = self.native.GetBlock()
        while block.IsValid():
            found = block.GetVariables(self.native, True, True, True, lldb.eNoDynamicValues)
            yield block, [found.GetValueAtIndex(index) for index in range(found.GetSize())]
            if block.IsInlined():
                break
            block = block.GetParent()

    def blocks(self, only: str | None) -> Iterator[list[Variable]]:
        for block, natives in self.native_blocks():
            yield [self.variable(each, block) for each in natives if only is None or each.GetName() == only]

    def is_traced(self) -> bool:
        return self.program.is_tracing and self.is_innermost and not self.is_inlined()

    @cached_property
    def layout(self) -> Layout:
        """A trace assigns nothing, so one listing does for a halt. The next one there at most finds the addresses."""
        pc, extent = self.pc(), (self.native.GetSP(), self.cfa())
        earlier = LAYOUTS.get(pc)
        if not earlier:
            LAYOUTS[pc] = Layout(extent, list(self.blocks(None)), {})
        elif earlier.extent != extent or not lldb_code.has_fixed_variables(self.program.debugger, pc):
            blocks = [
                [self.found_again(variable, native, block) for variable, native in zip(known, natives)]
                for known, (block, natives) in zip(earlier.blocks, self.native_blocks())
            ]
            LAYOUTS[pc] = Layout(extent, blocks, {})
        return LAYOUTS[pc]

    def remembered(self, name: str, key: object, compute: Callable[[], T]) -> T:
        results = self.layout.results if self.is_traced() else {}
        if name not in results or results[name][0] != key:
            results[name] = key, compute()
        return cast(T, results[name][1])

    def found_again(self, earlier: Variable, native: Any, block: Any) -> Variable:
        type_ = earlier.value.type
        # The length of a C array may differ from pass to pass.
        address = address_of(native) if self.rust or type_.kind != "array" else None
        if address is None:
            return self.variable(native, block)
        return earlier._replace(value=Value(self.program, type_, address))

    def variable(self, native: Any, block: Any) -> Variable:
        value = self.program.value_of(native, self.rust)
        name, kind = native.GetName() or "", native.GetValueType()
        is_divisible = value.type.size > 8 or value.type.kind not in (*NUMBERS, "pointer", "reference")
        if value.data and is_divisible and lldb_code.has_missing_piece(self.program.debugger, self.native, name):
            value = Value(self.program, value.type, None)
        line = native.GetDeclaration().GetLine()
        return Variable(name, value, self.is_ready(native, block), kind == lldb.eValueTypeVariableArgument, line)

    def is_ready(self, variable: Any, block: Any) -> bool:
        if self.rust or variable.GetValueType() != lldb.eValueTypeVariableLocal:
            return True
        declaration = variable.GetDeclaration()
        if declaration.GetLine() < self.line or declaration.GetFileSpec() != self.native.GetLineEntry().GetFileSpec():
            return True
        opening = block.GetRangeStartAddress(0).GetLineEntry()
        passed = self.native.GetPC() >= opening.GetEndAddress().GetLoadAddress(self.program.target)
        return model.is_set(declaration.GetLine(), self.line, opening.GetLine(), passed)

    def static(self, name: str) -> Value | None:
        if not self.rust:
            found = self.native.GetValueForVariablePath(name) if "::" not in name else lldb.SBValue()
            return self.program.value_of(found, False) if found.IsValid() and found.GetError().Success() else None
        candidates = list(
            self.native.GetModule().FindGlobalVariables(self.program.target, name.replace("crate::", ""), 2)
        )
        if len(candidates) > 1:
            raise Failure(f"Several statics are named `{name}`. Put the module's name in front.")
        return self.program.value_of(candidates[0], True) if candidates else None

    def statics(self) -> list[Variable]:
        found = self.native.GetVariables(False, False, True, True)
        names = ((each.GetName() or "", each) for each in found)
        return [
            Variable(name.lstrip(":"), self.program.value_of(each, self.rust))
            for name, each in names
            if "{" not in name
        ]

    def evaluate(self, expression: str) -> Value:
        if not self.program.supervision:
            return self.evaluate_plainly(expression)
        type_ = self.evaluate_plainly(f"(__typeof__({expression}) *)0").type.target
        is_void = type_.kind == "void"
        address = lldb_calls.run(self.program, self.native, expression, is_void, self.program.supervision)
        # A class may point into itself. Anything else is copied, since another call may follow.
        if type_.kind == "struct" and not self.rust:
            return Value(self.program, type_, address)
        return Value(self.program, type_, None, self.program.read(address, type_.size) if type_.size else b"")

    def evaluate_plainly(self, expression: str) -> Value:
        options = lldb.SBExpressionOptions()
        options.SetTimeoutInMicroSeconds(CALL_SECONDS * 1_000_000)
        options.SetIgnoreBreakpoints(True)
        options.SetUnwindOnError(True)
        options.SetAutoApplyFixIts(False)
        options.SetSuppressPersistentResult(True)
        result = self.native.EvaluateExpression(expression, options)
        error = result.GetError()
        # LLDB reports the lack of a result as this error.
        if error.GetError() == 0x1001:
            return Value(self.program, Type("void", "void", 0, rust=self.rust), None, b"")
        if error.Fail():
            raise lldb_calls.expression_failure(error.GetCString())
        return self.program.value_of(result, self.rust)

    def evaluate_c(self, expression: str) -> Value:
        self.program.stop_at_crashes(True)
        try:
            return self.evaluate(expression)
        finally:
            self.program.stop_at_crashes(SETTINGS["crashes"])

    def register(self, name: str) -> bytes:
        return data_of(self.native.FindRegister(name)) or b""

    @cached_property
    def line(self) -> int:
        return captures.true_line(self) or int(self.native.GetLineEntry().GetLine())

    def place(self) -> Place:
        return self.known_place

    @cached_property
    def known_place(self) -> Place:
        return self.remembered("place", self.level(), self.find_place)

    def find_place(self) -> Place:
        entry = self.native.GetLineEntry()
        name = self.native.GetFunctionName() or f"{self.native.GetPC():#x}"
        if not entry.IsValid():
            return Place(name, "", 0, 0)
        return Place(name, path_of(entry.GetFileSpec()), self.line, entry.GetColumn())

    def caller(self) -> model.Frame | None:
        parent = self.native.GetThread().GetFrameAtIndex(self.level() + 1)
        return Frame(self.program, parent) if parent.IsValid() else None

    def skip(self, passes: int, count: Callable[[int], object]) -> None:
        is_focused = self.program.observer and self.program.observer.is_focused
        if self.breakpoint and len(self.breakpoint.natives) == 1 and not LOSES_STEPS and not is_focused:
            self.breakpoint.native.SetIgnoreCount(passes)
            self.breakpoint.count = count
            count(passes)

    def await_return(self, then: Callable[[Type, model.Frame], None]) -> None:
        """LLDB ends a step at the very address that a function returns to, so the next stop is soon enough to look."""
        if not self.is_innermost:
            return
        thread, awaited = self.native.GetThread(), self.program.awaited
        if awaited and awaited[:2] == (self.native.GetPC(), self.native.GetSP()):
            awaited[2](self)
        self.program.awaited = None
        result = self.native.GetFunction().GetType().GetFunctionReturnType()
        if result.IsValid() and not self.native.IsInlined():
            rust = self.rust
            back = thread.GetFrameAtIndex(self.level() + 1).GetPC()
            self.program.awaited = back, self.native.GetCFA(), lambda caller: then(type_of(result, rust), caller)


def address_of(native: Any) -> int | None:
    """For a value that is in a register or is computed, LLDB gives the value itself as its address."""
    address = int(native.GetLoadAddress())
    is_in_memory = address != lldb.LLDB_INVALID_ADDRESS and (native.GetLocation() or "").startswith("0x")
    return address if is_in_memory else None


def data_of(native: Any) -> bytes | None:
    data, error = native.GetData(), lldb.SBError()
    raw: bytes | None = data.ReadRawData(error, 0, data.GetByteSize()) if data.GetByteSize() else None
    return raw if error.Success() else None
