"""Watches C++ throws, to stop at one that will fail a test and to know where a cause came from."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property

from . import exceptions
from .failures import Failures, Report, user_frame
from .model import Frame
from .places import function_name, local_path
from .settings import Json
from .values import Failure

NESTED_MARK = b"_Nested_exception"
# Every throw and rethrow comes here, with the `_Unwind_Exception` that lies just before the thrown object.
RAISE = "_Unwind_RaiseException"
# In bytes, from the start of libstdc++'s header to that, and to the object.
UNWINDER_PART, HEADER = 80, 112
OWN, RETHROWN = b"\0++CCUNG", b"\1++CCUNG"
# The frameworks end a case early by throwing these.
FRAMEWORKS_OWN = ("Catch::Test", "testing::")
# Each throw halts the program, so only so many are watched in a case, or in a program that has none.
MOST_THROWS = 300
MOST_CAUSES = 8


class Throws:
    def __init__(self, failures: Failures) -> None:
        self.failures = failures
        self.program = failures.program
        # Matches the functions whose handlers fail the running case.
        self.handlers: re.Pattern[str] | None = None
        self.count = 0
        # By thread, the `_Unwind_Exception` of its last throw. By thrown object, the place of its first.
        self.raised: dict[int, int] = {}
        self.places: dict[int, Json] = {}
        # The threads whose exception has not yet been handed to any frame.
        self.searching: set[int] = set()

    @cached_property
    def raises(self) -> list[int]:
        return self.program.addresses(RAISE)

    @cached_property
    def landings(self) -> list[int]:
        return self.program.addresses(exceptions.LANDING)

    def watch(self, handlers: re.Pattern[str] | None) -> None:
        self.handlers, self.count, self.places = handlers, 0, {}
        self.failures.trap(self.raises, self.on_raise)

    def on_main(self, _: Frame) -> bool:
        self.watch(None)
        return False

    def on_raise(self, top: Frame) -> bool:
        self.count += 1
        if self.count > MOST_THROWS:
            self.raised, self.places = {}, {}
            self.failures.release(self.raises)
            return False
        self.raised[top.thread_id()] = exceptions.arguments(top)[0]
        thrown, caller = self.thrown_by(top), top.caller()
        if thrown and caller and exceptions.THROW in caller.place().function:
            frame = user_frame(caller)
            self.places[thrown] = place_of(frame) if frame else {}
        if thrown and self.handlers and not self.failures.has_case_stopped:
            self.searching.add(top.thread_id())
            self.failures.trap(self.landings, self.on_landing)
        return False

    def on_landing(self, top: Frame) -> bool:
        """The stack is still whole, and the unwinder has noted the stack pointer of the frame that will catch."""
        if top.thread_id() not in self.searching:
            return False
        self.searching.remove(top.thread_id())
        if not self.searching:
            self.failures.release(self.landings)
        thrown = self.thrown_by(top)
        if not thrown or not self.handlers:
            return False
        catcher = self.program.word(self.raised[top.thread_id()], 3)
        frames = (frame for frame in top.stack() if frame.stack_pointer() == catcher)
        if not any(self.handlers.search(frame.place().function) for frame in frames):
            return False
        name, message = self.words(thrown)
        if name.startswith(FRAMEWORKS_OWN):
            return False
        return self.failures.stop_case(top, Report(name, message, self.cause_of(thrown)))

    def thrown_by(self, top: Frame) -> int:
        """The object of the thread's last exception, or zero. `std::rethrow_exception` only points at it."""
        raised = self.raised.get(top.thread_id())
        maker = self.program.read(raised, 8) if raised else b""
        if not raised or maker not in (OWN, RETHROWN):
            return 0
        return raised - UNWINDER_PART + HEADER if maker == OWN else self.program.word(raised - UNWINDER_PART)

    def words(self, thrown: int) -> tuple[str, str]:
        return exceptions.describe(self.program, thrown, self.program.word(thrown - HEADER))

    def uncaught_cause(self, top: Frame) -> Json | None:
        """At an abort."""
        with suppress(Failure):
            if any(re.search(r"__cxa_(re)?throw|rethrow_exception", each.place().function) for each in top.stack()):
                thrown = self.thrown_by(top)
                return self.cause_of(thrown) if thrown else None
        return None

    def cause_of(self, thrown: int, depth: int = 0) -> Json | None:
        """A `std::nested_exception` has a pointer to the object after its vtable."""
        bases = exceptions.bases(self.program, thrown, self.program.word(thrown - HEADER))
        inner = next((self.program.word(address, 1) for name, address in bases if name == "std::nested_exception"), 0)
        if not inner or depth >= MOST_CAUSES:
            return None
        name, message = self.words(inner)
        return {
            "type": name,
            "message": message,
            **self.places.get(inner, {}),
            "cause": self.cause_of(inner, depth + 1),
        }


def place_of(frame: Frame) -> Json:
    function, file, line, _ = frame.place()
    return {"file": local_path(file), "line": line, "function": function_name(function)}
