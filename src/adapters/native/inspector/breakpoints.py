"""Line, function and exception breakpoints, with their conditions, counts and records judged inside the debugger."""

from __future__ import annotations

import json
import os
import re
from typing import Callable

from . import placing, show
from .evaluate import evaluate, is_true
from .exceptions import PANIC, PANIC_NAMES, TEST_CALLER, test_name
from .failures import Failures
from .model import Breakpoint, Frame, Hit, Location, Program
from .places import function_name, is_generated, is_library, is_users, local_path, mangled_names, plain_path
from .settings import MAX_TEXT, SETTINGS, Json
from .values import Absent, Failure

PREVIEW = 200
MOST_SKIPPED = 1 << 30
ENTRY = "entry"
ASYNC_BODY = r"::\{(\{closure\}|closure#0|async_fn#0)\}(<.*>)?$"
SPELLINGS = {PANIC: PANIC_NAMES}
# Why a breakpoint is not verified.
NO_CODE = {"mcpFact": "noCode", "message": "No code was compiled from this line, or from any below it in its function"}
NOT_LOADED = {
    "mcpFact": "notLoaded",
    "message": "No code of this file is in the program, or in a library that it has loaded so far",
}
OPTIMIZED = "The code looks optimized, so a line may run without passing its breakpoint. Build without optimization."
LEFT_OUT = {
    "leftOut": True,
    "message": "The compiler has left this statement without code, so it cannot be seen to run",
}
NO_FUNCTION = {"message": "No function has this name, or its library is not loaded yet"}


class Rule:
    """What the `mcp` field of a breakpoint asks for. A breakpoint without one may still have a condition."""

    def __init__(self, owner: Breakpoints, wanted: Json) -> None:
        self.owner = owner
        self.rule: Json = wanted.get("mcp") or {"condition": wanted.get("condition")}
        self.key: int | None = self.rule.get("key")

    def tell(self, fact: str, error: str | None = None) -> None:
        if self.key is not None and (self.key, fact) not in self.owner.told:
            self.owner.told.add((self.key, fact))
            self.owner.program.send_event("mcpFact", {"key": self.key, "fact": fact, "error": error})

    def count(self, passes: int) -> int:
        count = self.owner.counts[self.key] = self.owner.counts.get(self.key, 0) + passes
        return count

    def hit(self, frame: Frame) -> bool:
        self.tell("reached")
        try:
            if self.rule.get("condition") and not is_true(evaluate(frame, self.rule["condition"])):
                return False
        except Failure as failure:
            self.tell("conditionError", str(failure))
            return False
        count, wanted = self.count(1), self.rule.get("hitCondition") or {}
        # The passes up to the next that the hit condition admits.
        idle = (wanted.get("only") or wanted.get("from", 0)) - count - 1
        if idle > 0 and not self.rule.get("condition"):
            frame.skip(min(idle, MOST_SKIPPED), self.count)
        if count != wanted.get("only", count) or count < wanted.get("from", 0) or count % (wanted.get("every") or 1):
            return False
        if self.rule.get("record") is None:
            return True
        self.owner.program.send_event(
            "mcpRecord", {"key": self.key, "values": [read(frame, text) for text in self.rule["record"]]}
        )
        return False


def read(frame: Frame, expression: str) -> Json:
    try:
        return {"value": show.preview_view(show.view_of(evaluate(frame, expression)), PREVIEW, MAX_TEXT)}
    except Absent as absent:
        return {"value": str(absent)}
    except Failure as failure:
        return {"error": str(failure)}


class Breakpoints:
    def __init__(self, program: Program, failures: Failures) -> None:
        self.program = program
        self.failures = failures
        # By file, or by a name for the other kinds; then by what was asked for.
        self.groups: dict[str, dict[str, Breakpoint]] = {}
        self.counts: dict[int | None, int] = {}
        self.has_told_optimized = False
        # The numbers of those that would have moved out of their block.
        self.left_out: set[int] = set()
        self.told: set[tuple[int, str]] = set()

    def replace(self, group: str, wanted: list[Json], plant: Callable[[Json], Breakpoint]) -> list[Breakpoint]:
        """Keeps the breakpoints that are asked for again, so that their numbers last."""
        planted = self.groups.setdefault(group, {})
        names = [json.dumps(each, sort_keys=True) for each in wanted]
        for name, each in zip(names, wanted):
            if name not in planted:
                planted[name] = plant(each)
        for name in planted.keys() - names:
            planted.pop(name).delete()
        return [planted[name] for name in names]

    def set_lines(self, file: str, wanted: list[Json]) -> list[Json]:
        planted = self.replace(file, wanted, lambda each: self.plant_line(file, each["line"], Rule(self, each).hit))
        unbound = NO_CODE
        if not all(each.locations() for each in planted) and not self.spelling(file):
            unbound = NOT_LOADED
        answers = [describe(each, LEFT_OUT if each.number in self.left_out else unbound) for each in planted]
        for answer in answers:
            answer.pop("source", None)
        return answers

    def plant_line(self, file: str, line: int, hit: Hit) -> Breakpoint:
        planted = self.program.break_at_line(file, line, hit)
        if not planted.locations() and (spelling := self.spelling(file)):
            planted.delete()
            planted = self.program.break_at_line(spelling, line, hit)
        placing.place_on_line(self.program, planted, line)
        functions = (function for _, function in placing.with_functions(self.program, planted))
        if not self.has_told_optimized and any(placing.looks_optimized(self.program, each) for each in functions):
            self.has_told_optimized = True
            self.program.send_event("mcpBlind", {"reason": OPTIMIZED})
        if any(placing.has_left_block(each, line) for each in planted.locations()):
            planted.keep(lambda location: not placing.has_left_block(location, line))
            self.left_out.add(planted.number)
        return planted

    def spelling(self, file: str) -> str | None:
        """The compiler's name for the file, if it was reached through a link or was built in another place."""
        names = self.program.sources_named(os.path.basename(file))
        same = [name for name in names if os.path.realpath(name) == file]
        moved = [name for name in names if not os.path.exists(name) and not is_library(name)]
        moved = [name for name in moved if local_path(name) == name or os.path.realpath(local_path(name)) == file]
        return max(same or moved, key=lambda name: len(os.path.commonprefix([name[::-1], file[::-1]])), default=None)

    def set_functions(self, wanted: list[Json]) -> list[Json]:
        planted = self.replace(
            "functions", wanted, lambda each: self.plant_function(each["name"], Rule(self, each).hit)
        )
        return [describe(each, NO_FUNCTION) for each in planted]

    def plant_function(self, name: str, hit: Hit) -> Breakpoint:
        """The user's functions of that name, or a library's if the user has none."""
        *owners, bare = re.split(r"::|\.", re.sub(ASYNC_BODY, "", name.partition("(")[0].strip()))
        loops = placing.LoopingBodies(self.program, hit)
        bodies = placing.AsyncBodies(self.program, loops.hit)
        owners = [owner for owner in owners if owner.isidentifier() and owner != "crate"]
        if SETTINGS["rust"]:
            planted = self.program.break_at_functions([bare, *mangled_names(bare, owners)], bodies.hit)
            planted.keep(lambda location: is_named(function_name(location.function), owners, bare))
        else:
            planted = self.program.break_at_functions([name.removeprefix("::")], loops.hit)
        if SETTINGS["rust"] and not planted.locations():
            # Left to the debugger, which binds it if a library that is loaded later has the very name.
            planted.delete()
            planted = self.program.break_at_functions([name], hit)
        if any(is_users(location.file) for location in planted.locations()):
            planted.keep(lambda location: is_users(location.file))
        narrow(self.program, planted, name)
        placing.place_on_functions(self.program, planted)
        if SETTINGS["rust"]:
            bodies.place(planted, bare, owners)
        loops.place(planted)
        return planted

    def set_traps(self, traps: list[str], caught_too: bool) -> dict[str, int]:
        """Breakpoints of our own, by the names PANIC, THROW and ENTRY."""

        def on_panic(top: Frame) -> bool:
            is_wanted = self.failures.is_panic_wanted[top.thread_id()] = self.escapes(top) or caught_too
            return is_wanted

        def plant(each: Json) -> Breakpoint:
            if each["name"] == ENTRY:
                return self.plant_function("main", lambda _: True)
            is_wanted: Hit = on_panic if each["name"] == PANIC else lambda _: True
            return self.program.break_at_functions(SPELLINGS.get(each["name"], [each["name"]]), is_wanted)

        planted = self.replace("traps", [{"name": name, "caught": caught_too} for name in traps], plant)
        return {name: each.number for name, each in zip(traps, planted)}

    def escapes(self, top: Frame) -> bool:
        """Whether a panic is a surprise: the user's code neither catches it nor marks the test `should_panic`.

        It notes the test that this fails.
        """
        self.failures.panicking.pop(top.thread_id(), None)
        frame: Frame | None = top
        callee, inner, outermost = "", top, None
        for _ in range(2000):
            if frame is None:
                break
            function, file, line, _ = frame.place()
            if is_users(file):
                if "catch_unwind" in callee:
                    return False
                outermost = file, line
            elif function.startswith(TEST_CALLER):
                if outermost and expects_panic(*outermost):
                    return False
                if name := test_name(inner.function()):
                    self.failures.panicking[top.thread_id()] = name
                break
            elif "__rust_begin_short_backtrace" in function:
                break
            inner = inner if frame.is_inlined() else frame
            callee, frame = function, frame.caller()
        return True


def narrow(program: Program, planted: Breakpoint, name: str) -> None:
    """Of namesakes, keeps those that the name is the end of, whose whole path it is, and that are not derived."""
    path = name.removeprefix("::")

    def has_tail(location: Location) -> bool:
        return f"::{plain_path(location.function)}".endswith(f"::{path}")

    def has_path(location: Location) -> bool:
        return "::" in name and plain_path(location.function) == path

    def is_written(location: Location) -> bool:
        function = program.function_at(location.address)
        return not function or not is_generated(local_path(function.file), function.line)

    for is_kept in (has_tail, has_path, is_written):
        if any(map(is_kept, planted.locations())):
            planted.keep(is_kept)


def is_named(function: str, owners: list[str], bare: str) -> bool:
    is_last = re.search(f"(^|::){re.escape(bare)}((::)?<.*>)?$", function)
    return bool(is_last) and set(owners) <= set(re.findall(r"\w+", function))


def expects_panic(file: str, line: int) -> bool:
    """The runner enters a test through a closure that is placed at the test's signature, below its attributes."""
    try:
        with open(file, encoding="utf-8", errors="replace") as source:
            above = source.read(1 << 24).split("\n")[:line]
    except OSError:
        return False
    for distance, text in enumerate(reversed(above)):
        if re.match(r"\s*(#\[\w+\]\s*)*#\[should_panic", text):
            return True
        if distance and not text.lstrip().startswith("//") and re.search(r"[{};]\s*$", text):
            break
    return False


def describe(planted: Breakpoint, unbound: Json) -> Json:
    locations: list[Location] = planted.locations()
    if not locations:
        return {"id": planted.number, "verified": False, **unbound}
    first = min(locations, key=lambda location: location.line)
    place = {"line": first.line, "source": {"path": local_path(first.file)}} if first.line else {}
    return {"id": planted.number, "verified": True, **place}
