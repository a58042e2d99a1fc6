"""Answers the DAP requests that the server sends here instead of to the adapter."""

from __future__ import annotations

import json
import re
import time
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from . import exceptions, placing, returns, show, watching
from .arming import arm
from .breakpoints import Breakpoints
from .call import can_follow
from .content import content
from .evaluate import evaluate
from .failures import Failures
from .follow import Follower, Tracing
from .liveness import in_scope
from .model import MOST_FRAMES, Frame, Program, Variable
from .places import function_name, is_framework, is_users, local_path
from .recorder import Recorder
from .settings import MAX_TEXT, SETTINGS, Json
from .throws import Throws
from .traced_evaluation import FollowedEvaluation, RecordedEvaluation
from .values import NUMBERS, Absent, Failure, Type, Value
from .views import View

LISTED_ROOM, EVALUATED_ROOM = 160, 600
WHOLE_STRING = 1 << 24
MOST_CHILDREN = 5000
# In seconds of the processor: what a traced line's large values may take, and by how much all lines may go over that.
QUICK_READING, MOST_OVERRUN = 0.005, 0.5
# In bytes, the largest local that a trace tells by its bytes to be unchanged.
LARGEST_REMEMBERED = 1 << 16


class Scope(NamedTuple):
    frame: Frame
    is_global: bool


def parameter_names(frame: Frame) -> set[str]:
    """An `async fn` has its arguments as the outermost variables of its body."""
    outermost = list(frame.variables())[-1:] if frame.future() else []
    return {each.name for block in outermost for each in block}


class Requests:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.failures = Failures(program)
        self.throws = Throws(self.failures)
        self.is_armed = self.is_observed = False
        self.breakpoints = Breakpoints(program, self.failures)
        self.follower = Follower(program, self.note_result)
        self.references: list[View | Scope] = []
        # Ids are never used twice, so that a stale one cannot name another value.
        self.first_reference = self.first_frame = 1
        self.frames: list[Frame] = []
        # The frame that the watched expression starts from a local of.
        self.watched_frame: Frame | None = None
        self.stop = -1
        self.stepped = self.resuming = self.continued = False
        self.returned: Json | None = None
        self.just_returned: Json | None = None
        self.overrun = 0.0

    def answer(self, message: str) -> str:
        request = json.loads(bytes.fromhex(message))
        if request["stop"] != self.stop:
            self.stop = request["stop"]
            self.first_reference += len(self.references)
            self.first_frame += len(self.frames)
            self.references, self.frames, self.returned = [], [], None
            self.stepped = request["stepped"]
            self.follower.note_stop()
        self.resuming, self.continued = request["resuming"], request["continued"]
        arguments = {**(request["arguments"] or {}), "kind": request.get("kind")}
        try:
            answer = {"body": getattr(self, "on_" + request["command"])(arguments)}
        except Failure as failure:
            answer = {"error": str(failure)}
        except Exception as fault:
            answer = {"error": f"The debugger failed at {request['command']}: {fault!r}"}
        events, self.program.held_events = self.program.held_events, None
        return json.dumps({**answer, "events": events} if events else answer)

    def frame(self, arguments: Json) -> Frame:
        index: int | None = arguments.get("frameId")
        if index is None:
            return self.top_frame(None)
        if not 0 <= index - self.first_frame < len(self.frames):
            raise Failure("That frame belongs to an earlier stop")
        return self.frames[index - self.first_frame]

    def top_frame(self, thread_id: int | None) -> Frame:
        return self.failures.shown_frame(self.follower.shown_frame(self.program.top_frame(thread_id)))

    def on_stackTrace(self, arguments: Json) -> Json:
        top = self.top_frame(arguments["threadId"])
        frame: Frame | None = top
        start = arguments.get("startFrame") or 0
        listed: list[Json] = []
        while frame and len(listed) < start + (arguments.get("levels") or MOST_FRAMES):
            self.frames.append(frame)
            listed.append(stack_frame(frame, self.first_frame + len(self.frames) - 1))
            frame = frame.caller()
        is_followable = self.program.is_x86_64 and can_follow(self.failures.stepped_frame(top))
        if not is_followable and not self.follower.outlasts_stops():
            # An old LLDB loses a step of its own that ends on a mark.
            self.follower.forget()
        return {
            "stackFrames": listed[start:],
            "hidesInlined": top.level() > 0,
            "followable": arguments["threadId"] if is_followable else None,
        }

    def on_step(self, arguments: Json) -> Json:
        if self.follower.pass_skipped():
            self.program.announce("mcpStepped", {"threadId": arguments["threadId"]})
            self.program.announce("stopped", {"reason": "step", "threadId": arguments["threadId"]})
            return {}
        top = self.failures.stepped_frame(self.top_frame(arguments["threadId"]))
        tracing = self.tracing(arguments.get("mcpLevels") or 0, arguments.get("mcpContent"))
        self.follower.step(top, arguments["kind"], tracing if arguments.get("mcpTrace") else None)
        self.program.resume()
        return {}

    def tracing(self, levels: int, budget: int | None) -> Tracing:
        def describe(value: Value) -> Json:
            described = {"name": "", **self.describe(value, EVALUATED_ROOM, MAX_TEXT), "variablesReference": 0}
            return {**described, **with_content(value, budget, self.program.top_frame(None), "")}

        return Tracing(levels, describe, lambda frame, told: self.sight(frame, told, budget), self.needs_stop)

    def needs_stop(self, frame: Frame) -> bool:
        """Large values that are slow to read are left to the server, which lowers their budget as time passes."""
        return self.overrun > MOST_OVERRUN or not is_users(frame.place().file)

    def sight(self, frame: Frame, told: set[object], budget: int | None) -> Json:
        began, referred = time.thread_time(), len(self.references)
        listed, unchanged, earlier = [], [], told.copy()
        parameters = parameter_names(frame)
        told.clear()
        for each in in_scope(frame)[:MOST_CHILDREN]:
            data = plain_bytes(each.value)
            key = each.name, each.line, each.value.type, data
            if data is not None:
                told.add(key)
            if key in earlier:
                unchanged.append(each.name)
            else:
                listed.append({**self.listed(each.name, each.value, budget, frame), **local_marks(each, parameters)})
        del self.references[referred:]
        if any("…" in each["value"] for each in listed):
            self.overrun += max(time.thread_time() - began - QUICK_READING, 0)
        return {"frame": stack_frame(frame, 0), "locals": listed, "unchanged": unchanged}

    def refer(self, thing: View | Scope) -> int:
        self.references.append(thing)
        return self.first_reference + len(self.references) - 1

    def referred(self, arguments: Json) -> View | Scope:
        index: int = arguments["variablesReference"] - self.first_reference
        if not 0 <= index < len(self.references):
            raise Failure("That variable belongs to an earlier stop")
        return self.references[index]

    def describe(self, value: Value, room: int, longest: int, strict: bool = False) -> Json:
        described: Json = {"type": show.type_name(value.type), "variablesReference": 0}
        try:
            view = show.view_of(value)
            described["value"] = show.preview_view(view, room, longest)
            if view.count and not view.string:
                described["variablesReference"] = self.refer(view)
                described["indexedVariables" if view.is_collection else "namedVariables"] = view.count
        except Failure as failure:
            if strict and not isinstance(failure, Absent):
                raise
            described["value"] = show.failure_text(failure)
        except Exception as fault:
            # One value that trips the debugger must not cost the others.
            if strict:
                raise
            described["value"] = f"<the debugger failed: {fault!r:.200}>"
        return described

    def on_scopes(self, arguments: Json) -> Json:
        frame = self.frame(arguments)
        # What a poll or an optimized function leaves in the registers need not be the call's result.
        is_trusted = frame.is_innermost and not frame.future() and not placing.may_drop_result(frame)
        frame.await_return(self.note_return if is_trusted else lambda _type, _caller: None)
        if frame.is_innermost and self.just_returned:
            self.returned, self.just_returned = self.just_returned if self.stepped else None, None
        scopes = ("Locals", False), ("Globals", True)
        return {
            "scopes": [
                {"name": name, "expensive": is_global, "variablesReference": self.refer(Scope(frame, is_global))}
                for name, is_global in scopes
            ]
        }

    def note_return(self, type_: Type, caller: Frame) -> None:
        """Read at once, since the program may run on before the step ends."""
        with suppress(Failure):
            if value := returns.returned(type_, caller):
                self.note_result(value)

    def note_result(self, value: Value) -> None:
        text = show.preview(value, EVALUATED_ROOM, MAX_TEXT)
        self.just_returned = {"name": "(returned)", "value": text, "type": show.type_name(value.type)}

    def on_variables(self, arguments: Json) -> Json:
        owner = self.referred(arguments)
        start, count = arguments.get("start") or 0, min(arguments.get("count") or MOST_CHILDREN, MOST_CHILDREN)
        budget = arguments.get("mcpContent")
        if isinstance(owner, View):
            children = enumerate(islice(owner.children(start), count), start)
            named = ((child_name(key, index), value) for index, (key, value) in children)
            frame = self.frames[0] if self.frames else self.top_frame(None)
            return {"variables": [self.listed(name, value, budget, frame) for name, value in named]}
        variables = owner.frame.statics() if owner.is_global else in_scope(owner.frame)
        parameters = parameter_names(owner.frame)
        listed = [
            {**self.listed(each.name, each.value, budget, owner.frame), **local_marks(each, parameters)}
            for each in variables[start : start + count]
        ]
        ends_here = start <= len(variables) < start + count
        if self.returned and owner.frame.is_innermost and not owner.is_global and ends_here:
            listed.append(self.returned)
        return {"variables": listed}

    def listed(self, name: str, value: Value, budget: int | None, frame: Frame) -> Json:
        return {"name": name, **self.describe(value, LISTED_ROOM, MAX_TEXT), **with_content(value, budget, frame, name)}

    def on_evaluate(self, arguments: Json) -> Json:
        frame, expression = self.frame(arguments), arguments["expression"]
        is_traced = arguments.get("mcpFollow") or arguments.get("mcpCalls")
        value = self.evaluate_traced(frame, arguments) if is_traced else evaluate(frame, expression)
        longest = WHOLE_STRING if arguments.get("context") == "clipboard" else MAX_TEXT
        described = self.describe(value, EVALUATED_ROOM, longest, strict=True)
        described["result"] = described.pop("value")
        name = re.split(r"\W", expression.strip())[-1]
        return {**described, **with_content(value, arguments.get("mcpContent"), frame, name)}

    def evaluate_traced(self, frame: Frame, arguments: Json) -> Value:
        if "core" in SETTINGS:
            raise Failure("a core file cannot run")
        self.program.held_events, self.program.held_size = [], 0
        expression, seconds = arguments["expression"], arguments["mcpTimeoutMs"] / 1000
        if asked := arguments.get("mcpFollow"):
            followed = FollowedEvaluation(frame, seconds, self.tracing(asked["levels"], asked["budget"]))
            followed.await_call(self.breakpoints, expression, asked)
            return followed.run(expression)
        # The other half of the time is left for the calls to end in.
        recorder = self.evaluation_recorder(arguments["mcpCalls"], seconds / 2)
        try:
            return RecordedEvaluation(frame, seconds, recorder).run(expression)
        finally:
            recorder.close()

    def evaluation_recorder(self, _calls: Json, _seconds: float) -> Recorder:
        raise Failure("This debugger cannot record calls")

    def on_setBreakpoints(self, arguments: Json) -> Json:
        return {"breakpoints": self.breakpoints.set_lines(arguments["source"]["path"], arguments["breakpoints"])}

    def on_setFunctionBreakpoints(self, arguments: Json) -> Json:
        return {"breakpoints": self.breakpoints.set_functions(arguments["breakpoints"])}

    def on_setExceptionBreakpoints(self, arguments: Json) -> Json:
        if arguments["failures"] and not self.is_armed:
            self.is_armed = True
            arm(self.failures, self.throws)
        traps = self.breakpoints.set_traps(arguments["filters"], arguments["caught"])
        return {"traps": traps, "failureIds": self.program.trap_numbers(), "processId": self.program.pid()}

    def on_dataBreakpointInfo(self, arguments: Json) -> Json:
        frame, expression = self.frame(arguments), arguments["name"]
        value, local = show.resolve(evaluate(frame, expression)), watching.root_local(frame, expression)
        is_unfit = local and (not watching.lasts_the_call(frame, local) or watching.holds_partial_results(frame, value))
        if is_unfit or not watching.fits_watchpoint(value):
            return {"dataId": None, "description": "A watchpoint would not see exactly its changes"}
        self.watched_frame = frame if local and self.program.is_x86_64 else None
        return {"dataId": f"{value.address}/{value.type.size}", "description": expression, "accessTypes": ["write"]}

    def on_setDataBreakpoints(self, arguments: Json) -> Json:
        spans = [each["dataId"].split("/") for each in arguments["breakpoints"]]
        self.program.watch([(int(address), int(size)) for address, size in spans])
        self.follower.guard(self.watched_frame if spans else None)
        return {"breakpoints": [{"verified": True} for _ in spans]}

    def on_resume_core(self, _: Json) -> Json:
        raise Failure("a core file cannot run")

    def on_exceptionInfo(self, arguments: Json) -> Json:
        signal, top = self.program.signal(arguments["threadId"]), self.program.top_frame(arguments["threadId"])
        report, cause = self.failures.report_at(top), None
        if signal and signal[0] == "SIGTRAP" and is_debuggers_trap(top):
            kind, name, message = "expected", "", ""
        elif signal:
            kind, (name, message) = "expected" if self.failures.is_expected(top) else "signal", signal
            self.failures.note_crash(top)
            if name == "SIGABRT":
                message, cause = self.program.abort_message(), self.throws.uncaught_cause(top)
        elif report:
            kind, name, message, cause = "report", report.type, report.message, report.cause
        elif exceptions.PANIC in top.place().function and self.failures.is_panic_wanted.get(top.thread_id(), True):
            kind, name, message = "panic", "panic", exceptions.panic_message(top)
        elif exceptions.THROW in top.place().function:
            kind, (name, message) = "throw", exceptions.thrown(top)
        elif "core" not in SETTINGS:
            # LLDB also tells of a thread that was passing a trap as another stopped.
            kind, name, message = "expected", "", ""
        else:
            raise Failure("No signal, panic or exception stopped this thread")
        is_caught = kind == "throw" or (kind == "panic" and top.thread_id() not in self.failures.panicking)
        return {
            "exceptionId": name,
            "description": message,
            "breakMode": "always" if kind == "throw" else "unhandled",
            "details": {"kind": kind},
            "mcpTest": None if is_caught else self.failures.test_name(top, self.is_observed),
            "mcpCause": cause,
        }


def is_debuggers_trap(top: Frame) -> bool:
    """LLDB may take its own step over a breakpoint for a signal, if a new breakpoint has interrupted that.

    The program's own SIGTRAP comes from the C library, or after an `int3`.
    """
    is_live = top.program.is_x86_64 and "core" not in SETTINGS
    return is_live and is_users(top.place().file) and top.program.read(top.pc() - 1, 1) != b"\xcc"


def stack_frame(frame: Frame, number: int) -> Json:
    function, file, line, column = frame.place()
    source: Json = {"source": {"path": local_path(file)}} if file else {}
    source.update({"presentationHint": "subtle"} if is_framework(file) else {})
    return {"id": number, "name": function_name(function), "line": frame.shown_line or line, "column": column, **source}


def local_marks(variable: Variable, parameters: set[str]) -> Json:
    return {"mcpParameter": variable.is_parameter or variable.name in parameters, "mcpScope": variable.line}


def plain_bytes(value: Value) -> bytes | None:
    """Those of a number or an array of numbers, on which alone its preview and its content depend."""
    item = value.type
    while item.kind == "array":
        item = item.target
    with suppress(Failure):
        if item.kind in NUMBERS and value.type.size <= LARGEST_REMEMBERED:
            return value.read()
    return None


def with_content(value: Value, budget: int | None, frame: Frame, name: str) -> Json:
    return {"mcpContent": content(value, budget, frame, name)} if budget else {}


def child_name(key: str | Value, index: int) -> str:
    return f"[{show.preview(key, 80)}]" if isinstance(key, Value) else key or f"[{index}]"
