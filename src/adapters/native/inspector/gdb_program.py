"""The program, its frames and its breakpoints, as gdb holds them."""

from __future__ import annotations

import re
import signal
from collections.abc import Iterator, Set
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import islice
from typing import Any, Callable

import gdb
from gdb.dap.server import send_event

from . import captures, gdb_calls, gdb_code, model
from .gdb_calls import run, stop_at_crashes
from .gdb_types import WIDE_TAG, GdbType, has_wide_tag, native_of
from .model import Function, Hit, Instruction, Location, Place, Variable
from .places import is_library
from .settings import SETTINGS
from .values import INTEGERS, NUMBERS, Failure, Type, Value, make
from .views import Child, View, collection

# gdb's printers for C++ give their children one after another, and no count.
MOST_COUNTED = 200_000


def demangled(name: str) -> str:
    with suppress(gdb.error):
        if SETTINGS["rust"] and name.startswith(("_ZN", "_R")):
            return str(gdb.execute(f"demangle -l rust {name}", to_string=True)).strip()
    return name


def innermost() -> Frame:
    """At the very start of an inlined library function, the program is still at the line that calls it."""
    native = gdb.newest_frame()
    while native.type() == gdb.INLINE_FRAME and native.block().start == native.pc():
        if not is_library(Frame(native).place().file):
            break
        native = native.older()
    return Frame(native, True)


class Frame(model.Frame):
    def __init__(self, native: Any, is_innermost: bool = False) -> None:
        self.native = native
        self.thread = gdb.selected_thread()
        self.program = PROGRAM
        self.rust = native.language() == "rust"
        self.is_innermost = is_innermost

    def pc(self) -> int:
        return int(self.enter().pc())

    def cfa(self) -> int:
        native = self.enter()
        while native.type() == gdb.INLINE_FRAME:
            native = native.older()
        older = native.older()
        while older and older.type() == gdb.TAILCALL_FRAME:
            older = older.older()
        return int(older.read_register("sp")) if older else 1 << 64

    def thread_id(self) -> int:
        return int(self.thread.global_num)

    def is_inlined(self) -> bool:
        return bool(self.enter().type() == gdb.INLINE_FRAME)

    def pinned_future(self, function: Function) -> int:
        slot = gdb_code.future_slot(function)
        return 0 if slot is None else PROGRAM.word(self.stack_pointer() + slot)

    def level(self) -> int:
        return int(self.enter().level())

    def enter(self) -> Any:
        if gdb.selected_thread() != self.thread:
            self.thread.switch()
        return self.native

    def block(self) -> Any:
        try:
            return self.enter().block()
        except RuntimeError:
            return None

    def variable(self, symbol: Any, block: Any) -> Variable:
        if self.rust and has_wide_tag(symbol.type):
            unread = Type(str(symbol.type.name), "other", 0, rust=True)
            return Variable(
                symbol.name, Value(PROGRAM, unread, None, f"<{WIDE_TAG}>".encode()), True, symbol.is_argument
            )
        try:
            value = PROGRAM.value_of(symbol.value(self.enter()), self.rust, symbol.type)
        except gdb.error:
            value = Value(PROGRAM, GdbType(symbol.type, self.rust), None)
        if self.rust or symbol.is_argument or not symbol.needs_frame:
            return Variable(symbol.name, value, True, symbol.is_argument, symbol.line)
        opening = gdb.find_pc_line(block.start)
        passed = self.native.pc() > (opening.last or block.start)
        is_ready = model.is_set(symbol.line, self.line, opening.line, passed)
        return Variable(symbol.name, value, is_ready, False, symbol.line)

    def variables(self, only: str | None = None) -> Iterator[list[Variable]]:
        block = self.block()
        while block and not block.is_static:
            symbols = [each for each in block if (each.is_variable or each.is_argument) and only in (None, each.name)]
            symbols.sort(key=lambda each: (not each.is_argument, each.line))
            yield [self.variable(each, block) for each in symbols]
            block = None if block.function else block.superblock

    def static(self, name: str) -> Value | None:
        block = self.block()
        symbol = block and gdb.lookup_symbol(name, block)[0]
        return self.variable(symbol, block).value if symbol and symbol.is_variable else None

    def statics(self) -> list[Variable]:
        block = self.block()
        symbols = [*block.static_block, *block.global_block] if block else []
        return [self.variable(each, block) for each in symbols if each.is_variable and "{" not in each.name]

    def evaluate(self, expression: str) -> Value:
        self.enter().select()
        PROGRAM.is_calling = True
        try:
            if supervision := PROGRAM.supervision:
                native = gdb_calls.supervised(PROGRAM, Marks(is_for_calls=True), expression, supervision)
            else:
                native = gdb.parse_and_eval(expression)
            value = PROGRAM.value_of(native, self.rust)
            # The address that gdb gives for a bit field is that of the word around it.
            if value.type.kind in INTEGERS and value.integer() != int(native):
                return make(PROGRAM, value.type, int(native))
            return value
        except gdb.error as error:
            raise Failure(str(error)) from None
        finally:
            PROGRAM.is_calling = False

    def evaluate_c(self, expression: str) -> Value:
        stop_at_crashes(True)
        try:
            with gdb.with_parameter("language", "c"):
                return self.evaluate(expression)
        finally:
            stop_at_crashes(SETTINGS["crashes"])

    def call_for_pair(self, function: Function, call: Callable[[str], str]) -> bytes:
        """gdb takes back only one register, so both are read at the return."""
        expression, code = call("unsigned long"), PROGRAM.instructions(function.start, function.end)
        ends = [Return(f"*{each.address:#x}", internal=True) for each in code if each.mnemonic.startswith("ret")]
        Return.words = b""
        try:
            for end in ends:
                end.thread = self.thread.global_num
            self.evaluate_c(expression)
        finally:
            for end in ends:
                end.delete()
        if not Return.words:
            raise Failure("its result was not seen")
        return Return.words

    def register(self, name: str) -> bytes:
        value = self.enter().read_register(name)
        number = int(value["v2_int64"][0] if name.startswith("xmm") else value)
        return (number % (1 << 64)).to_bytes(8, "little")

    @cached_property
    def line(self) -> int:
        return captures.true_line(self) or int(self.enter().find_sal().line)

    def place(self) -> Place:
        entry = self.enter().find_sal()
        file = entry.symtab.fullname() if entry.symtab else ""
        return Place(self.native.name() or f"{self.native.pc():#x}", file, self.line, 1)

    def caller(self) -> model.Frame | None:
        older = self.enter().older()
        return Frame(older) if older else None

    def await_return(self, then: Callable[[Type, model.Frame], None]) -> None:
        """gdb steps on past the return, to the caller's next line, so the registers are read on the way."""
        if not self.is_innermost:
            return
        PROGRAM.forget_return()
        function, older = self.enter().function(), self.native.older()
        if not function or not older or self.native.type() != gdb.NORMAL_FRAME or "core" in SETTINGS:
            return
        result, stack = GdbType(function.type.target(), self.rust), older.read_register("sp")

        def hit(frame: model.Frame) -> bool:
            if gdb.newest_frame().read_register("sp") == stack:
                then(result, frame)
            return False

        PROGRAM.awaited = Stopper(hit, f"*{older.pc():#x}", internal=True)


class Stopper(gdb.Breakpoint):  # type: ignore[misc]
    def __init__(self, hit: Hit, *where: Any, **options: Any) -> None:
        super().__init__(*where, **options)
        self.hit = hit
        self.known_as: int = self.number

    def stop(self) -> bool:
        if PROGRAM.is_calling or PROGRAM.is_tracing or not self.hit(innermost()):
            return False
        PROGRAM.hits.append(self.known_as)
        return True


class Mark(gdb.Breakpoint):  # type: ignore[misc]
    judge: Hit
    is_for_calls = False

    def stop(self) -> bool:
        return (self.is_for_calls or not PROGRAM.is_calling) and self.judge(innermost())


class Return(gdb.Breakpoint):  # type: ignore[misc]
    # What the last call to pass one has returned.
    words = b""

    def stop(self) -> bool:
        top = Frame(gdb.newest_frame())
        Return.words = top.register("rax") + top.register("rdx")
        return False


class Marks:
    """None is deleted while its program lasts, since gdb is still using the one that has been hit."""

    def __init__(self, is_for_calls: bool = False) -> None:
        self.is_for_calls = is_for_calls
        self.natives: dict[int, Mark] = {}
        self.enabled: Set[int] = set()
        self.hit: Hit = lambda _: False

    def set(self, addresses: Set[int], hit: Hit) -> None:
        for address in addresses ^ self.enabled:
            if address in self.natives:
                self.natives[address].enabled = address in addresses
            else:
                self.natives[address] = Mark(f"*{address:#x}", internal=True)
                self.natives[address].judge = lambda top: self.hit(top)
                self.natives[address].is_for_calls = self.is_for_calls
        self.enabled, self.hit = addresses, hit

    def delete(self) -> None:
        for native in self.natives.values():
            native.delete()
        self.natives, self.enabled = {}, set()


class Watchpoint(gdb.Breakpoint):  # type: ignore[misc]
    def stop(self) -> bool:
        PROGRAM.send_event("mcpWrite", {"line": gdb.find_pc_line(gdb.newest_frame().pc() - 1).line})
        return True


class Breakpoint(model.Breakpoint):
    """gdb may need several for one name. The server knows them all by the number of the first."""

    def __init__(self, natives: list[Stopper]) -> None:
        self.natives = natives
        self.number, self.hit = natives[0].number, natives[0].hit
        for native in natives:
            native.known_as = self.number

    def delete(self) -> None:
        for native in self.natives:
            native.delete()

    def add(self, address: int) -> None:
        self.natives.append(Stopper(self.natives[0].hit, f"*{address:#x}"))
        self.natives[-1].known_as = self.number

    def enabled(self) -> Iterator[tuple[Any, Location]]:
        for native in (each for stopper in self.natives for each in stopper.locations if each.enabled):
            block = gdb.current_progspace().block_for_pc(native.address)
            while block and not block.function:
                block = block.superblock
            file, line = (native.fullname or native.source[0], native.source[1]) if native.source else ("", 0)
            yield (
                native,
                Location(native.address, block.start if block else 0, demangled(native.function or ""), file, line),
            )

    def locations(self) -> list[Location]:
        return [location for _, location in self.enabled()]

    def keep(self, wanted: Callable[[Location], bool]) -> None:
        seen: set[int] = set()
        for native, location in list(self.enabled()):
            # Two names of one function would count each hit twice.
            if not wanted(location) or location.address in seen:
                native.enabled = False
            else:
                seen.add(location.address)


class Program(model.Program):
    def __init__(self) -> None:
        super().__init__()
        self.marks, self.traps = Marks(), Marks()
        self.watchpoints: list[Any] = []
        self.awaited: Stopper | None = None
        self.is_calling = False
        self.is_started = False
        # The breakpoints that have decided on the coming stop.
        self.hits: list[int] = []

    def forget_return(self, _event: object = None) -> None:
        if self.awaited and self.awaited.is_valid():
            self.awaited.delete()

    def forget_marks(self, event: Any) -> None:
        if event.objfile.filename == gdb.current_progspace().filename:
            self.marks.delete()
            self.traps.delete()

    def value_of(self, native: Any, rust: bool, declared: Any = None) -> Value:
        # gdb fits a Rust value's type to the variants that it holds, and gets its size wrong in doing so.
        type_ = GdbType(declared if rust and declared is not None else native.type, rust)
        if native.is_optimized_out:
            return Value(self, type_, None)
        if type_.kind == "reference":
            return self.value_of(native.referenced_value(), rust)
        if native.address is not None:
            return Value(self, type_, int(native.address))
        if type_.kind == "void":
            return Value(self, type_, None, b"")
        if hasattr(native, "bytes"):
            return Value(self, type_, None, native.bytes)
        # gdb 14 does not give out the bytes of a value that has no address.
        if type_.kind in (*NUMBERS, "pointer"):
            return make(self, type_, float(native) if type_.kind == "float" else int(native))
        return Value(self, Type(type_.name, "other", 0), None, str(native).encode())

    def read(self, address: int, length: int) -> bytes:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, length))
        except (gdb.error, OverflowError, ValueError):
            raise Failure(f"cannot read memory at {address:#x}") from None

    def write(self, address: int, data: bytes) -> None:
        gdb.selected_inferior().write_memory(address, data)

    def spell(self, value: Value) -> str:
        return str(native_of(value)) if isinstance(value.type, GdbType) else value.read().decode()

    def library_view(self, value: Value) -> View | None:
        printer = gdb.default_visualizer(native_of(value))
        if not printer:
            return None
        if not hasattr(printer, "children"):
            return View(str(printer.to_string()))
        is_map = hasattr(printer, "display_hint") and printer.display_hint() == "map"

        def children(start: int) -> Iterator[Child]:
            values = (self.value_of(gdb.Value(child), False) for _, child in printer_children())
            return islice(zip(values, values) if is_map else (("", child) for child in values), start, None)

        def printer_children() -> Iterator[tuple[str, Any]]:
            yield from gdb.default_visualizer(native_of(value)).children()

        stated = re.search(r"with (\d+) element|of length (\d+)", str(printer.to_string()))
        count = int(stated[1] or stated[2]) if stated else sum(1 for _ in islice(printer_children(), MOST_COUNTED))
        if count == MOST_COUNTED and not stated:
            raise Failure(f"gdb cannot count past {MOST_COUNTED} items")
        return collection("{}" if is_map or "set<" in value.type.canonical[:32] else "[]", count, children)

    def symbol(self, address: int) -> str:
        found = re.search(r"<(.*?)(@.*?)?(\+\d+)?>$", gdb.format_address(address))
        return found[1] if found else ""

    def linker_symbol(self, address: int) -> str:
        with gdb.with_parameter("print asm-demangle", False):
            return self.symbol(address)

    def pid(self) -> int:
        return 0 if "core" in SETTINGS else int(gdb.selected_inferior().pid)

    def addresses(self, name: str) -> list[int]:
        return gdb_code.addresses(name)

    def behind_stub(self, address: int) -> int | None:
        is_stub = gdb.format_address(address).endswith("@plt>")
        return next(iter(self.addresses(self.symbol(address))), None) if is_stub else None

    def function_at(self, address: int) -> Function | None:
        return gdb_code.function_at(address)

    def types_in(self, function: Function) -> list[Type]:
        return gdb_code.types_in(function)

    def line_at(self, address: int) -> int:
        return int(gdb.find_pc_line(address).line)

    def places(self, function: Function) -> dict[int, list[Place]]:
        return gdb_code.places(function)

    def instructions(self, start: int, end: int) -> Iterator[Instruction]:
        return gdb_code.instructions(start, end)

    def set_marks(self, addresses: Set[int], hit: Hit) -> None:
        self.marks.set(addresses, hit)

    def alone(self, _frame: model.Frame) -> AbstractContextManager[None]:
        return gdb_calls.alone()

    def set_traps(self, addresses: Set[int], hit: Hit) -> None:
        self.traps.set(addresses, lambda top: self.judge_trap(hit, top, True))

    def trap_functions(self, symbols: list[str], hit: Hit) -> None:
        for symbol in symbols:
            Mark(function=symbol, qualified=True, internal=True).judge = lambda top: self.judge_trap(hit, top, True)

    def type_named(self, name: str) -> Type | None:
        with suppress(gdb.error):
            return GdbType(gdb.parse_and_eval(f"({name} *) 0").type.target(), False)
        return None

    def global_named(self, name: str) -> Value | None:
        symbol = gdb.lookup_global_symbol(name)
        return self.value_of(symbol.value(), False) if symbol else None

    def resume(self) -> None:
        run("continue &")

    def top_frame(self, thread_id: int | None) -> model.Frame:
        for thread in gdb.selected_inferior().threads():
            if thread.global_num == thread_id:
                thread.switch()
                break
        else:
            if thread_id is not None:
                raise Failure("That thread has ended")
        return innermost()

    def signal(self, thread_id: int) -> tuple[str, str] | None:
        self.top_frame(thread_id)
        name = signal.Signals(int(gdb.parse_and_eval("$_siginfo")["si_signo"])).name
        if name in ("SIGSEGV", "SIGBUS"):
            address = int(gdb.parse_and_eval("$_siginfo")["_sifields"]["_sigfault"]["si_addr"])
            return name, f"invalid memory access (fault address={address:#x})"
        return None if name == "SIGTRAP" else (name, "")

    def sources_named(self, name: str) -> set[str]:
        probe = self.break_at_line(name, 1, lambda _: False)
        paths = {location.file for location in probe.locations()}
        probe.delete()
        return paths

    def break_at_line(self, file: str, line: int, hit: Hit) -> model.Breakpoint:
        return Breakpoint([Stopper(hit, source=file, line=line)])

    def break_at_functions(self, names: list[str], hit: Hit) -> model.Breakpoint:
        return Breakpoint([Stopper(hit, function=name) for name in names])

    def watch(self, spans: list[tuple[int, int]]) -> None:
        for old in self.watchpoints:
            old.delete()
        self.watchpoints = []
        with gdb.with_parameter("language", "c"):
            for address, size in spans:
                self.watchpoints.append(Watchpoint(f"*(char(*)[{size}]){address:#x}", gdb.BP_WATCHPOINT))

    def send(self, text: str) -> None:
        send_event("mcp", {"message": text})


PROGRAM = Program()
