"""The program as LLDB holds it, and the `mcp` command through which lldb-dap and CodeLLDB reach the inspector."""

from __future__ import annotations

import importlib
import re
import time
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property
from typing import Any, Callable

import lldb

from . import captures, lldb_code, model, show
from .lldb_code import path_of
from .lldb_probes import Probes
from .lldb_types import LldbType, type_of
from .model import Child, Failure, Function, Hit, Instruction, Location, Place, Type, Value, Variable, View
from .observer import Observer
from .places import is_library
from .requests import Requests
from .settings import CRASHES, SETTINGS, Json, gated_pid, open_gate

CALL_SECONDS = 25
RESUME_SECONDS = 2
# Before version 21, a step that ends on a breakpoint which chooses not to stop may run on for good.
LOSES_STEPS = not re.search(r"version (2[1-9]|[3-9]\d)\.", lldb.SBDebugger.GetVersionString())
BREAKPOINTS: dict[int, Breakpoint] = {}
# The variables of each block, as a trace first saw them at an address.
TRACED_BLOCKS: dict[int, list[list[Variable]]] = {}
# A breakpoint, a thread and an address.
Arrival = tuple[int, int, int]


def checked(error: Any) -> None:
    if error.Fail():
        raise Failure(error.GetCString())


def opens_library_code(block: Any, address: Any) -> bool:
    """Whether an inlined library function starts here. The program is then still at the line that calls it."""
    return bool(
        block.IsValid()
        and block.GetRangeStartAddress(0) == address
        and is_library(path_of(address.GetLineEntry().GetFileSpec()))
    )


def innermost(native: Any) -> Frame:
    while native.IsInlined() and is_library(path_of(native.GetLineEntry().GetFileSpec())):
        if not opens_library_code(native.GetFrameBlock(), native.GetPCAddress()):
            break
        native = native.GetThread().GetFrameAtIndex(native.GetFrameID() + 1)
    return Frame(native, True)


class Frame(model.Frame):
    def __init__(self, native: Any, is_innermost: bool = False) -> None:
        if not native.IsValid():
            raise Failure("There is no such frame. The program must be paused.")
        self.native = native
        self.program = PROGRAM
        self.rust = native.GetCompileUnit().GetLanguage() == lldb.eLanguageTypeRust
        self.is_innermost = is_innermost
        self.breakpoint: Breakpoint | None = None
        # What earlier passes of this breakpoint have learnt: the names that mean one variable in memory.
        self.plain_names: dict[str, Variable] = {}

    def pc(self) -> int:
        return int(self.native.GetPC())

    def cfa(self) -> int:
        return int(self.native.GetCFA())

    def thread_id(self) -> int:
        return int(self.native.GetThread().GetThreadID())

    def is_inlined(self) -> bool:
        return bool(self.native.IsInlined())

    def pinned_future(self, function: Function) -> int:
        block = self.native.GetFunction().GetBlock()
        parameter = block.GetVariables(self.native, True, False, False, lldb.eNoDynamicValues).GetValueAtIndex(0)
        address = address_of(parameter)
        return 0 if address is None else PROGRAM.word(address)

    def level(self) -> int:
        return int(self.native.GetFrameID())

    def variables(self, only: str | None = None) -> Iterator[list[Variable]]:
        """Listing a block costs as much as the rest of a condition, so a name is sought that way only once."""
        if only is None and PROGRAM.is_tracing and self.is_innermost and not self.is_inlined():
            return iter(self.traced_blocks)
        if only in self.plain_names and (address := self.address_of(only)) is not None:
            known = self.plain_names[only]
            return iter([[known._replace(value=Value(PROGRAM, known.value.type, address))]])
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

    @cached_property
    def traced_blocks(self) -> list[list[Variable]]:
        """A trace assigns nothing, so one listing does for a halt. The next one there need only find the addresses."""
        pc = self.pc()
        if pc not in TRACED_BLOCKS:
            TRACED_BLOCKS[pc] = list(self.blocks(None))
            return TRACED_BLOCKS[pc]
        return [
            [self.found_again(earlier, native, block) for earlier, native in zip(known, natives)]
            for known, (block, natives) in zip(TRACED_BLOCKS[pc], self.native_blocks())
        ]

    def found_again(self, earlier: Variable, native: Any, block: Any) -> Variable:
        type_ = earlier.value.type
        # The length of a C array may differ from pass to pass.
        address = address_of(native) if self.rust or type_.kind != "array" else None
        if address is None:
            return self.variable(native, block)
        return earlier._replace(value=Value(PROGRAM, type_, address))

    def variable(self, native: Any, block: Any) -> Variable:
        value = PROGRAM.value_of(native, self.rust)
        name, kind = native.GetName() or "", native.GetValueType()
        is_divisible = value.type.size > 8 or value.type.kind not in (*model.NUMBERS, "pointer", "reference")
        if value.data and is_divisible and lldb_code.has_missing_piece(PROGRAM.debugger, self.native, name):
            value = Value(PROGRAM, value.type, None)
        line = native.GetDeclaration().GetLine()
        return Variable(name, value, self.is_ready(native, block), kind == lldb.eValueTypeVariableArgument, line)

    def is_ready(self, variable: Any, block: Any) -> bool:
        if self.rust or variable.GetValueType() != lldb.eValueTypeVariableLocal:
            return True
        declaration = variable.GetDeclaration()
        if declaration.GetLine() < self.line or declaration.GetFileSpec() != self.native.GetLineEntry().GetFileSpec():
            return True
        opening = block.GetRangeStartAddress(0).GetLineEntry()
        passed = self.native.GetPC() >= opening.GetEndAddress().GetLoadAddress(PROGRAM.target)
        return model.is_set(declaration.GetLine(), self.line, opening.GetLine(), passed)

    def static(self, name: str) -> Value | None:
        if not self.rust:
            found = self.native.GetValueForVariablePath(name) if "::" not in name else lldb.SBValue()
            return PROGRAM.value_of(found, False) if found.IsValid() and found.GetError().Success() else None
        candidates = list(self.native.GetModule().FindGlobalVariables(PROGRAM.target, name.replace("crate::", ""), 2))
        if len(candidates) > 1:
            raise Failure(f"Several statics are named `{name}`. Put the module's name in front.")
        return PROGRAM.value_of(candidates[0], True) if candidates else None

    def statics(self) -> list[Variable]:
        found = self.native.GetVariables(False, False, True, True)
        names = ((each.GetName() or "", each) for each in found)
        return [
            Variable(name.lstrip(":"), PROGRAM.value_of(each, self.rust)) for name, each in names if "{" not in name
        ]

    def evaluate(self, expression: str) -> Value:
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
            return Value(PROGRAM, Type("void", "void", 0, rust=self.rust), None, b"")
        if error.Fail():
            words = error.GetCString() or "The expression failed"
            causes = re.findall(r"^error: (?:<user expression \d+>:\d+:\d+: )?(.*)", words, re.MULTILINE)
            raise Failure("; ".join(causes) or words.strip())
        return PROGRAM.value_of(result, self.rust)

    def register(self, name: str) -> bytes:
        return data_of(self.native.FindRegister(name)) or b""

    @cached_property
    def line(self) -> int:
        return captures.true_line(self) or int(self.native.GetLineEntry().GetLine())

    def place(self) -> Place:
        return self.known_place

    @cached_property
    def known_place(self) -> Place:
        entry = self.native.GetLineEntry()
        name = self.native.GetFunctionName() or f"{self.native.GetPC():#x}"
        if not entry.IsValid():
            return Place(name, "", 0, 0)
        return Place(name, path_of(entry.GetFileSpec()), self.line, entry.GetColumn())

    def caller(self) -> model.Frame | None:
        parent = self.native.GetThread().GetFrameAtIndex(self.level() + 1)
        return Frame(parent) if parent.IsValid() else None

    def skip(self, passes: int, count: Callable[[int], object]) -> None:
        is_focused = PROGRAM.observer and PROGRAM.observer.is_focused
        if self.breakpoint and len(self.breakpoint.natives) == 1 and not LOSES_STEPS and not is_focused:
            self.breakpoint.native.SetIgnoreCount(passes)
            self.breakpoint.count = count
            count(passes)

    def await_return(self, then: Callable[[Type, model.Frame], None]) -> None:
        """LLDB ends a step at the very address that a function returns to, so the next stop is soon enough to look."""
        if not self.is_innermost:
            return
        thread, awaited = self.native.GetThread(), PROGRAM.awaited
        if awaited and awaited[:2] == (self.native.GetPC(), self.native.GetSP()):
            awaited[2](self)
        PROGRAM.awaited = None
        result = self.native.GetFunction().GetType().GetFunctionReturnType()
        if result.IsValid() and not self.native.IsInlined():
            rust = self.rust
            back = thread.GetFrameAtIndex(self.level() + 1).GetPC()
            PROGRAM.awaited = back, self.native.GetCFA(), lambda caller: then(type_of(result, rust), caller)


def address_of(native: Any) -> int | None:
    """For a value that is in a register or is computed, LLDB gives the value itself as its address."""
    address = int(native.GetLoadAddress())
    is_in_memory = address != lldb.LLDB_INVALID_ADDRESS and (native.GetLocation() or "").startswith("0x")
    return address if is_in_memory else None


def data_of(native: Any) -> bytes | None:
    data, error = native.GetData(), lldb.SBError()
    raw: bytes | None = data.ReadRawData(error, 0, data.GetByteSize()) if data.GetByteSize() else None
    return raw if error.Success() else None


def location_of(address: Any) -> Location:
    entry, inlined = address.GetLineEntry(), address.GetBlock().GetContainingInlinedBlock()
    file, line = path_of(entry.GetFileSpec()), entry.GetLine()
    while is_library(file) and opens_library_code(inlined, address):
        file, line = path_of(inlined.GetInlinedCallSiteFile()), inlined.GetInlinedCallSiteLine()
        inlined = inlined.GetParent().GetContainingInlinedBlock()
    start = inlined.GetRangeStartAddress(0) if inlined.IsValid() else address.GetSymbol().GetStartAddress()
    name = inlined.GetInlinedName() or address.GetFunction().GetName() or address.GetSymbol().GetName()
    return Location(address.GetLoadAddress(PROGRAM.target), start.GetFileAddress(), name or "", file, line)


class Breakpoint(model.Breakpoint):
    def __init__(self, native: Any, hit: Hit) -> None:
        self.native = native
        # The server knows these by the number of the first.
        self.natives = [native]
        self.number = native.GetID()
        self.hit = hit
        # By address.
        self.plain_names: dict[int, dict[str, Variable]] = {}
        # Skipped passes are counted beforehand, so those that never come must be taken back.
        self.count: Callable[[int], object] = lambda _: None
        BREAKPOINTS[self.number] = self
        native.SetScriptCallbackFunction(f"{__name__}.on_hit")
        # lldb-dap tells of a breakpoint that binds later only if it has this name.
        native.AddName("dap")

    def delete(self) -> None:
        self.count(-self.native.GetIgnoreCount())
        for native in self.natives:
            BREAKPOINTS.pop(native.GetID(), None)
            PROGRAM.target.BreakpointDelete(native.GetID())

    def add(self, address: int) -> None:
        native = PROGRAM.target.BreakpointCreateByAddress(address)
        native.SetScriptCallbackFunction(f"{__name__}.on_hit")
        self.natives.append(native)
        BREAKPOINTS[native.GetID()] = self

    def enabled(self) -> Iterator[tuple[Any, Location]]:
        return (
            (each, location_of(each.GetAddress())) for native in self.natives for each in native if each.IsEnabled()
        )

    def locations(self) -> list[Location]:
        return [location for _, location in self.enabled()]

    def keep(self, wanted: Callable[[Location], bool]) -> None:
        for native, location in self.enabled():
            if not wanted(location):
                native.SetEnabled(False)


class NoLocations:
    """Only a breakpoint with a resolver of its own can be given locations."""

    def __init__(self, _breakpoint: object, _arguments: object, _session: object) -> None:
        pass

    def __callback__(self, _context: object) -> None:
        pass


class Program(model.Program):
    keeps_order = SETTINGS["adapter"] == "lldb-dap" and not LOSES_STEPS

    def __init__(self) -> None:
        super().__init__()
        self.marks: dict[int, Any] = {}
        self.enabled_marks: Set[int] = set()
        self.on_mark: Hit = lambda _: False
        self.debugger: Any = None
        self.target: Any = None
        self.process: Any = None
        # The address and the stack pointer that the innermost function will return with.
        self.awaited: tuple[int, int, Callable[[model.Frame], None]] | None = None
        self.landings: set[Arrival] = set()
        self.last_hits: dict[int, tuple[Arrival, int]] = {}
        # The thread and frame that a step would begin in, and the last halts that a breakpoint did and did not want.
        self.step_origin: tuple[int, int] | None = None
        self.wanted_halt = self.unwanted_halt = -1
        self.observer: Observer | None = None
        self.muted: list[Any] = []

    def unmute(self) -> None:
        while self.muted:
            self.muted.pop().SetEnabled(True)

    def may_end_step(self, frame: Any) -> bool:
        """Whether to halt all the same, and let the server decide. Once after each stop is enough."""
        origin = self.step_origin
        if not origin or origin[0] != frame.GetThread().GetThreadID() or frame.GetCFA() < origin[1]:
            return False
        self.step_origin, self.unwanted_halt = None, self.process.GetStopID()
        return True

    def note_landing(self, thread_id: int) -> None:
        """Since version 21, a step that ends on a breakpoint hits it only as the thread moves on."""
        pc, stop = self.process.GetThreadByID(thread_id).GetFrameAtIndex(0).GetPC(), self.process.GetStopID()
        for number, planted in list(BREAKPOINTS.items()):
            arrival = number, thread_id, pc
            location = not planted.native.GetIgnoreCount() and planted.native.FindLocationByAddress(pc)
            if location and location.IsEnabled() and self.last_hits.get(number) != (arrival, stop):
                self.landings.add(arrival)

    def adopt(self, debugger: Any) -> None:
        self.debugger = debugger
        self.target = LldbType.target_of_debugger = debugger.GetSelectedTarget()
        self.process = self.target.GetProcess()
        self.pointer_size = self.target.GetAddressByteSize()
        self.is_x86_64 = self.target.GetTriple().startswith("x86_64")
        debugger.HandleCommand(f"settings set target.process.stop-on-exec {SETTINGS['follows']}")
        signals = self.process.GetUnixSignals()
        for index in range(signals.GetNumSignals()):
            number = signals.GetSignalAtIndex(index)
            name = signals.GetSignalAsCString(number)
            if name not in ("SIGSTOP", "SIGTRAP"):
                stops = SETTINGS["crashes"] and name in CRASHES
                signals.SetShouldStop(number, stops)
                signals.SetShouldNotify(number, stops)
                signals.SetShouldSuppress(number, False)

    def value_of(self, native: Any, rust: bool) -> Value:
        type_, address = type_of(native.GetType(), rust), address_of(native)
        if address is not None:
            return Value(self, type_, address)
        return Value(self, type_, None, data_of(native.GetNonSyntheticValue()) if type_.size else b"")

    def native_of(self, value: Value) -> Any:
        if not isinstance(value.type, LldbType):
            raise Failure(f"{value.type.name} cannot be shown")
        if value.address is not None:
            return self.target.CreateValueFromAddress(
                "value", self.target.ResolveLoadAddress(value.address), value.type.native
            )
        data = lldb.SBData()
        data.SetDataWithOwnership(lldb.SBError(), value.read(), self.target.GetByteOrder(), self.pointer_size)
        return self.target.CreateValueFromData("value", data, value.type.native)

    def read(self, address: int, length: int) -> bytes:
        data: bytes | None = self.process.ReadMemory(address, length, lldb.SBError()) if 0 < address < 1 << 64 else None
        if data is None or len(data) < length:
            raise Failure(f"cannot read memory at {address:#x}")
        return data

    def write(self, address: int, data: bytes) -> None:
        error = lldb.SBError()
        self.process.WriteMemory(address, data, error)
        checked(error)

    def spell(self, value: Value) -> str:
        native = self.native_of(value)
        return native.GetValue() or native.GetSummary() or f"<{value.type.name}>"

    def library_view(self, value: Value) -> View | None:
        native = self.native_of(value)
        if not native.IsSynthetic():
            return View(native.GetSummary()) if native.GetSummary() else None
        count = native.GetNumChildren()
        is_map = bool(re.match(r"std::(\w+::)?(unordered_)?(multi)?map<", value.type.canonical))
        is_set = bool(re.match(r"std::(\w+::)?(unordered_)?(multi)?set<", value.type.canonical))

        def children(start: int) -> Iterator[Child]:
            for index in range(start, count):
                native_child = native.GetChildAtIndex(index)
                child, name = self.value_of(native_child, False), native_child.GetName() or ""
                yield (child.get("first"), child.get("second")) if is_map else ("" if name[:1] == "[" else name, child)

        if count and not (native.GetChildAtIndex(0).GetName() or "").startswith("["):
            return View("", "{}", count, children)
        return model.collection("{}" if is_map or is_set else "[]", count, children)

    def symbol(self, address: int) -> str:
        name: str = self.target.ResolveLoadAddress(address).GetSymbol().GetName() or ""
        # LLDB does not demangle a name with a version, as the program's copy of a library's variable has.
        originals = self.target.FindSymbols(name.partition("@")[0]) if "@" in name else ()
        names = (str(each.GetSymbol().GetName()) for each in originals)
        return next((each for each in names if "@" not in each), name)

    def pid(self) -> int:
        return 0 if "core" in SETTINGS else int(self.process.GetProcessID())

    def addresses(self, name: str) -> list[int]:
        return lldb_code.addresses(self.target, name)

    def behind_stub(self, address: int) -> int | None:
        symbol = self.target.ResolveLoadAddress(address).GetSymbol()
        is_stub = symbol.GetType() == lldb.eSymbolTypeTrampoline
        return next(iter(self.addresses(symbol.GetMangledName() or symbol.GetName())), None) if is_stub else None

    def function_at(self, address: int) -> Function | None:
        return lldb_code.function_at(self.target, address)

    def types_in(self, function: Function) -> list[Type]:
        return lldb_code.types_in(self.target, function)

    def line_at(self, address: int) -> int:
        return int(self.target.ResolveLoadAddress(address).GetLineEntry().GetLine())

    def places(self, function: Function) -> dict[int, list[Place]]:
        return lldb_code.places(self.target, function)

    def instructions(self, start: int, end: int) -> Iterator[Instruction]:
        return lldb_code.instructions(self.target, start, self.read(start, end - start))

    @cached_property
    def marking(self) -> Any:
        """The marks are locations of one breakpoint. LLDB 20 cannot give a new one a callback from within another."""
        return self.empty_breakpoint("on_mark")

    def empty_breakpoint(self, callback: str) -> Any:
        resolver, anywhere = f"{__name__}.NoLocations", lldb.SBFileSpecList()
        native = self.target.BreakpointCreateFromScript(resolver, lldb.SBStructuredData(), anywhere, anywhere)
        native.SetScriptCallbackFunction(f"{__name__}.{callback}")
        return native

    def set_marks(self, addresses: Set[int], hit: Hit) -> None:
        for address in addresses ^ self.enabled_marks:
            if address not in self.marks:
                checked(self.marking.AddLocation(self.target.ResolveLoadAddress(address)))
                self.marks[address] = self.marking.FindLocationByAddress(address)
            self.marks[address].SetEnabled(address in addresses)
        self.enabled_marks, self.on_mark = addresses, hit

    def resume(self) -> None:
        self.step_origin = None
        # CodeLLDB runs a command in synchronous mode, and ends that itself. If we put it back, a breakpoint's callback
        # could save it and restore it later, and the adapter would never hear of the end of its next resume.
        self.debugger.SetAsync(True)
        checked(self.process.Continue())

    def top_frame(self, thread_id: int | None) -> model.Frame:
        thread = self.process.GetSelectedThread() if thread_id is None else self.process.GetThreadByID(thread_id)
        return innermost(thread.GetFrameAtIndex(0))

    def signal(self, thread_id: int) -> tuple[str, str] | None:
        thread = self.process.GetThreadByID(thread_id)
        description = thread.GetStopDescription(1024) or ""
        if thread.GetStopReason() == lldb.eStopReasonSignal:
            name = self.process.GetUnixSignals().GetSignalAsCString(thread.GetStopReasonDataAtIndex(0))
            return name, re.sub(r"^(signal )?SIG\w+:? ?", "", description)
        return (
            (description.partition(" ")[0], description)
            if thread.GetStopReason() == lldb.eStopReasonException
            else None
        )

    def abort_message(self) -> str:
        """`__abort_msg` points at a size of four bytes, and then the text."""
        for found in self.target.FindSymbols("__abort_msg"):
            with suppress(Failure):
                block = self.word(found.GetSymbol().GetStartAddress().GetLoadAddress(self.target))
                return show.c_string(self, block + 4).decode("utf-8", "replace").strip()
        return ""

    def sources_named(self, name: str) -> set[str]:
        return lldb_code.sources_named(self.target, name)

    def break_at_line(self, file: str, line: int, hit: Hit) -> model.Breakpoint:
        return Breakpoint(self.target.BreakpointCreateByLocation(lldb.SBFileSpec(file, False), line), hit)

    def break_at_functions(self, names: list[str], hit: Hit) -> model.Breakpoint:
        anywhere = lldb.SBFileSpecList()
        return Breakpoint(
            self.target.BreakpointCreateByNames(names, lldb.eFunctionNameTypeAuto, anywhere, anywhere), hit
        )

    def watch(self, spans: list[tuple[int, int]]) -> None:
        self.target.DeleteAllWatchpoints()
        for address, size in spans:
            error = lldb.SBError()
            number = self.target.WatchAddress(address, size, False, True, error).GetID()
            checked(error)
            self.debugger.HandleCommand(f"watchpoint command add -F {__name__}.on_write {number}")

    def send(self, text: str) -> None:
        result = lldb.SBCommandReturnObject()
        interpreter = self.debugger.GetCommandInterpreter()
        if SETTINGS["adapter"] == "lldb-dap":
            interpreter.HandleCommand(f'lldb-dap send-event mcp \'{{"message":"{text}"}}\'', result)
        if not result.Succeeded():
            # CodeLLDB and lldb-dap 19 have no such command, but pass on what is printed.
            print(f"\nmcp-event {text}", flush=True)

    def announce(self, name: str, body: Mapping[str, object]) -> None:
        """What is printed under CodeLLDB may come after the stop."""
        if SETTINGS["adapter"] != "codelldb":
            return self.send_event(name, body)
        interface = importlib.import_module("codelldb.interface")
        interface.send_message(self.debugger.GetID(), {"message": model.encode_event(name, body)})


class LldbRequests(Requests):
    def on_mcpObserve(self, arguments: Json) -> Json:
        probes = Probes(PROGRAM.target, PROGRAM.empty_breakpoint("on_probe"))
        PROGRAM.observer = Observer(PROGRAM, probes, arguments)
        PROGRAM.observer.start()
        return {}

    def on_mcpRecordCall(self, arguments: Json) -> Json:
        if not PROGRAM.observer:
            self.on_mcpObserve({"budgetMs": 0})
        if PROGRAM.observer:
            PROGRAM.observer.record_call(PROGRAM.top_frame(arguments["threadId"]), arguments)
        return {}

    def on_mcpFlush(self, _: Json) -> Json:
        if PROGRAM.observer:
            PROGRAM.observer.coverage.flush()
        return {}

    def on_stackTrace(self, arguments: Json) -> Json:
        if self.stepped and not self.frames:
            PROGRAM.note_landing(arguments["threadId"])
        is_unwanted = PROGRAM.wanted_halt != PROGRAM.unwanted_halt == PROGRAM.process.GetStopID()
        if LOSES_STEPS and not self.frames and not (is_unwanted and self.continued):
            top = PROGRAM.process.GetThreadByID(arguments["threadId"]).GetFrameAtIndex(0)
            PROGRAM.step_origin = arguments["threadId"], top.GetCFA()
        return {**super().on_stackTrace(arguments), "unwanted": is_unwanted, "marksId": PROGRAM.marking.GetID()}

    def on_pause(self, _: Json) -> Json:
        """LLDB drops a pause that comes before it has noticed the last resume."""
        deadline = time.monotonic() + RESUME_SECONDS
        while self.resuming and PROGRAM.process.GetState() == lldb.eStateStopped and time.monotonic() < deadline:
            time.sleep(0.002)
        PROGRAM.process.Stop()
        return {}

    def on_threads(self, _: Json) -> Json:
        """lldb-dap lists none while the program runs. These are then the ones of the last stop."""
        process = PROGRAM.process
        threads = [process.GetThreadAtIndex(index) for index in range(process.GetNumThreads())]
        named = {each.GetThreadID(): each.GetName() for each in threads if each.GetThreadID()}
        named = named or {process.GetProcessID(): None}
        return {"threads": [{"id": number, "name": name or f"thread {number}"} for number, name in named.items()]}


PROGRAM = Program()
REQUESTS = LldbRequests(PROGRAM)


def on_hit(frame: Any, location: Any, _session: object) -> bool:
    number = location.GetBreakpoint().GetID()
    arrival = number, frame.GetThread().GetThreadID(), frame.GetPC()
    is_shown = arrival in PROGRAM.landings
    PROGRAM.landings.discard(arrival)
    PROGRAM.last_hits[number] = arrival, PROGRAM.process.GetStopID()
    top = innermost(frame)
    planted = top.breakpoint = BREAKPOINTS.get(number)
    if not planted or PROGRAM.is_tracing:
        return False
    if PROGRAM.observer and not PROGRAM.observer.admits(top):
        if not PROGRAM.observer.is_open():
            location.SetEnabled(False)
            PROGRAM.muted.append(location)
        return False
    top.plain_names = planted.plain_names.setdefault(frame.GetPC(), {})
    if not planted.hit(top) or is_shown:
        return PROGRAM.may_end_step(frame)
    PROGRAM.wanted_halt = PROGRAM.process.GetStopID()
    PROGRAM.announce("mcpHit", {"id": planted.number, "threadId": frame.GetThread().GetThreadID()})
    return True


def on_mark(frame: Any, _location: object, _session: object) -> bool:
    if not PROGRAM.on_mark(innermost(frame)):
        return PROGRAM.may_end_step(frame)
    PROGRAM.wanted_halt = PROGRAM.process.GetStopID()
    PROGRAM.announce("mcpStepped", {"threadId": frame.GetThread().GetThreadID()})
    return True


def on_probe(frame: Any, _location: object, _session: object) -> bool:
    if PROGRAM.observer:
        try:
            PROGRAM.observer.probes.hit(innermost(frame))
        except Exception as fault:
            PROGRAM.observer.warn(f"The debugger has missed a part of the run: {fault!r:.200}")
    return PROGRAM.may_end_step(frame)


def on_write(frame: Any, _watchpoint: object, _session: object) -> None:
    PROGRAM.announce("mcpWrite", {"line": PROGRAM.line_at(frame.GetPC() - 1)})


def on_command(debugger: Any, command: str, _context: Any, result: Any, _session: object) -> None:
    if not PROGRAM.process:
        PROGRAM.adopt(debugger)
    # A muted location would pass for one that is not there.
    PROGRAM.unmute()
    result.AppendMessage(REQUESTS.answer(command))


def install(debugger: Any) -> None:
    for name, function in (("mcp", "on_command"), ("mcp-start", "on_start"), ("mcp-open", "on_open")):
        debugger.HandleCommand(f"command script add -f {__name__}.{function} {name}")
    # g++ describes every two-item std::tuple without its arguments, so LLDB 22 takes them for one type and keeps only
    # the first. Its formatter for unique_ptr, which holds one, then crashes on the missing member. This replaces it.
    debugger.HandleCommand("type filter add --child _M_t --regex ^std::unique_ptr<.+>$")


def on_start(debugger: Any, _command: str, _context: Any, result: Any, _session: object) -> None:
    """Attaches. A shell at the gate is let run until it has become the program."""
    was_async = debugger.GetAsync()
    debugger.SetAsync(False)
    try:
        error = lldb.SBError()
        process = debugger.GetSelectedTarget().Attach(lldb.SBAttachInfo(SETTINGS.get("pid") or gated_pid()), error)
        checked(error)
        if "pid" not in SETTINGS:
            open_gate()
            checked(process.Continue())
        if process.GetState() != lldb.eStateStopped:
            raise Failure("The program could not be started")
    except Failure as failure:
        result.SetError(str(failure))
    finally:
        debugger.SetAsync(was_async)


def on_open(debugger: Any, command: str, context: Any, result: Any, session: object) -> None:
    """CodeLLDB leaves the whole start to commands, or none of it."""
    error = lldb.SBError()
    target = debugger.CreateTarget(SETTINGS["program"], None, None, False, error)
    if error.Success():
        debugger.SetSelectedTarget(target)
        if "core" in SETTINGS:
            target.LoadCore(SETTINGS["core"], error)
        else:
            on_start(debugger, command, context, result, session)
    if error.Fail():
        result.SetError(error.GetCString())
