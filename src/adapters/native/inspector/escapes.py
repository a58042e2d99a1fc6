"""Notices that a traced expression is about to take the paused program with it, and cleans up after ending it."""

from __future__ import annotations

from contextlib import suppress

from . import exceptions, methods
from .follow import TRAPS, UNKNOWN_EXCEPTION
from .model import Frame
from .places import mangled_names
from .settings import Json
from .supervision import Interruption, by_exception
from .values import Failure, wrap

EXITS = ("exit", "_exit", "quick_exit")
# These end the thread, or replace the program.
OTHER_ENDS = ("pthread_exit", "execve")
SETJMPS = ("setjmp", "_setjmp", "__sigsetjmp")
BEGIN_CATCH, END_CATCH = "__cxa_begin_catch", "__cxa_end_catch"
# It returns only if it has found no handler, and it cannot see past a debugger's call.
RAISE = "_Unwind_RaiseException"
THROWS = [name for name, kind in TRAPS.items() if kind in ("throw", "panic")]
JUMPS = [name for name, kind in TRAPS.items() if kind == "jump"]


class Escapes:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.program = frame.program
        self.thread = frame.thread_id()
        names = (*EXITS, *OTHER_ENDS, *SETJMPS, BEGIN_CATCH, END_CATCH, RAISE, *THROWS, *JUMPS)
        self.traps = {address: name for name in names for address in self.program.addresses(name)}
        # The `jmp_buf`s that the expression has set, and how many `catch` blocks it is in.
        self.buffers: set[int] = set()
        self.open_catches = 0
        # The exception that is about to be raised.
        self.thrown: Json | None = None
        # Of the last one that has been: the unwinder's object, and where the unwinder would return to.
        self.raised, self.header, self.unhandled_at = UNKNOWN_EXCEPTION, 0, 0
        self.is_unhandled = False

    def marks(self) -> set[int]:
        return {*self.traps, self.unhandled_at} - {0}

    def judge(self, top: Frame) -> Interruption | None:
        name = self.traps.get(top.pc())
        if top.thread_id() != self.thread or not (name or top.pc() == self.unhandled_at):
            return None
        argument = exceptions.arguments(top)[0]
        if not name:
            self.is_unhandled = True
            return by_exception(self.raised)
        if name in EXITS:
            return Interruption(f"The expression was ended as it called {name}({wrap(argument, 32, True)}).")
        if name in OTHER_ENDS:
            return Interruption(f"The expression was ended as it called {name}.")
        if name in JUMPS and argument not in self.buffers:
            return Interruption("The expression was ended as a longjmp was about to leave it.")
        if name in SETJMPS:
            self.buffers.add(argument)
        elif name in (BEGIN_CATCH, END_CATCH):
            self.open_catches += 1 if name == BEGIN_CATCH else -1
        elif name in THROWS:
            self.thrown = exceptions.starting(TRAPS[name], top)
        elif name == RAISE:
            self.raised, self.thrown = self.thrown or UNKNOWN_EXCEPTION, None
            self.header, self.unhandled_at = argument, self.program.word(top.stack_pointer())
        return None

    def clean_up(self) -> None:
        """The runtimes would go on taking the thread for one that throws, handles an exception or panics."""
        with suppress(Failure):
            if self.is_unhandled and self.raised["type"] == "panic":
                self.uncount_panic()
            elif self.is_unhandled:
                self.call(BEGIN_CATCH, [(self.header, False)])
                self.open_catches += 1
            for _ in range(self.open_catches):
                self.call(END_CATCH, [])

    def call(self, name: str, arguments: list[methods.Piece]) -> None:
        for address in self.program.addresses(name)[:1]:
            self.frame.evaluate_c(methods.c_call(self.frame, address, arguments, methods.WORD))

    def uncount_panic(self) -> None:
        """Rust looks at a thread's own count only while the count of the whole process is not zero."""
        for symbol in mangled_names("GLOBAL_PANIC_COUNT", []):
            address = self.program.variable_address(symbol)
            if address and (count := self.program.word(address)):
                self.program.write(address, (count - 1).to_bytes(self.program.pointer_size, "little"))
