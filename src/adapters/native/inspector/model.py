"""Types, values and frames, the same under each debugger. A value is a type laid over bytes of the program."""

from __future__ import annotations

import json
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Callable, NamedTuple, Union

INTEGERS = ("int", "bool", "char", "enum")
NUMBERS = (*INTEGERS, "float")
MOST_FRAMES = 20_000
TAG = "$discr$"
FLOAT_FORMATS = {4: "=f", 8: "=d"}
PINNED_FUTURE = re.compile(r"core::pin::Pin<[^<]*\{async_\w+_env#")
UNSET, MOVED, FREED = "<uninitialized>", "<moved>", "<freed>"


class Failure(Exception):
    """A failure whose words are fit for the user."""


class Absent(Failure):
    """A place that holds no value. The words stand where the value would."""


class Field(NamedTuple):
    name: str
    type: Type
    bit_offset: int
    bit_size: int = 0
    is_base: bool = False


class Type:
    """A primitive type. Each debugger extends it for the program's own types.

    `kind` is one of NUMBERS, or pointer, reference, array, struct, union, variants (a Rust enum with data), void,
    text (a string literal) or other.
    """

    def __init__(self, name: str, kind: str, size: int, signed: bool = False, rust: bool = False) -> None:
        self.name = name
        self.kind = kind
        self.size = size
        self.signed = signed
        self.rust = rust

    @cached_property
    def canonical(self) -> str:
        """The name behind any typedefs."""
        return self.name

    @cached_property
    def fields(self) -> list[Field]:
        return []

    @cached_property
    def target(self) -> Type:
        """What a pointer points at, or what an array holds."""
        raise Failure(f"{self.name} is not a pointer")

    @cached_property
    def enumerators(self) -> dict[int, str]:
        return {}

    def argument(self, index: int) -> Type:
        raise Failure(f"{self.name} has no type argument {index}")

    def variant(self, value: Value) -> Value:
        """The variant that a Rust enum holds, as a struct."""
        raise Failure(f"{value.type.name} has no variants")

    def layouts(self) -> list[list[Field]] | None:
        """The fields of each variant, starting with one named TAG if it has a tag, if the debugger tells."""
        return None

    def whole_object(self, value: Value) -> Value:
        """The object of the most derived C++ class that the value is a part of."""
        return value

    def virtual_bases(self, value: Value) -> list[Value]:
        return []

    def is_plain(self) -> bool:
        """Whether a C++ class is known to be passed as a C struct would be."""
        return False


class PointerType(Type):
    def __init__(self, target: Type, size: int) -> None:
        super().__init__(target.name + " *", "pointer", size, rust=target.rust)
        self.__dict__["target"] = target


class ArrayType(Type):
    def __init__(self, item: Type, count: int) -> None:
        super().__init__(f"[{item.name}]", "array", count * item.size, rust=item.rust)
        self.__dict__["target"] = item


class Value:
    """Lives at `address`, or is just `data`. With an `absence`, which says why, its memory means nothing."""

    def __init__(
        self, program: Program, type_: Type, address: int | None, data: bytes | None = None, absence: str = ""
    ) -> None:
        self.program = program
        self.type = type_
        self.address = address
        self.data = data
        self.absence = absence

    def read(self) -> bytes:
        if self.absence:
            raise Absent(self.absence)
        if self.data is not None:
            return self.data
        if self.address is None:
            raise Failure("optimized out")
        return self.program.read(self.address, self.type.size) if self.type.size else b""

    def integer(self) -> int:
        return int.from_bytes(self.read(), "little", signed=self.type.signed)

    def number(self) -> float:
        if self.type.kind != "float":
            return self.integer()
        if self.type.size not in FLOAT_FORMATS:
            return float(self.program.spell(self))
        return float(struct.unpack(FLOAT_FORMATS[self.type.size], self.read())[0])

    def at(self, type_: Type, address: int) -> Value:
        return Value(self.program, type_, address)

    def part(self, type_: Type, offset: int) -> Value:
        if self.data is not None:
            return Value(self.program, type_, None, self.data[offset : offset + type_.size])
        return Value(self.program, type_, None if self.address is None else self.address + offset, None, self.absence)

    def field(self, field: Field) -> Value:
        offset, shift = divmod(field.bit_offset, 8)
        if not field.bit_size:
            return self.part(field.type, offset)
        span = Type("", "int", (shift + field.bit_size + 7) // 8)
        bits = wrap(self.part(span, offset).integer() >> shift, field.bit_size, field.type.signed)
        return make(self.program, field.type, bits)

    def member(self, name: str) -> Value | None:
        """The field of that name, here, in a base class or in an anonymous member."""
        for field in self.type.fields:
            if field.name == name and not field.is_base:
                return self.field(field)
        inner = (self.field(field).member(name) for field in self.type.fields if field.is_base or not field.name)
        return next((found for found in inner if found), None)

    def get(self, *path: str) -> Value:
        value = self
        for name in path:
            found = value.member(name)
            if found is None:
                raise Failure(f"{value.type.name} has no field {name}")
            value = found
        return value

    def core(self) -> Value:
        """The pointer or number inside any layers of wrappers, such as NonNull or Atomic."""
        value = self
        while value.type.kind in ("struct", "union"):
            sized = [field for field in value.type.fields if field.type.size]
            if not sized:
                break
            value = value.field(sized[0])
        return value

    def follow(self) -> Value:
        return self.at(self.type.target, self.integer())


def wrap(number: int, bits: int, signed: bool) -> int:
    number &= (1 << bits) - 1
    return number - (1 << bits) if signed and number >> (bits - 1) else number


def make(program: Program, type_: Type, number: float) -> Value:
    """A value that lives nowhere, converted as a C cast would convert it."""
    if type_.kind == "float":
        return Value(program, type_, None, struct.pack(FLOAT_FORMATS[type_.size], number))
    whole = bool(number) if type_.kind == "bool" else int(number)
    return Value(program, type_, None, wrap(whole, type_.size * 8, False).to_bytes(type_.size, "little"))


Child = tuple[Union[str, Value], Value]


class View:
    """How a value reads: as `text` alone, as a string, or as `count` children between brackets.

    A child's key is a field's name, a map's key, or "" for an item of a sequence. `children` takes a first index.
    """

    def __init__(
        self,
        text: str = "",
        brackets: Sequence[str] = ("", ""),
        count: int = 0,
        children: Callable[[int], Iterator[Child]] = lambda _: iter(()),
        string: Callable[[int], bytes] | None = None,
    ) -> None:
        self.text = text
        self.brackets = brackets
        self.count = count
        self.children = children
        # Reads at most so many bytes of a string of `count` bytes.
        self.string = string
        self.is_collection = False
        # The items lie side by side in memory.
        self.is_contiguous = False
        # There is more to the value than can be read.
        self.is_partial = False
        # For a pointer, what it points at; or if that is not shown, a text that is the same in every run.
        self.pointee: Value | None = None
        self.without_address = ""


def opaque(text: str) -> View:
    view = View(text)
    view.is_partial = True
    return view


def collection(brackets: str, count: int, children: Callable[[int], Iterator[Child]]) -> View:
    if not 0 <= count < 1 << 48:
        raise Failure("not initialized, or corrupt")
    view = View("", brackets, count, children)
    view.is_collection = True
    return view


def sequence(count: int, item: Callable[[int], Value]) -> View:
    return collection("[]", count, lambda start: (("", item(index)) for index in range(start, count)))


def array(owner: Value, item: Type, address: int, count: int) -> View:
    view = sequence(count, lambda index: owner.at(item, address + index * item.size))
    view.is_contiguous = True
    return view


def record(title: str, brackets: Sequence[str], children: Sequence[Child]) -> View:
    return View(title, brackets, len(children), lambda start: iter(children[start:]))


def string(program: Program, address: int, length: int) -> View:
    if length >= 1 << 48:
        raise Failure("not initialized, or corrupt")
    return View(count=length, string=lambda most: program.read(address, min(most, length)) if length else b"")


class Variable(NamedTuple):
    name: str
    value: Value
    # False until the program has passed the declaration, while the value is whatever the stack held before.
    is_ready: bool = True
    is_parameter: bool = False
    # Where a local is declared.
    line: int = 0


def is_set(declared: int, line: int, block_opens: int, past_opening: bool) -> bool:
    """Whether a C local has been given its value. Rust starts a block after each `let`; in C, lines have to tell.

    The head of a `for` comes round again after its variable is set.
    """
    return declared < line or (declared == line == block_opens and past_opening)


class Place(NamedTuple):
    function: str
    file: str
    line: int
    column: int


class Function(NamedTuple):
    name: str
    file: str
    line: int
    start: int
    # The first address after the prologue.
    body: int
    end: int
    result: Type | None
    parameters: tuple[Type, ...]

    @property
    def first_parameter(self) -> Type | None:
        return self.parameters[0] if self.parameters else None

    def future_type(self) -> Type | None:
        """The state of the Rust `async` function or block whose body it polls."""
        pin = self.first_parameter
        return pin.fields[0].type.target if pin and PINNED_FUTURE.match(pin.name) else None

    def is_async(self) -> bool:
        return self.future_type() is not None

    def makes_future(self) -> bool:
        """Whether it is a Rust `async fn`, which only packs its arguments."""
        return bool(self.result and re.search(r"::\{async_fn_env#\d+\}(<|$)", self.result.name.partition("<")[0]))


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operand: str


class Frame(ABC):
    program: Program
    rust: bool
    is_innermost: bool
    # The lines that the call has run, if it is being traced.
    ran: Set[int] | None = None
    # An earlier line, at which a trace shows the frame first.
    shown_line = 0
    # The locals of the block which that line has ended.
    departed: Sequence[Variable] = ()

    @abstractmethod
    def pc(self) -> int: ...

    @abstractmethod
    def cfa(self) -> int:
        """The caller's stack pointer, which tells a call from the others on its stack."""

    @abstractmethod
    def thread_id(self) -> int: ...

    @abstractmethod
    def is_inlined(self) -> bool: ...

    @abstractmethod
    def pinned_future(self, function: Function) -> int:
        """The address in the first parameter, which has no name."""

    def stack(self) -> Iterator[Frame]:
        """This frame and its callers."""
        frame: Frame | None = self
        for _ in range(MOST_FRAMES):
            if frame is None:
                return
            yield frame
            frame = frame.caller()

    def stack_pointer(self) -> int:
        return int.from_bytes(self.register("rsp" if self.program.is_x86_64 else "sp"), "little")

    def function(self) -> Function | None:
        """For an inlined frame, the function that it is inlined into. A caller's address may be past its end."""
        return self.program.function_at(self.pc() - (not self.is_innermost))

    def opening_line(self) -> int:
        function = self.function()
        return function.line if function and not self.is_inlined() else 0

    @cached_property
    def is_within_line(self) -> bool:
        """Whether some of the current line's code has run."""
        return not self.is_innermost or self.program.line_at(self.pc() - 1) == self.program.line_at(self.pc())

    def future(self) -> Value | None:
        """The state of the Rust `async` body that the frame runs."""
        function = self.function() if self.rust else None
        type_ = function.future_type() if function else None
        address = self.pinned_future(function) if function and type_ else 0
        return Value(self.program, type_, address) if type_ and address else None

    @abstractmethod
    def level(self) -> int:
        """How many frames the debugger counts inside this one."""

    @abstractmethod
    def variables(self, only: str | None = None) -> Iterator[list[Variable]]:
        """The variables of each block, innermost first; with `only`, just those of that name."""

    @abstractmethod
    def static(self, name: str) -> Value | None:
        """The global variable that the name means here."""

    @abstractmethod
    def statics(self) -> list[Variable]:
        """The global variables of this frame's source file."""

    @abstractmethod
    def evaluate(self, expression: str) -> Value:
        """Asks the debugger's own evaluator, which can call functions."""

    @abstractmethod
    def evaluate_c(self, expression: str) -> Value:
        """The same for a call in C, whatever the frame's language. A crash in it ends only the call."""

    def call_for_pair(self, function: Function, call: Callable[[str], str]) -> bytes:
        """The two words that the function returns in registers. `call` gives the C expression for a result's type."""
        return self.evaluate_c(call("unsigned __int128")).read()

    @abstractmethod
    def register(self, name: str) -> bytes: ...

    @abstractmethod
    def place(self) -> Place: ...

    @abstractmethod
    def caller(self) -> Frame | None: ...

    def skip(self, passes: int, count: Callable[[int], object]) -> None:
        """At a hit, lets the breakpoint's next passes go by unjudged, if that is quicker. `count` is told how many."""
        return

    @abstractmethod
    def await_return(self, then: Callable[[Type, Frame], None]) -> None:
        """Calls `then` with the result's type and the caller's frame, if a step sees this function return."""


class Location(NamedTuple):
    address: int
    # Equal for the locations that lie in one copy of one function.
    copy: object
    function: str
    file: str
    line: int


class Breakpoint(ABC):
    number: int

    @abstractmethod
    def delete(self) -> None: ...

    @abstractmethod
    def add(self, address: int) -> None: ...

    @abstractmethod
    def locations(self) -> list[Location]:
        """Those that are enabled."""

    @abstractmethod
    def keep(self, wanted: Callable[[Location], bool]) -> None:
        """Disables the other locations."""


Hit = Callable[[Frame], bool]


class Program(ABC):
    """The debugged process, and the debugger that holds it. A `Hit` says whether to stop."""

    pointer_size = 8
    is_x86_64 = False
    # What it announces arrives before any later stop, such as a crash.
    keeps_order = True

    def __init__(self) -> None:
        # The addresses that expressions have written to.
        self.assigned: set[int] = set()
        # While a call is traced, only the marks stop the program.
        self.is_tracing = False

    def abort_message(self) -> str:
        """What glibc printed as it aborted, as for a failed `assert`. ctest keeps a test's stderr from the server."""
        return ""

    def unmute(self) -> None:
        """Enables the breakpoints that were disabled for being hit before the one test that matters."""
        return

    @abstractmethod
    def pid(self) -> int: ...

    def word(self, address: int, index: int = 0) -> int:
        return int.from_bytes(self.read(address + index * self.pointer_size, self.pointer_size), "little")

    @abstractmethod
    def read(self, address: int, length: int) -> bytes: ...

    @abstractmethod
    def write(self, address: int, data: bytes) -> None: ...

    @abstractmethod
    def spell(self, value: Value) -> str:
        """The debugger's own text for a value that has no parts."""

    @abstractmethod
    def library_view(self, value: Value) -> View | None:
        """What the debugger's own printers make of a C++ class."""

    @abstractmethod
    def symbol(self, address: int) -> str: ...

    def linker_symbol(self, address: int) -> str:
        """It names a Rust method's type, where the debug information has only the number of an `impl`."""
        return self.symbol(address)

    @abstractmethod
    def addresses(self, name: str) -> list[int]:
        """Where the functions of exactly this name start."""

    @abstractmethod
    def behind_stub(self, address: int) -> int | None:
        """The function in a shared library that the linker's stub here leads to."""

    @abstractmethod
    def function_at(self, address: int) -> Function | None:
        """Only one that has debug information."""

    @abstractmethod
    def types_in(self, function: Function) -> list[Type]:
        """Those of its variables."""

    @abstractmethod
    def line_at(self, address: int) -> int: ...

    @abstractmethod
    def places(self, function: Function) -> dict[int, list[Place]]:
        """For each piece of its code, by rising address: the place in the function, then in each inlined one."""

    @abstractmethod
    def instructions(self, start: int, end: int) -> Iterator[Instruction]: ...

    @abstractmethod
    def set_marks(self, addresses: Set[int], hit: Hit) -> None:
        """Replaces the breakpoints that the server does not see. A stop that one of them wants is a step's end."""

    @abstractmethod
    def set_traps(self, addresses: Set[int], hit: Hit) -> None:
        """The same for the traps of `failures`. They see every pass, and a stop that one wants is an exception."""

    @abstractmethod
    def trap_functions(self, symbols: list[str], hit: Hit) -> None:
        """Adds lasting traps where these functions start, also in libraries that are loaded later."""

    def trap_numbers(self) -> list[int]:
        """The ids by which the adapter names the traps in a stop."""
        return []

    def judge_trap(self, hit: Hit, top: Frame, may_stop: bool) -> bool:
        try:
            stops = hit(top) and may_stop and not self.is_tracing
        except Exception as fault:
            self.announce("mcpBlind", {"reason": f"The debugger may have missed a failure: {fault!r:.200}"})
            return False
        if stops:
            self.announce("mcpFails", {"threadId": top.thread_id()})
        return stops

    @abstractmethod
    def type_named(self, name: str) -> Type | None:
        """A type of C or C++."""

    @abstractmethod
    def resume(self) -> None: ...

    @abstractmethod
    def top_frame(self, thread_id: int | None) -> Frame:
        """Of the thread that stopped last, if none is named."""

    @abstractmethod
    def signal(self, thread_id: int) -> tuple[str, str] | None:
        """The name and description of the signal that stopped the thread."""

    @abstractmethod
    def sources_named(self, name: str) -> set[str]:
        """The paths of the files of this name that the program has code from."""

    @abstractmethod
    def break_at_line(self, file: str, line: int, hit: Hit) -> Breakpoint: ...

    @abstractmethod
    def break_at_functions(self, names: list[str], hit: Hit) -> Breakpoint: ...

    @abstractmethod
    def watch(self, spans: list[tuple[int, int]]) -> None:
        """Replaces the watchpoints with one for each address and size."""

    @abstractmethod
    def send(self, text: str) -> None:
        """Passes an encoded event through the adapter."""

    def send_event(self, name: str, body: Mapping[str, object]) -> None:
        self.send(encode_event(name, body))

    def announce(self, name: str, body: Mapping[str, object]) -> None:
        """Sends an event that must arrive before the coming stop."""
        self.send_event(name, body)


def encode_event(name: str, body: Mapping[str, object]) -> str:
    return json.dumps({"event": name, "body": body}).encode().hex()
