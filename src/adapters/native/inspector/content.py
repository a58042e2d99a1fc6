"""The whole of a value, for comparing. docs/protocol.md gives the form under "Contents"."""

from __future__ import annotations

import hashlib
import json
import time
from functools import lru_cache
from itertools import chain, islice, takewhile
from typing import Any

from . import show
from .model import Frame
from .places import local_path
from .source import Source, source_of
from .values import FREED, MOVED, NUMBERS, UNSET, Absent, ArrayType, Failure, Value
from .views import Child, View

DEEPEST = 48
LONGEST_TEXT = 200
MOST_CALLERS = 8
# Of the processor, for one value. Some of the debuggers' printers start from the first item for each.
MOST_SECONDS = 1.0
# The most memory that is read for one digest.
MOST_DIGESTED = 1 << 24

Node = Any


def content(value: Value, budget: int, frame: Frame, name: str) -> Node:
    """`name` is the last word of the expression or path that has led to the value."""
    return Reader(budget, frame).node(value, 0, name)


def digest(data: bytes) -> str:
    return hashlib.sha1(data).hexdigest()[:16]


class Reader:
    def __init__(self, budget: int, frame: Frame) -> None:
        self.budget = budget
        self.frame = frame
        self.deadline = time.thread_time() + MOST_SECONDS
        # The values that are being read, by address and type.
        self.open: set[tuple[int | None, str]] = set()

    def is_late(self) -> bool:
        return time.thread_time() > self.deadline

    def node(self, value: Value, depth: int, name: str = "") -> Node:
        self.budget -= 1
        if self.budget < 0 or depth >= DEEPEST or self.is_late():
            return None
        try:
            value = show.resolve(value)
            identity = value.address, value.type.name
            if value.address is not None and identity in self.open:
                return "(cycle)"
            self.open.add(identity)
            try:
                if value.type.kind == "pointer" and not value.type.rust:
                    return self.items_behind(value, depth, name)
                return self.read(value, depth)
            finally:
                self.open.discard(identity)
        except Absent as absent:
            return str(absent) if str(absent) in (UNSET, MOVED, FREED) else None
        except Exception:
            return None

    def read(self, value: Value, depth: int) -> Node:
        view = show.view_of(value)
        if view.is_partial:
            return None
        if view.pointee:
            return self.behind_pointer(view.pointee, depth)
        if view.string:
            return text_node(view)
        if not view.count and not view.is_collection:
            return view.without_address or view.text + "".join(view.brackets)
        name = view.text.strip() or show.type_name(value.type)
        if view.count > self.budget:
            return block_digest(view)
        if depth + 1 < DEEPEST and (items := integers(view)):
            self.budget -= len(items)
            return {"type": name, "items": items}
        children = list(takewhile(lambda _: not self.is_late(), view.children(0)))
        if len(children) != view.count:
            return None
        if view.is_collection and view.brackets == "[]":
            return {"type": name, "items": [self.node(child, depth + 1) for _, child in children]}
        fields = [self.field(child, depth + 1) for child in children]
        if any(segment is None for segment, _ in fields):
            return None
        # The order of a hash table differs from run to run.
        return {"type": name, "fields": sorted(fields, key=json.dumps) if view.is_collection else fields}

    def items_behind(self, pointer: Value, depth: int, name: str) -> Node:
        """C's pointer does not say how many items it points at. An array that it points into does."""
        first = show.view_of(pointer).pointee
        is_indexed = bool(first) and name in indexed_names(self.frame, is_local=not depth)
        if first and (is_indexed or first.type.kind in NUMBERS) and (rest := rest_of_array(self.frame, first)):
            return self.node(rest, depth + 1)
        if first and is_indexed:
            return {"type": "pointer", "fields": [["[0]", self.node(first, depth + 1)], ["[1…]", None]]}
        return self.read(pointer, depth)

    def behind_pointer(self, target: Value, depth: int) -> Node:
        node = self.node(target, depth + 1)
        if isinstance(node, dict) and "fields" in node and all(name[0] == "." for name, _ in node["fields"]):
            return {**node, "fields": [["->" + name[1:], part] for name, part in node["fields"]]}
        return node if node in (None, UNSET, "(cycle)") else {"type": "pointer", "items": [node]}

    def field(self, child: Child, depth: int) -> list[Node]:
        key, value = child
        if isinstance(key, Value):
            return [self.key_segment(key, depth), self.node(value, depth)]
        if depth == 1 and (local := captured_local(self.frame, key, value)):
            return ["." + key, "&" + local]
        return ["." + key, self.node(value, depth, key)] if key else [self.key_segment(value, depth), "present"]

    def key_segment(self, key: Value, depth: int) -> str | None:
        node = self.node(key, depth)
        if isinstance(node, str):
            return f"[{node}]"
        whole = json.dumps(node)
        if not is_whole(node):
            return None
        shown = show.preview(key, LONGEST_TEXT)
        return f"[#{digest(whole.encode())}]" if "…" in shown or "0x" in shown else f"[{shown}]"


def captured_local(frame: Frame, member: str, value: Value) -> str:
    """The frame's own variable that a g++ lambda's member refers to. That is compared under its own name."""
    if value.type.kind != "reference" or not member.startswith("__"):
        return ""
    name = member.removeprefix("__")
    found = (each for block in frame.variables(name) for each in block if each.is_ready)
    local = next(found, None)
    return name if local and show.resolve(local.value).address == value.integer() else ""


def indexed_names(frame: Frame, is_local: bool) -> set[str]:
    """The variables that the frame's function indexes or adds to, or the fields that any of its file does."""
    source = source_of(local_path(frame.place().file))
    return indexed_in(source, frame.opening_line() if is_local else 0)


@lru_cache(maxsize=64)
def indexed_in(source: Source, function_line: int) -> set[str]:
    if function_line:
        tokens = range(source.start_of(function_line), source.end_of(source.body_at(function_line)))
    else:
        tokens = range(len(source.words))
    found = (index for index in tokens if source.word(index + 1) in ("[", "+"))
    return {source.words[index] for index in found if function_line or source.word(index - 1) in (".", "->")}


def rest_of_array(top: Frame, item: Value) -> Value | None:
    """From the item to the end of the array, if that is a variable of a caller or of this file."""
    variables = (each for frame in islice(top.stack(), MOST_CALLERS) for block in frame.variables() for each in block)
    for array in (each.value for each in chain(variables, top.statics())):
        if array.type.kind == "array" and array.address is not None and item.address is not None:
            left = array.address + array.type.size - item.address
            if 0 < left <= array.type.size and array.type.target.size == item.type.size:
                return item.part(ArrayType(item.type, left // item.type.size), 0)
    return None


def is_whole(node: Node) -> bool:
    if not isinstance(node, dict):
        return node is not None
    return all(map(is_whole, node["items"] if "items" in node else (part for _, part in node["fields"])))


def text_node(view: View) -> Node:
    if not view.string or view.count > MOST_DIGESTED:
        return None
    data = view.string(view.count)
    shown = show.string_text(data[:LONGEST_TEXT], len(data))
    return view.text + (shown if len(data) <= LONGEST_TEXT else f"{shown.rpartition('…')[0]}#{digest(data)}")


def integers(view: View) -> list[str] | None:
    """Those that lie side by side, in one read. Reading them one by one would take most of a traced step."""
    if not view.is_contiguous or not view.count:
        return None
    first = next(view.children(0))[1]
    size, signed = first.type.size, first.type.signed
    if first.type.kind != "int" or not size or first.address is None or first.absence:
        return None
    try:
        data = first.program.read(first.address, view.count * size)
    except Failure:
        return None
    return [str(int.from_bytes(data[at : at + size], "little", signed=signed)) for at in range(0, len(data), size)]


def block_digest(view: View) -> Node:
    """For numbers that lie side by side. Any other item may hold addresses or padding."""
    if not view.is_contiguous:
        return None
    first = next(view.children(0))[1]
    size = view.count * first.type.size
    if first.type.kind not in NUMBERS or first.type.size > 8 or first.address is None or size > MOST_DIGESTED:
        return None
    return f"[{view.count} items #{digest(first.program.read(first.address, size))}]"
