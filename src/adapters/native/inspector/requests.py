"""Answers the DAP requests that the server sends here instead of to the adapter."""

from __future__ import annotations

import json
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from . import returns, show
from .breakpoints import PANIC, THROW, Breakpoints
from .evaluate import evaluate
from .model import NUMBERS, Failure, Frame, Program, Type, Value, Variable, View
from .places import function_name, local_path
from .settings import MAX_TEXT, Json

LISTED_ROOM, EVALUATED_ROOM = 160, 600
WHOLE_STRING = 1 << 24
MOST_CHILDREN = 5000
MOST_FRAMES = 20_000


class Scope(NamedTuple):
    frame: Frame
    is_global: bool


def in_scope(frame: Frame) -> list[Variable]:
    """In the order of declaration, without those that an inner one hides."""
    blocks = list(frame.variables())
    visible = {each.name: each for block in reversed(blocks) for each in block if each.is_ready and each.name}
    return list(visible.values())


class Requests:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.breakpoints = Breakpoints(program)
        self.references: list[View | Scope] = []
        # Ids are never used twice, so that a stale one cannot name another value.
        self.first_reference = self.first_frame = 1
        self.frames: list[Frame] = []
        self.stop = -1
        self.stepped = self.resuming = self.continued = False
        self.returned: Json | None = None
        self.just_returned: Json | None = None

    def answer(self, message: str) -> str:
        request = json.loads(bytes.fromhex(message))
        if request["stop"] != self.stop:
            self.stop = request["stop"]
            self.first_reference += len(self.references)
            self.first_frame += len(self.frames)
            self.references, self.frames, self.returned = [], [], None
            self.stepped = request["stepped"]
        self.resuming, self.continued = request["resuming"], request["continued"]
        try:
            return json.dumps({"body": getattr(self, "on_" + request["command"])(request["arguments"])})
        except Failure as failure:
            return json.dumps({"error": str(failure)})
        except Exception as fault:
            return json.dumps({"error": f"The debugger failed at {request['command']}: {fault!r}"})

    def frame(self, arguments: Json) -> Frame:
        index: int | None = arguments.get("frameId")
        if index is None:
            return self.program.top_frame(None)
        if not 0 <= index - self.first_frame < len(self.frames):
            raise Failure("That frame belongs to an earlier stop")
        return self.frames[index - self.first_frame]

    def on_stackTrace(self, arguments: Json) -> Json:
        top = self.program.top_frame(arguments["threadId"])
        frame: Frame | None = top
        start = arguments.get("startFrame") or 0
        listed: list[Json] = []
        while frame and len(listed) < start + (arguments.get("levels") or MOST_FRAMES):
            self.frames.append(frame)
            function, file, line, column = frame.place()
            source = {"source": {"path": local_path(file)}} if file else {}
            listed.append(
                {
                    "id": self.first_frame + len(self.frames) - 1,
                    "name": function_name(function),
                    "line": line,
                    "column": column,
                    **source,
                }
            )
            frame = frame.caller()
        return {"stackFrames": listed[start:], "hidesInlined": top.level() > 0}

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
            if strict:
                raise
            described["value"] = f"<{failure}>"
        return described

    def on_scopes(self, arguments: Json) -> Json:
        frame = self.frame(arguments)
        frame.await_return(self.note_return)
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
                text = show.preview_view(show.view_of(value), EVALUATED_ROOM, MAX_TEXT)
                self.just_returned = {"name": "(returned)", "value": text, "type": show.type_name(type_)}

    def on_variables(self, arguments: Json) -> Json:
        owner = self.referred(arguments)
        start, count = arguments.get("start") or 0, min(arguments.get("count") or MOST_CHILDREN, MOST_CHILDREN)
        if isinstance(owner, View):
            children = enumerate(islice(owner.children(start), count), start)
            return {"variables": [self.listed(child_name(key, index), value) for index, (key, value) in children]}
        variables = owner.frame.statics() if owner.is_global else in_scope(owner.frame)
        listed = [
            {**self.listed(each.name, each.value), "mcpParameter": each.is_parameter}
            for each in variables[start : start + count]
        ]
        ends_here = start <= len(variables) < start + count
        if self.returned and owner.frame.is_innermost and not owner.is_global and ends_here:
            listed.append(self.returned)
        return {"variables": listed}

    def listed(self, name: str, value: Value) -> Json:
        return {"name": name, **self.describe(value, LISTED_ROOM, MAX_TEXT)}

    def on_evaluate(self, arguments: Json) -> Json:
        value = evaluate(self.frame(arguments), arguments["expression"])
        longest = WHOLE_STRING if arguments.get("context") == "clipboard" else MAX_TEXT
        described = self.describe(value, EVALUATED_ROOM, longest, strict=True)
        described["result"] = described.pop("value")
        return described

    def on_setBreakpoints(self, arguments: Json) -> Json:
        return {"breakpoints": self.breakpoints.set_lines(arguments["source"]["path"], arguments["breakpoints"])}

    def on_setFunctionBreakpoints(self, arguments: Json) -> Json:
        return {"breakpoints": self.breakpoints.set_functions(arguments["breakpoints"])}

    def on_setExceptionBreakpoints(self, arguments: Json) -> Json:
        return {"traps": self.breakpoints.set_traps(arguments["filters"], arguments["caught"])}

    def on_dataBreakpointInfo(self, arguments: Json) -> Json:
        value = show.resolve(evaluate(self.frame(arguments), arguments["name"]))
        size = value.type.size
        if value.address is None or size not in (1, 2, 4, 8) or value.address % size or not is_inline(value.type):
            return {"dataId": None, "description": "It is not one aligned word of memory"}
        return {"dataId": f"{value.address}/{size}", "description": arguments["name"], "accessTypes": ["write"]}

    def on_setDataBreakpoints(self, arguments: Json) -> Json:
        spans = [each["dataId"].split("/") for each in arguments["breakpoints"]]
        self.program.watch([(int(address), int(size)) for address, size in spans])
        return {"breakpoints": [{"verified": True} for _ in spans]}

    def on_resume_core(self, _: Json) -> Json:
        raise Failure("a core file cannot run")

    def on_exceptionInfo(self, arguments: Json) -> Json:
        signal = self.program.signal(arguments["threadId"])
        if signal:
            return {"exceptionId": signal[0], "description": signal[1], "breakMode": "unhandled"}
        frame = self.program.top_frame(arguments["threadId"])
        if PANIC in frame.place().function:
            return {"exceptionId": "panic", "breakMode": "unhandled"}
        if THROW not in frame.place().function:
            raise Failure("No signal, panic or exception stopped this thread")
        return {**thrown(frame), "breakMode": "always"}


def child_name(key: str | Value, index: int) -> str:
    return f"[{show.preview(key, 80)}]" if isinstance(key, Value) else key or f"[{index}]"


def is_inline(type_: Type) -> bool:
    """Whether the value changes only when its own bytes do."""
    if type_.kind == "struct":
        return all(field.type.kind != "pointer" and is_inline(field.type) for field in type_.fields)
    return type_.kind in (*NUMBERS, "pointer")


def thrown(frame: Frame) -> Json:
    """At the start of `__cxa_throw(object, type_info, destructor)`."""
    program = frame.program
    names = ("rdi", "rsi") if program.is_x86_64 else ("x0", "x1")
    address, info = (int.from_bytes(frame.register(name), "little") for name in names)
    name = program.symbol(info).replace("typeinfo for ", "") or "C++ exception"
    word = Type("size_t", "int", program.pointer_size)
    base = info
    for _ in range(16):
        if program.symbol(base) in ("typeinfo for std::runtime_error", "typeinfo for std::logic_error"):
            # These two keep a pointer to their message after the vtable.
            message = Value(program, word, address + word.size)
            text = program.read(message.integer(), show.c_string_length(message) + 1)[:-1]
            return {"exceptionId": name, "description": text.decode("utf-8", "replace")}
        if "__si_class_type_info" not in program.symbol(Value(program, word, base).integer()):
            break
        base = Value(program, word, base + 2 * word.size).integer()
    return {"exceptionId": name, "description": ""}
