"""Lets Python 3.10 and 3.11 run without a trace function until code that has a breakpoint first starts.

An audit hook sees each file's code just before it runs. In the parts that have a breakpoint, the first two instructions
are overwritten in place: they test the truth of a constant of ours, and jump back. That test wakes the engine, which
removes every wire for good, so the jump lands on the original instructions.

It relies on how these two versions lay out a code object. Where that is not as expected, the engine is woken at once.
"""

from __future__ import annotations

import ctypes
import dis
import functools
import gc
import itertools
import operator
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from . import c_api
from .room import with_room
from .source import body_start, walk

IS_INLINE = sys.version_info >= (3, 11)
# How many words of a code object hold its pointers.
HEADER = CodeType.__basicsize__ // ctypes.sizeof(c_api.POINTER)
WIRE_BYTES = 4
# The list of audit hooks is named within these first words of an interpreter's state, which has many more.
STATE_WORDS = 1024
# The call that trips a wire goes on using the constants and the bytes that it began with.
KEPT: list[object] = []

# The arguments of `operator.setitem`.
Write = tuple[Any, Any, Any]


class Wire:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def __bool__(self) -> bool:
        with_room(self._wake)
        return True


class Tripwires:
    def __init__(self, is_planted: Callable[[CodeType], bool], lock: Any, wake: Callable[[], None]) -> None:
        self._is_planted, self._lock, self._wake = is_planted, lock, wake
        self._is_removed = False
        # By id, the code that is wired or has such code inside.
        self._changed: dict[int, CodeType] = {}
        self._hook: Any = functools.partial(self._on_audit)
        self._undoing = add_audit_hook(self._hook)

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("exec", "function.__new__"):
            with_room(self._on_code, arguments[0])
        elif event == "sys.addaudithook":
            with_room(self._wake)
        elif event == "object.__setattr__" and arguments[1] == "__code__":
            with_room(self._on_code, arguments[2])
        elif event == "object.__getattr__" and arguments[1] == "__code__":
            with_room(self._on_look, arguments[0])

    def _on_look(self, function: object) -> None:
        """The program may be about to copy, compile or pickle the function."""
        if any(id(part) in self._changed for part in gc.get_referents(function)):
            self._wake()

    def _on_code(self, code: object) -> None:
        with self._lock:
            if type(code) is not CodeType or self._is_removed or id(code) in self._changed:
                return
            first = len(self._undoing)
            try:
                self._wire_all(code)
            except ValueError:
                self._wake()
            finally:
                # A finaliser or a signal's handler may have tripped an older wire meanwhile.
                if self._is_removed:
                    list(itertools.starmap(operator.setitem, self._undoing[first:]))

    def _wire_all(self, outermost: CodeType) -> None:
        parts = [code for _, code in walk(outermost, "")]
        planted = [code for code in parts if self._is_planted(code) and id(code) not in self._changed]
        for code in planted:
            writes = wiring(code, Wire(self._wake))
            self._undoing += [(memory, place, memory[place]) for memory, place, _ in writes]
            list(itertools.starmap(operator.setitem, writes))
            self._changed[id(code)] = code
        for code in reversed(parts if planted else []):
            if any(id(inner) in self._changed for inner in code.co_consts):
                self._changed[id(code)] = code

    def removal(self) -> Iterator[object]:
        """Going through this removes the wires and runs no bytecode, so no other thread runs meanwhile.

        In case the audit hook stays, it becomes a function in C that takes any two arguments.
        """
        self._is_removed = True
        silencing = map(self._hook.__setstate__, [(operator.is_, (), None, None)])
        return itertools.chain(silencing, itertools.starmap(operator.setitem, self._undoing))


def add_audit_hook(hook: Callable[..., None]) -> list[Write]:
    """Gives what removes it again, if it is the only one. Python has no way to, and any hook doubles a trace's cost."""
    state = (c_api.POINTER * STATE_WORDS).from_address(c_api.function("PyInterpreterState_Get", c_api.POINTER)())
    before = state[:]
    sys.addaudithook(hook)
    for index, (earlier, now) in enumerate(zip(before, state[:])):
        # What has changed from zero is a small count, or the address of an object.
        if not earlier and now and now > 1 << 16:
            _, kind, length, items = c_api.words_at(now, 4)
            if (kind, length) == (id(list), 1) and items and c_api.words_at(items, 1) == [id(hook)]:
                return [(state, index, None)]
    return []


def wiring(code: CodeType, wire: Wire) -> list[Write]:
    """Raises ValueError for code that cannot have one."""
    # Python 3.11 keeps these bytes, and so goes on showing them.
    original, start = code.co_code, body_start(code)
    handled = getattr(dis.Bytecode(code), "exception_entries", [])
    # If the wire raised a RecursionError, a handler could jump into the middle of it.
    if any(entry.start < start + WIRE_BYTES for entry in handled):
        raise ValueError("it begins with `try`")
    words = (c_api.POINTER * HEADER).from_address(id(code))
    constants, copy = (*code.co_consts, wire), bytes(bytearray(original))
    writes: list[Write] = [(words, list(words).index(id(code.co_consts)), id(constants))]
    if IS_INLINE:
        address, jump = id(code) + CodeType.__basicsize__, [dis.opmap["POP_JUMP_BACKWARD_IF_TRUE"], 2]
    else:
        # Other code may share its bytes.
        writes.append((words, list(words).index(id(original)), id(copy)))
        address, jump = id(copy) + bytes.__basicsize__ - 1, [dis.opmap["POP_JUMP_IF_TRUE"], start // 2]
    memory = (ctypes.c_ubyte * len(original)).from_address(address)
    if bytes(memory) != original or len(original) < start + WIRE_BYTES or code.co_stacksize < 1:
        raise ValueError("it has run before, or has no room")
    KEPT.append((constants, copy))
    # `bytes` refuses the number of a constant that would need a longer instruction.
    instructions = bytes([dis.opmap["LOAD_CONST"], len(code.co_consts), *jump])
    return [*writes, (memory, slice(start, start + WIRE_BYTES), list(instructions))]
