"""The program and its breakpoints, as LLDB holds them."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator, Mapping, Set
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import Any, Callable

import lldb

from . import lldb_calls, lldb_code, model, show
from .lldb_code import path_of
from .lldb_frame import LOSES_STEPS, address_of, data_of, innermost, opens_library_code
from .lldb_types import LldbType, type_of
from .model import Function, Hit, Instruction, Location, Place, Variable
from .observer import Observer
from .places import is_library, tagged_names
from .settings import CRASHES, SETTINGS
from .values import Failure, Type, Value
from .views import Child, View, collection

BREAKPOINTS: dict[int, Breakpoint] = {}
# The handlers of the traps, by the number of their breakpoint.
TRAPS: dict[int, Hit] = {}
# A breakpoint, a thread and an address.
Arrival = tuple[int, int, int]
# In bytes.
LONGEST_REMEMBERED = 64


def checked(error: Any) -> None:
    if error.Fail():
        raise Failure(error.GetCString())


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


class Marks:
    """The locations of one breakpoint. LLDB 20 cannot give a new one a callback from within another."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self.locations: dict[int, Any] = {}
        self.enabled: Set[int] = set()

    def set(self, addresses: Set[int]) -> None:
        for address in addresses ^ self.enabled:
            if address not in self.locations:
                checked(self.native.AddLocation(PROGRAM.target.ResolveLoadAddress(address)))
                self.locations[address] = self.native.FindLocationByAddress(address)
            self.locations[address].SetEnabled(address in addresses)
        self.enabled = addresses


class Program(model.Program):
    keeps_order = SETTINGS["adapter"] == "lldb-dap" and not LOSES_STEPS

    def __init__(self) -> None:
        super().__init__()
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
        # While a mark is judged, which writes nothing and reads each local several times: by address and length.
        self.read_at_mark: dict[tuple[int, int], bytes] | None = None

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
        self.stop_at_crashes(SETTINGS["crashes"])

    def stop_at_crashes(self, is_wanted: bool) -> None:
        signals = self.process.GetUnixSignals()
        for index in range(signals.GetNumSignals()):
            number = signals.GetSignalAtIndex(index)
            name = signals.GetSignalAsCString(number)
            if name not in ("SIGSTOP", "SIGTRAP"):
                stops = is_wanted and name in CRASHES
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
        if self.read_at_mark and (address, length) in self.read_at_mark:
            return self.read_at_mark[address, length]
        data: bytes | None = self.process.ReadMemory(address, length, lldb.SBError()) if 0 < address < 1 << 64 else None
        if data is None or len(data) < length:
            raise Failure(f"cannot read memory at {address:#x}")
        if self.read_at_mark is not None and length <= LONGEST_REMEMBERED:
            self.read_at_mark[address, length] = data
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
        return collection("{}" if is_map or is_set else "[]", count, children)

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

    def variable_address(self, symbol: str) -> int | None:
        found = (each.GetSymbol().GetStartAddress() for each in self.target.FindSymbols(symbol))
        return next((int(each.GetLoadAddress(self.target)) for each in found), None)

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
    def marks(self) -> Marks:
        return self.new_marks()

    def new_marks(self) -> Marks:
        return Marks(self.empty_breakpoint("on_mark"))

    @cached_property
    def traps(self) -> Marks:
        return Marks(self.empty_breakpoint("on_trap"))

    def empty_breakpoint(self, callback: str) -> Any:
        resolver, anywhere = f"{__name__}.NoLocations", lldb.SBFileSpecList()
        native = self.target.BreakpointCreateFromScript(resolver, lldb.SBStructuredData(), anywhere, anywhere)
        native.SetScriptCallbackFunction(f"{__name__}.{callback}")
        return native

    def set_marks(self, addresses: Set[int], hit: Hit) -> None:
        self.marks.set(addresses)
        self.on_mark = hit

    def alone(self, frame: model.Frame) -> AbstractContextManager[None]:
        """The thread will leave a breakpoint that a step has landed on without hitting it, so it is counted here."""
        for arrival in [each for each in self.landings if each[1] == frame.thread_id()]:
            self.landings.remove(arrival)
            if planted := BREAKPOINTS.get(arrival[0]):
                planted.hit(self.top_frame(arrival[1]))
        return lldb_calls.alone(self, self.process.GetThreadByID(frame.thread_id()))

    def set_traps(self, addresses: Set[int], hit: Hit) -> None:
        self.traps.set(addresses)
        TRAPS[self.traps.native.GetID()] = hit

    def trap_functions(self, symbols: list[str], hit: Hit) -> None:
        anywhere = lldb.SBFileSpecList()
        # A breakpoint keeps the setting that it was made under.
        self.debugger.HandleCommand("settings set target.skip-prologue false")
        native = self.target.BreakpointCreateByNames(symbols, lldb.eFunctionNameTypeAuto, anywhere, anywhere)
        self.debugger.HandleCommand("settings set target.skip-prologue true")
        native.SetScriptCallbackFunction(f"{__name__}.on_trap")
        TRAPS[native.GetID()] = hit

    def trap_numbers(self) -> list[int]:
        return list(TRAPS)

    def type_named(self, name: str) -> Type | None:
        native = self.target.FindFirstType(name)
        return type_of(native, False) if native.IsValid() else None

    def global_named(self, name: str) -> Value | None:
        native = self.target.FindFirstGlobalVariable(name)
        return self.value_of(native, False) if native.IsValid() else None

    def resume(self) -> None:
        self.step_origin = None
        # CodeLLDB runs a command in synchronous mode, and ends that itself. If we put it back, a breakpoint's callback
        # could save it and restore it later, and the adapter would never hear of the end of its next resume.
        self.debugger.SetAsync(True)
        checked(self.process.Continue())

    def top_frame(self, thread_id: int | None) -> model.Frame:
        thread = self.process.GetSelectedThread() if thread_id is None else self.process.GetThreadByID(thread_id)
        return innermost(self, thread.GetFrameAtIndex(0))

    def signal(self, thread_id: int) -> tuple[str, str] | None:
        thread = self.process.GetThreadByID(thread_id)
        description = thread.GetStopDescription(1024) or ""
        if thread.GetStopReason() == lldb.eStopReasonSignal:
            name = self.process.GetUnixSignals().GetSignalAsCString(thread.GetStopReasonDataAtIndex(0))
            # A traced expression leaves the thread with a signal that has no name, and is never delivered.
            return (name, re.sub(r"^(signal )?SIG\w+:? ?", "", description)) if name else None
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
        """LLDB finds some functions only by their symbols, such as those with an ABI tag."""
        anywhere = lldb.SBFileSpecList()
        if not SETTINGS["rust"]:
            missed = (tagged_names(name) + lldb_code.symbols_named(self.target, name) for name in names)
            names = names + [symbol for symbols in missed for symbol in symbols]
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

    def send_in_order(self, name: str, body: Mapping[str, object]) -> None:
        """What is printed under CodeLLDB may come after the stop."""
        if SETTINGS["adapter"] != "codelldb":
            return self.send_event(name, body)
        interface = importlib.import_module("codelldb.interface")
        interface.send_message(self.debugger.GetID(), {"message": model.encode_event(name, body)})


PROGRAM = Program()


def renewed(frame: Any, location: Any) -> Any:
    """A request that comes as LLDB resumes from a breakpoint can leave it with that halt's frames. Setting the program
    counter, to what it is, drops them.
    """
    address = location.GetLoadAddress()
    if frame.GetPC() == address:
        return frame
    thread = frame.GetThread()
    frame.SetPC(address)
    return thread.GetFrameAtIndex(0)


def on_hit(frame: Any, location: Any, _session: object) -> bool:
    frame = renewed(frame, location)
    number = location.GetBreakpoint().GetID()
    arrival = number, frame.GetThread().GetThreadID(), frame.GetPC()
    is_shown = arrival in PROGRAM.landings
    PROGRAM.landings.discard(arrival)
    PROGRAM.last_hits[number] = arrival, PROGRAM.process.GetStopID()
    top = innermost(PROGRAM, frame)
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


def on_mark(frame: Any, location: Any, _session: object) -> bool:
    frame = renewed(frame, location)
    PROGRAM.read_at_mark = {}
    try:
        stops = PROGRAM.on_mark(innermost(PROGRAM, frame))
    finally:
        PROGRAM.read_at_mark = None
    if not stops:
        return PROGRAM.may_end_step(frame)
    PROGRAM.wanted_halt = PROGRAM.process.GetStopID()
    PROGRAM.announce("mcpStepped", {"threadId": frame.GetThread().GetThreadID()})
    return True


def on_trap(frame: Any, location: Any, _session: object) -> bool:
    frame = renewed(frame, location)
    top, observer = innermost(PROGRAM, frame), PROGRAM.observer
    may_stop = not observer or (observer.is_open() and observer.admits(top))
    if not PROGRAM.judge_trap(TRAPS[location.GetBreakpoint().GetID()], top, may_stop):
        return PROGRAM.may_end_step(frame)
    PROGRAM.wanted_halt = PROGRAM.process.GetStopID()
    return True


def on_probe(frame: Any, location: Any, _session: object) -> bool:
    frame = renewed(frame, location)
    if PROGRAM.observer:
        try:
            PROGRAM.observer.probes.hit(innermost(PROGRAM, frame))
        except Exception as fault:
            PROGRAM.observer.warn(f"The debugger has missed a part of the run: {fault!r:.200}")
    return PROGRAM.may_end_step(frame)


def on_write(frame: Any, _watchpoint: object, _session: object) -> None:
    PROGRAM.announce("mcpWrite", {"line": PROGRAM.line_at(frame.GetPC() - 1)})
