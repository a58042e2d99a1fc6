"""Records calls, with a probe at the start of each function's body and one where each open call returns to."""

from __future__ import annotations

import os
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from . import exceptions, placing, returns, show
from .catalog import Routine
from .follow import TRAPS, UNKNOWN_EXCEPTION
from .liveness import is_unresumed
from .model import Frame, Function
from .settings import Json
from .values import Failure, Value

if TYPE_CHECKING:
    from .observer import Observer

PREVIEW = 200
# Every kind of `setjmp` ends up in this one.
RECORDED_TRAPS = {name: kind for name, kind in TRAPS.items() if kind != "landing"} | {"__sigsetjmp": "setjmp"}


class OpenCall:
    def __init__(self, number: int, function: Function, future: Value | None) -> None:
        self.number = number
        self.function = function
        self.future = future
        # Where it is on its stack, where it returns to, and how many exceptions were in flight as it began.
        self.cfa = self.back = self.flying = 0


class Thread:
    def __init__(self) -> None:
        self.calls: list[OpenCall] = []
        # The exceptions that are on their way to a handler, and the last to have reached one.
        self.flying: list[Json] = []
        self.caught: Json = UNKNOWN_EXCEPTION
        # By the address of a `jmp_buf`, the stack pointer that it restores.
        self.jumps: dict[int, int] = {}


class Recorder:
    def __init__(self, observer: Observer, asked: Json, budget: float) -> None:
        self.observer = observer
        self.program = observer.program
        self.probes = observer.probes
        self.asked = asked
        self.most_spent = self.probes.spent + budget
        self.files = [os.path.realpath(each) for each in asked["files"]]
        self.marks = {(each["file"], each["line"]): each["mark"] for each in asked["wanted"]}
        self.threads: dict[int, Thread] = {}
        # The `async` calls, by the address of their futures.
        self.futures: dict[int | None, OpenCall] = {}
        self.counts: Counter[int] = Counter()
        self.awaited: Counter[int] = Counter()
        self.sent = 0
        # By a function's start: the address of its marked line, and whether its result may not be kept.
        self.marked: dict[int, int] = {}
        self.drops_result: dict[int, bool] = {}
        # The one call that is wanted, with those inside it.
        self.root: OpenCall | None = None
        self.is_closed = False

    def add(self, routines: list[Routine]) -> None:
        if self.is_closed:
            return
        for name, kind in RECORDED_TRAPS.items():
            for address in self.program.addresses(name):
                self.probes.add(address, self, partial(self.on_trap, kind))
        for routine in filter(self.is_wanted, routines):
            for start in routine.starts:
                self.probes.add(start, self, partial(self.on_first_call, routine))

    def is_wanted(self, routine: Routine) -> bool:
        if self.files and not any((routine.file + "/").startswith(os.path.join(each, "")) for each in self.files):
            return False
        if not self.marks:
            return True
        # Overloads share a name, and so the numbers of their calls.
        catalog = self.observer.catalog
        owner = catalog.owner(routine)
        lines = {line for file, line in self.marks if file == owner.file}
        return any((line, owner.path, owner.is_closure) in catalog.files[owner.file] for line in lines)

    def start_at(self, top: Frame) -> None:
        function, routines = top.function(), self.observer.catalog.routines()
        routine = next((each for each in routines if function and function.start in each.starts), None)
        if not function or not routine or top.is_inlined():
            raise Failure("This call is inlined, or is not of the user's code, so it cannot be recorded.")
        self.add(routines)
        self.enter(self.observer.catalog.owner(routine), function, top)
        self.root = self.threads[top.thread_id()].calls[-1]

    def close(self, **last_words: object) -> None:
        if last_words and not self.is_closed:
            self.send(**last_words)
        self.is_closed = True
        for owner in (self, self.on_return, self.on_mark):
            self.probes.clear(owner)

    def send(self, **body: object) -> None:
        self.program.announce("mcpCalls", body)

    def on_first_call(self, routine: Routine, top: Frame) -> None:
        """Finding where a body starts takes reading the function's types, so it is left until the function runs."""
        self.probes.remove(top.pc(), self)
        function, owner = self.program.function_at(top.pc()), self.observer.catalog.owner(routine)
        future = function.future_type() if function else None
        # Of the closures in a function, only the body of an `async fn` is a call.
        is_async_body = future and "{async_fn_env#" in future.name.partition("<")[0]
        if not function or function.makes_future() or (owner is not routine and not is_async_body):
            return
        self.observer.check_code(function)
        mark = self.marks.get((owner.file, owner.line), owner.line)
        lines = placing.own_lines(self.program, function).items() if mark != owner.line else ()
        self.marked[function.start] = next((address for address, line in lines if line == mark), 0)
        self.probes.add(function.body, self, partial(self.on_body, owner, function))
        if function.body == top.pc():
            self.on_body(owner, function, top)

    def on_body(self, routine: Routine, function: Function, top: Frame) -> None:
        if self.probes.spent > self.most_spent:
            self.close(cut="Each call halts a native program, and the time for that was spent.", done=bool(self.root))
        elif self.observer.admits(top):
            self.enter(routine, function, top)

    def enter(self, routine: Routine, function: Function, top: Frame) -> None:
        thread, future, cfa = self.threads.setdefault(top.thread_id(), Thread()), top.future(), top.cfa()
        if thread.flying:
            self.sweep(thread, top)
        # A loop that is a function's first statement comes back to the start of the body.
        if thread.calls and (thread.calls[-1].cfa, thread.calls[-1].function) == (cfa, function):
            return
        if future and not is_unresumed(future) and self.sent:
            call = self.futures.get(future.address)
        else:
            call = self.begin(routine, function, top, future) if thread.calls or not self.root else None
        if not call:
            return
        call.cfa, call.back, call.flying = cfa, self.program.word(cfa, -1), len(thread.flying)
        thread.calls.append(call)
        self.awaited[call.back] += 1
        self.probes.add(call.back, self.on_return, self.on_return)
        if mark := self.marked.get(function.start):
            self.probes.add(mark, self.on_mark, self.on_mark)
            if mark == top.pc():
                self.on_mark(top)

    def begin(self, routine: Routine, function: Function, top: Frame, future: Value | None) -> OpenCall | None:
        number, calls = self.observer.catalog.function_id(routine), self.threads[top.thread_id()].calls
        self.counts[number] += 1
        if self.sent >= self.asked["limit"]:
            self.send(counts=[[number, self.counts[number]]])
            return None
        self.sent += 1
        if function.start not in self.drops_result:
            # An `async` body's variables have no place until it has found its state.
            is_optimized = placing.looks_optimized(self.program, function)
            self.drops_result[function.start] = is_optimized if future else placing.may_drop_result(top)
        call = OpenCall(self.sent, function, future)
        if future:
            self.futures[future.address] = call
        # The object that a constructor is given is still stale memory.
        hidden = ("", "this") if routine.is_constructor else ("",)
        args = [[name, show.preview(value, PREVIEW)] for name, value in arguments(top, future) if name not in hidden]
        parent = calls[-1].number if calls else None
        self.send(calls=[{"id": call.number, "parent": parent, "function": number, "args": args}])
        return call

    def on_mark(self, top: Frame) -> None:
        """The probe stays while an outer call of the function may still come to it."""
        own = self.threads.get(top.thread_id(), Thread()).calls[-1:]
        if own and own[0].cfa == top.cfa():
            self.send(calls=[{"id": own[0].number, "marked": True}])
        calls = (call for thread in self.threads.values() for call in thread.calls if call not in own)
        if not any(self.marked.get(call.function.start) == top.pc() for call in calls):
            self.probes.remove(top.pc(), self.on_mark)

    def on_return(self, top: Frame) -> None:
        thread, place = self.threads.get(top.thread_id(), Thread()), (top.pc(), top.stack_pointer())
        call = next((each for each in reversed(thread.calls) if (each.back, each.cfa) == place), None)
        # A call that never returns may be followed by the code that the unwinder jumps to.
        if not call or len(thread.flying) > call.flying:
            return
        while thread.calls[-1] is not call:
            self.observer.warn("The program switches stacks, so the ends and the callers of some calls are wrong.")
            self.leave(thread)
        if call.future and not call.future.type.variant(call.future).type.name.endswith("::Returned"):
            self.leave(thread)
        else:
            self.leave(thread, returned=self.result(call, top))

    def result(self, call: OpenCall, caller: Frame) -> str:
        type_ = call.function.result
        if not type_ or not type_.size:
            return ""
        if self.drops_result[call.function.start]:
            return "<optimized out>"
        value = returns.returned(type_, caller)
        if value and call.future:
            value = value.type.variant(value).get("__0")
        if not value:
            return "<optimized out>"
        return show.preview(value, PREVIEW) if value.type.size else ""

    def leave(self, thread: Thread, **outcome: object) -> None:
        """Without an outcome, the innermost call is only suspended."""
        call = thread.calls.pop()
        self.awaited[call.back] -= 1
        if not self.awaited[call.back]:
            self.probes.remove(call.back, self.on_return)
        if outcome:
            self.futures.pop(call.future.address if call.future else 0, None)
            self.send(calls=[{"id": call.number, **outcome}])
        if outcome and call is self.root:
            self.close(done=True)

    def end_calls(self, thread_id: int, exception: Json) -> None:
        """For when the debugger has taken the thread's frames away."""
        thread = self.threads.get(thread_id, Thread())
        while thread.calls and not self.is_closed:
            self.leave(thread, raised=thread.flying[-1] if thread.flying else exception)

    def on_trap(self, kind: str, top: Frame) -> None:
        thread = self.threads.get(top.thread_id())
        if not thread:
            return
        if thread.flying:
            self.sweep(thread, top)
        if kind == "catch":
            thread.caught = thread.flying.pop() if thread.flying else UNKNOWN_EXCEPTION
        elif kind == "rethrow":
            thread.flying.append(thread.caught)
        elif kind == "setjmp":
            thread.jumps[exceptions.arguments(top)[0]] = top.stack_pointer() + self.program.pointer_size
        elif kind == "jump":
            # A buffer that was set before the recording began leads out of every call.
            target = thread.jumps.get(exceptions.arguments(top)[0], 1 << 64)
            while thread.calls and thread.calls[-1].cfa <= target:
                self.leave(thread, raised={"type": "longjmp", "message": ""})
        else:
            thread.flying.append(exceptions.starting(kind, top))

    def sweep(self, thread: Thread, top: Frame) -> None:
        """Ends the calls that the exception in flight has left. `top` has just been called, so it is none of them."""
        outermost = thread.calls[0].cfa if thread.calls else 0
        callers: dict[int, int] = {}
        for frame in top.stack():
            if frame.cfa() > outermost:
                break
            if frame.cfa() > top.cfa():
                callers[frame.cfa()] = frame.pc()
        while thread.calls:
            call = thread.calls[-1]
            if call.function.start < callers.get(call.cfa, 0) <= call.function.end:
                break
            self.leave(thread, raised=thread.flying[-1])


def arguments(top: Frame, future: Value | None) -> list[tuple[str, Value]]:
    """Until an `async` body has run, its future holds them and nothing else."""
    if future and is_unresumed(future):
        state = future.type.variant(future)
        return [(field.name, state.field(field)) for field in state.type.fields]
    return [(each.name, each.value) for block in top.variables() for each in block if each.is_parameter]
