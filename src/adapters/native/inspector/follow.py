"""Steps through one call by running to breakpoints of our own, called marks, on its lines and its return address.

A debugger's own step knows a call only by its place on a stack. It loses one that an exception or a `longjmp` leaves,
and an `async` one that is suspended. A step and a trace differ only in that a trace lasts, and reports what happens.
"""

from __future__ import annotations

from functools import cached_property
from itertools import islice
from typing import Callable, NamedTuple

from . import callees, exceptions, placing, returns
from .call import OUTSIDE, Call, can_follow
from .liveness import is_unresumed
from .model import Frame, Instruction, Program
from .places import is_users
from .settings import Json
from .values import Value

# How many of the user's callers a `longjmp` is awaited in.
MOST_CALLERS = 32
# How many events a trace sends before it makes a real stop, at which the server takes them in.
MOST_TOLD = 1000
# The functions of the runtimes through which control leaves a call without returning.
TRAPS = {
    exceptions.THROW: "throw",
    "__cxa_rethrow": "rethrow",
    **dict.fromkeys(exceptions.PANIC_NAMES, "panic"),
    **dict.fromkeys(["__cxa_begin_catch", "__rust_panic_cleanup", "__rustc::__rust_panic_cleanup"], "catch"),
    exceptions.LANDING: "landing",
    **dict.fromkeys(["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"], "jump"),
}
UNKNOWN_EXCEPTION = {"type": "C++ exception", "message": ""}
NO_DEBUG_INFORMATION = "The function has no debug information."


class Tracing(NamedTuple):
    # Of callees.
    levels: int
    # Words a result.
    describe: Callable[[Value], Json]
    # The fields of a `line` event. It keeps `Call.told`.
    sight: Callable[[Frame, set[object]], Json]
    # Whether the server is to look for itself instead.
    needs_stop: Callable[[Frame], bool]


class Follower:
    def __init__(self, program: Program, note_return: Callable[[Value], None]) -> None:
        self.program = program
        self.note_return = note_return
        # Outermost first. Those in `callers` are not followed, but a `longjmp` may land in them.
        self.calls: list[Call] = []
        self.callers: list[Call] = []
        self.is_running = self.is_tracing = self.is_guarding = self.is_jumping = False
        self.tracing = Tracing(0, lambda _: {}, lambda *_: {}, lambda _: True)
        # An exception or a `longjmp` has been seen, so a call may go on where its own code does not lead.
        self.is_diverted = False
        # The events since the last real stop.
        self.told = 0
        # The exceptions that are on their way to a handler, and the last to have reached one.
        self.flying: list[Json] = []
        self.caught: Json = UNKNOWN_EXCEPTION
        # The calls that the current line may make, and the first lines of the user's functions that they lead to.
        self.call_sites: dict[int, Instruction] = {}
        self.entries: set[int] = set()
        # Where the call goes on after a recursive one, which would otherwise halt at each of its lines.
        self.resumes_at = 0
        # While the program is halted in the unwinder: the `cfa` of the frame in which it will go on.
        self.lands_in = 0

    @cached_property
    def traps(self) -> dict[int, str]:
        return {address: kind for name, kind in TRAPS.items() for address in self.program.addresses(name)}

    def step(self, top: Frame, command: str, tracing: Tracing | None) -> None:
        """Sets the marks for a step, which may be part of a trace."""
        if self.is_running and self.is_tracing:
            return
        if not (tracing and self.is_tracing and self.calls):
            if tracing and not top.function():
                self.is_tracing = True
                self.lose(NO_DEBUG_INFORMATION)
                return
            self.calls, self.callers, self.flying, self.resumes_at = [Call(top)], [], [], 0
        self.is_tracing = self.program.is_tracing = bool(tracing)
        self.tracing, self.told = tracing or self.tracing, 0
        self.calls[-1].told.clear()
        self.set_out(top, command)
        self.program.set_marks(self.wanted_marks(), self.on_mark)

    def set_out(self, top: Frame, command: str) -> None:
        call = self.calls[-1]
        call.enters, call.stops_at_lines = command == "stepIn", command != "stepOut"
        call.ran.add(call.line)
        if self.is_tracing:
            call.note_locals(top)
        self.is_running, self.is_jumping, self.lands_in = True, False, 0
        if self.is_tracing and call.obstacle_to_trace:
            self.lose(call.obstacle_to_trace)
        else:
            self.find_call_sites(top)

    def go_on(self, top: Frame) -> bool:
        """Tells the line in place of a stop, and takes the step that the server would. False if it has to stop."""
        while self.is_tracing and self.calls and self.program.keeps_order and self.told < MOST_TOLD:
            # LLDB reads an optimized call's variables differently at a stop than at a mark that it passes.
            is_optimized = any(call.may_drop_result for call in self.calls)
            if is_optimized or self.tracing.needs_stop(self.shown_frame(top)):
                break
            if self.pass_line(top):
                return True
        return False

    def pass_line(self, top: Frame) -> bool:
        """Tells the line and steps on. False if the step runs no code, so that another line may be due."""
        self.tell("line", **self.tracing.sight(self.shown_frame(top), self.calls[-1].told))
        if self.pass_skipped():
            return False
        enters = sum(call.is_announced for call in self.calls) <= self.tracing.levels
        self.set_out(self.shown_frame(top), "stepIn" if enters else "next")
        return True

    def begin_trace(self, top: Frame) -> None:
        """Of a call that has made no stop."""
        self.is_tracing = self.program.is_tracing = True
        if top.function():
            self.calls = [Call(top)]
            self.tell("entered")
        else:
            self.lose(NO_DEBUG_INFORMATION)

    def pass_skipped(self) -> bool:
        """Tells whether this step only moves on from a skipped line or to a caller, with the program left as it is."""
        if not self.is_tracing or not self.calls:
            return False
        call = self.calls[-1]
        if not call.skipped:
            return self.unwind()
        call.ran.add(call.skipped.pop(0)[0])
        return True

    def guard(self, frame: Frame | None) -> None:
        """Has the end of the frame's call stop the program, however it is resumed. A watchpoint must not outlive it."""
        self.forget()
        self.is_guarding = self.is_running = frame is not None
        if frame:
            self.calls, self.callers, self.flying, self.resumes_at = [Call(frame)], [], [], 0
            self.calls[0].stops_at_lines, self.call_sites, self.entries = False, {}, set()
            self.program.set_marks(self.wanted_marks(), self.on_mark)

    def outlasts_stops(self) -> bool:
        return self.is_tracing or self.is_guarding

    def note_stop(self) -> None:
        """Any stop ends a step. The marks stay until one is hit, since the next step will want most of them."""
        if not self.outlasts_stops():
            self.is_running = False

    def forget(self) -> None:
        self.calls, self.is_running, self.lands_in = [], False, 0
        self.program.set_marks(set(), self.on_mark)

    def shown_frame(self, top: Frame) -> Frame:
        """The followed call's frame, if the program is in code that is inlined into it, or in the unwinder."""
        call = self.calls[-1] if self.calls else None
        if call and self.lands_in and (left := call.frame_under(top)):
            frame = call.own_frame(left)
            frame.ran, frame.shown_line = call.ran, call.line
            return frame
        if not call or self.is_guarding or not call.is_at(top) or top.pc() not in call.passed:
            return top
        frame = call.own_frame(top)
        frame.is_innermost, frame.ran = True, call.ran if self.is_tracing else None
        frame.shown_line, frame.departed = call.skipped[0] if call.skipped else (0, ())
        return frame

    def wanted_marks(self) -> set[int]:
        if not self.calls:
            return set()
        if self.resumes_at:
            return {self.resumes_at, *self.traps}
        wanted = {*self.traps, *self.call_sites, *self.entries}
        wanted.update(call.back if call.cfa else call.function.body for call in self.calls)
        call = self.calls[-1]
        if call.cfa and self.is_tracing:
            wanted.update(call.lines if self.is_diverted else call.turns_ahead())
        elif call.cfa and call.stops_at_lines:
            wanted.update(address for address, line in call.lines.items() if line != call.line)
        if self.is_jumping:
            wanted.update(address for each in self.calls + self.callers for address in each.lines)
        return wanted - {0}

    def on_mark(self, top: Frame) -> bool:
        try:
            stops = self.is_running and self.judge(top) and not self.go_on(top)
        except Exception as fault:
            stops = self.lose(f"The debugger lost track of the call: {fault!r}")
        if stops:
            self.is_running = False
        else:
            self.program.set_marks(self.wanted_marks() if self.is_running else set(), self.on_mark)
        return stops

    def judge(self, top: Frame) -> bool:
        """One address may be marked for several reasons, and be passed by any thread or call."""
        if not self.calls:
            return False
        pc = top.pc()
        for call in self.calls:
            if not call.cfa and pc == call.function.body and self.resume(call, top):
                return True
        mine = [call for call in self.calls if call.cfa and call.thread == top.thread_id()]
        if not mine:
            return False
        if pc in self.traps:
            return self.on_trap(self.traps[pc], top)
        for call in reversed(mine):
            if pc == call.back and top.stack_pointer() == call.cfa and not self.flying and self.leave(call, top):
                return True
        if self.is_jumping and self.land(top):
            return True
        call = self.calls[-1]
        if call.is_at(top):
            self.resumes_at, call.halted_at = 0, pc
            if not self.flying and pc in call.lines and self.reach_line(call, top):
                return True
        elif pc in self.entries and top.cfa() < call.cfa:
            return self.enter(top)
        elif call.function.start <= pc < call.function.end:
            frame = call.frame_under(top)
            self.resumes_at = frame.pc() if frame else 0
            return False
        self.aim(top)
        return False

    def reach_line(self, call: Call, top: Frame) -> bool:
        pc = top.pc()
        line = call.lines[pc]
        if line == OUTSIDE:
            return self.lose(
                "The compiler has inlined the call, so its end cannot be seen. Build without optimization."
            )
        # Each poll of an `async` body starts on its header.
        is_header = call.future is not None and line == call.function.line
        # A mark that comes round again is a loop on one line.
        # The stop before the return shows what a function's only or last line has changed.
        is_due = line != call.line or (self.is_tracing and (pc in call.passed or call.is_epilogue(pc)))
        if is_header or not call.stops_at_lines or not is_due:
            call.passed.add(pc)
            return False
        if not call.is_announced:
            call.is_announced = True
            self.tell("entered")
        if self.is_tracing:
            call.note_skipped(top, line)
        call.line, call.passed = line, {pc}
        return True

    def find_call_sites(self, top: Frame) -> None:
        call = self.calls[-1]
        self.call_sites, self.entries = {}, set()
        for start, end in call.spans() if call.enters else ():
            self.call_sites.update(callees.calls_in(self.program, call.function, start, end))
        self.aim(top)

    def aim(self, top: Frame) -> None:
        """At a call instruction, marks the way on."""
        site = self.call_sites.get(top.pc())
        function = callees.callee(top, site) if site else None
        if function and callees.forwards(function):
            self.call_sites.update(callees.calls_in(self.program, function, function.start, function.end))
        elif function and is_users(function.file) and not function.makes_future():
            self.entries.add(placing.first_line(self.program, function))

    def enter(self, top: Frame) -> bool:
        call = Call(top)
        if call.future and not is_unresumed(call.future):
            return False
        self.calls.append(call)
        self.call_sites, self.entries = {}, set()
        # An `async` body is entered at its first line, unless its header is all that it has.
        call.is_announced = not call.future or set(call.lines.values()) == {call.function.line}
        if call.is_announced:
            self.tell("entered")
        return call.is_announced

    def resume(self, call: Call, top: Frame) -> bool:
        future = top.future()
        if not future or not call.future or future.address != call.future.address:
            return False
        if is_unresumed(future):
            return self.lose("The call's future was dropped while it was suspended.")
        call.settle(top)
        call.passed, call.locals = set(), []
        return False

    def leave(self, call: Call, caller: Frame) -> bool:
        if call.future and not call.future.type.variant(call.future).type.name.endswith("::Returned"):
            call.cfa = 0
            return False
        if call is not self.calls[-1] or call.depth:
            return self.lose("The call that it is part of has returned first.")
        self.calls.pop()
        type_ = call.function.result
        value = returns.returned(type_, caller) if type_ and not call.may_drop_result else None
        if value and call.future:
            value = value.type.variant(value).get("__0")
        if not self.is_tracing:
            if value:
                self.note_return(value)
            return True
        if value and value.type.size:
            self.tell("returned", value=self.tracing.describe(value))
        elif type_ and type_.size and type_.kind != "void" and not value:
            absence = "<optimized out>" if call.may_drop_result else "<not readable>"
            self.tell("returned", value={"name": "", "value": absence, "mcpContent": None})
        else:
            self.tell("returned")
        if self.calls:
            self.find_call_sites(caller)
        return not self.calls

    def on_trap(self, kind: str, top: Frame) -> bool:
        self.resumes_at, self.is_diverted = 0, True
        if kind == "catch":
            return self.catch(top)
        if kind == "landing":
            is_wanted = self.is_tracing and self.flying and self.calls[-1].cfa
            self.lands_in = exceptions.landing_cfa(top) if is_wanted else 0
            return self.unwind()
        if kind == "jump":
            outer = (frame for frame in top.stack() if frame.cfa() > self.calls[0].cfa and can_follow(frame))
            self.callers, self.is_jumping = [Call(frame) for frame in islice(outer, MOST_CALLERS)], True
        elif kind == "rethrow":
            self.flying.append(self.caught)
        else:
            self.flying.append(exceptions.starting(kind, top))
        return False

    def unwind(self) -> bool:
        """Whether to stop, before the unwinder's jump takes a frame away, to show what the call's line has changed."""
        while self.calls and 0 < self.calls[-1].cfa <= self.lands_in:
            call = self.calls[-1]
            if not call.is_shown_unwinding:
                call.is_shown_unwinding = True
                return True
            if call.cfa == self.lands_in:
                break
            self.abandon(self.flying[-1])
        self.lands_in = 0
        return not self.calls

    def catch(self, top: Frame) -> bool:
        self.caught = self.flying.pop() if self.flying else UNKNOWN_EXCEPTION
        while self.calls and self.calls[-1].cfa and not self.calls[-1].frame_under(top):
            self.abandon(self.caught)
        for call in self.calls:
            call.is_shown_unwinding = False
        catcher = top.caller()
        if self.calls and catcher and self.calls[-1].is_at(catcher):
            self.tell("thrown", exception=self.caught)
        if not self.calls and not self.outlasts_stops():
            # The step goes on to the next line of whichever of the user's functions runs again.
            self.calls = [Call(frame) for frame in islice(filter(can_follow, top.stack()), 1)]
        return self.outlasts_stops() and not self.calls

    def land(self, top: Frame) -> bool:
        """Ends the calls that a `longjmp` has left."""
        target = next((call for call in self.calls + self.callers if call.is_at(top)), None)
        if not target:
            return False
        self.is_jumping = False
        while self.calls and self.calls[-1] is not target:
            self.abandon({"type": "longjmp", "message": ""})
        return not self.calls

    def abandon(self, exception: Json) -> None:
        self.calls.pop()
        self.call_sites, self.entries = {}, set()
        self.tell("thrown", exception=exception)
        self.tell("raised", exception=exception)

    def lose(self, reason: str) -> bool:
        self.tell("lost", reason=reason)
        if not self.is_tracing:
            self.program.announce("output", {"category": "important", "output": reason})
        self.calls = []
        return True

    def tell(self, kind: str, **fields: object) -> None:
        if self.is_tracing:
            self.told += 1
            self.program.announce("mcpTrace", {"kind": kind, **fields})
