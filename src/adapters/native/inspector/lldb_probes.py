"""Probes are breakpoints that run a handler and never stop the program. Thousands may be armed at once."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any, Callable

import lldb

from .lldb_code import path_of
from .model import Frame

Handler = Callable[[Frame], None]
# In seconds. Of a longer gap between two hits, the rest is taken for the program's own time.
LONGEST_HALT = 0.01


class Symbol:
    def __init__(self, native: Any, target: Any) -> None:
        self.name: str = native.GetName() or ""
        self.start = native.GetStartAddress()
        self.address: int = self.start.GetLoadAddress(target)

    def file_and_line(self) -> tuple[str, int]:
        entry = self.start.GetLineEntry()
        return path_of(entry.GetFileSpec()), entry.GetLine()


class Probes:
    def __init__(self, target: Any, native: Any) -> None:
        """The probes are the locations of the breakpoint `native`. Without one, their user halts for them."""
        self.target = target
        self.native = native
        self.locations: dict[int, Any] = {}
        # By address, then by whom they belong to.
        self.handlers: dict[int, dict[object, Handler]] = {}
        self.modules: set[str] = set()
        # By how many seconds they have slowed the program.
        self.spent = 0.0
        self.last_hit = 0.0

    def add(self, address: int, owner: object, handler: Handler) -> None:
        handlers = self.handlers.setdefault(address, {})
        if self.native is None:
            pass
        elif address not in self.locations:
            self.native.AddLocation(self.target.ResolveLoadAddress(address))
            self.locations[address] = self.native.FindLocationByAddress(address)
        elif not handlers:
            self.locations[address].SetEnabled(True)
        handlers[owner] = handler

    def remove(self, address: int, owner: object) -> None:
        handlers = self.handlers.get(address, {})
        if handlers.pop(owner, None) and not handlers and address in self.locations:
            self.locations[address].SetEnabled(False)

    def armed(self) -> set[int]:
        return {address for address, handlers in self.handlers.items() if handlers}

    def clear(self, owner: object) -> None:
        for address in self.handlers:
            self.remove(address, owner)

    def hit(self, frame: Frame) -> None:
        began = time.monotonic()
        self.spent += min(began - self.last_hit, LONGEST_HALT)
        handlers = self.handlers.get(frame.pc(), {})
        for owner, handler in list(handlers.items()):
            if owner in handlers:
                handler(frame)
        self.last_hit = time.monotonic()
        self.spent += self.last_hit - began

    def new_symbols(self) -> Iterator[Symbol]:
        """The functions of the modules with debug information that have been loaded since the last call."""
        for module in self.target.module_iter():
            path = path_of(module.GetFileSpec())
            is_loaded = module.FindSection(".text").GetLoadAddress(self.target) != lldb.LLDB_INVALID_ADDRESS
            if path in self.modules or not is_loaded:
                continue
            self.modules.add(path)
            for index in range(module.GetNumSymbols() if module.GetNumCompileUnits() else 0):
                native = module.GetSymbolAtIndex(index)
                if native.GetType() == lldb.eSymbolTypeCode:
                    yield Symbol(native, self.target)
