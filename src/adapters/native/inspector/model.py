"""Frames, breakpoints and the program, as each debugger provides them."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Callable, NamedTuple, TypeVar

from .supervision import Supervision
from .values import Type, Value
from .views import View

MOST_FRAMES = 20_000
PINNED_FUTURE = re.compile(r"core::pin::Pin<[^<]*\{async_\w+_env#")
T = TypeVar("T")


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

    def remembered(self, _name: str, _key: object, compute: Callable[[], T]) -> T:
        """For what follows from `key` and the frame's place and variables, but not from their values."""
        return compute()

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
    hit: Hit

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
        # While an expression is traced, its calls run under this.
        self.supervision: Supervision | None = None
        # Its events go with its answer, which they might otherwise come after.
        self.held_events: list[str] | None = None
        self.held_size = 0

    @abstractmethod
    def alone(self, frame: Frame) -> AbstractContextManager[None]:
        """Meanwhile, only the frame's thread runs, and none of the present breakpoints is judged or counted."""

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

    def variable_address(self, symbol: str) -> int | None:
        """Of one that may have no debug information."""
        return next(iter(self.addresses(symbol)), None)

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
    def global_named(self, name: str) -> Value | None:
        """A variable of C, in whichever file it is defined."""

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
        """Sends an event that must arrive before the coming stop, or with a traced expression's answer."""
        if self.held_events is None:
            self.send_in_order(name, body)
        else:
            self.held_events.append(encode_event(name, body))
            self.held_size += len(self.held_events[-1])

    def send_in_order(self, name: str, body: Mapping[str, object]) -> None:
        self.send_event(name, body)


def encode_event(name: str, body: Mapping[str, object]) -> str:
    return json.dumps({"event": name, "body": body}).encode().hex()
