"""Reads Rust's standard types out of their private fields."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Callable

from . import heap, rust_opaque
from .values import Failure, Type, Value
from .views import Child, View, array, collection, opaque, record, sequence, string

TEXT = re.compile(r"^(&|&mut |\*const |\*mut |alloc::boxed::Box<)(str|std::path::Path|std::ffi::os_str::OsStr)\b")
# The field that holds all there is to see.
WRAPPERS = {
    "Atomic": "v",
    "Cell": "value",
    "ManuallyDrop": "value",
    "MaybeDangling": "__0",
    "Mutex": "data",
    "NonNull": "pointer",
    "NonZero": "__0",
    "Ref": "value",
    "RefCell": "value",
    "RefMut": "value",
    "RwLock": "data",
    "RwLockReadGuard": "data",
    "RwLockWriteGuard": "lock",
    "MutexGuard": "lock",
    "Unique": "pointer",
    "UnsafeCell": "value",
}


def short_name(name: str) -> str:
    """`Vec<String>` for `alloc::vec::Vec<alloc::string::String, alloc::alloc::Global>`."""
    return re.sub(r", (Global|RandomState)\b", "", re.sub(r"(\w+|\{\w+#\d+\})::", "", name))


def bare_name(type_: Type) -> str:
    name = type_.name
    if name.endswith(">"):
        depth = 0
        for index in range(len(name) - 1, -1, -1):
            depth += (name[index] == ">" and name[index - 1] != "-") - (name[index] == "<")
            if depth == 0:
                name = name[:index]
                break
    return name.rpartition("::")[2]


def standard_name(type_: Type) -> str:
    is_standard = type_.kind == "struct" and type_.name.startswith(("core::", "alloc::", "std::"))
    return bare_name(type_) if is_standard else ""


def unwrap(value: Value) -> Value | None:
    """What a reference, smart pointer or cell holds."""
    type_ = value.type
    if type_.kind == "pointer":
        return heap.follow(value) if value.integer() and type_.target.kind not in ("void", "other") else None
    name = standard_name(type_)
    if name in ("Rc", "Arc"):
        pointer = value.get("ptr", "pointer")
        if pointer.type.kind == "pointer":
            return heap.follow(pointer).get("value" if name == "Rc" else "data")
    elif name == "Pin" or name.startswith("NonZero"):
        return value.field(type_.fields[0])
    elif name.startswith("Atomic") and name != "Atomic":
        byte = value.core()
        return byte.part(Type("bool", "bool", 1, rust=True), 0) if name == "AtomicBool" else byte
    elif name in WRAPPERS and "::sys::" not in type_.name.partition("<")[0]:
        return value.member(WRAPPERS[name])
    elif type_.kind == "struct" and [field.name for field in type_.fields] == ["pointer", "vtable"]:
        return rust_opaque.behind_trait(value)
    return None


def view(value: Value) -> View:
    """For a struct or an enum that `unwrap` has left alone."""
    type_ = value.type
    if type_.kind == "variants":
        return fields_view(type_.variant(value))
    names = [field.name for field in type_.fields]
    if names == ["data_ptr", "length"]:
        return slice_view(value)
    if names == ["pointer", "vtable"]:
        return rust_opaque.trait_view(value, short_name(type_.name))
    if type_.name == rust_opaque.IO_ERROR:
        with suppress(Failure, KeyError, IndexError):
            return rust_opaque.io_error_view(value)
    if type_.name.startswith("indexmap::map::IndexMap<"):
        return index_map_view(value)
    known = VIEWS.get(standard_name(type_))
    return known(value) if known else fields_view(value)


def fields_view(value: Value) -> View:
    fields = [field for field in value.type.fields if not field.type.name.startswith("core::marker::PhantomData<")]
    title = "" if value.type.name.startswith("(") else bare_name(value.type)
    if not fields:
        return View(title or "()")
    if all(re.fullmatch(r"__\d+", field.name) for field in fields):
        fields.sort(key=lambda field: int(field.name[2:]))
        return record(title, "()", [(field.name[2:], value.field(field)) for field in fields])
    return record(title, (" { ", " }"), [(field.name, value.field(field)) for field in fields])


def slice_view(value: Value) -> View:
    pointer, length = value.get("data_ptr"), value.get("length").integer()
    if TEXT.match(value.type.name):
        return string(value.program, pointer.integer(), length)
    if "[" not in value.type.name.partition("<")[0] and not value.type.name.startswith("alloc::boxed::Box<["):
        return fields_view(value)
    return array(value, pointer.type.target, pointer.integer(), length)


def shared_view(value: Value) -> View:
    """An Rc or Arc of a string or slice; `unwrap` takes the sized ones."""
    pointer = value.get("ptr", "pointer")
    if pointer.member("length") is None:
        return opaque(f"<{short_name(value.type.name)}>")
    content = pointer.get("data_ptr").follow()
    content = content.member("value") or content.get("data")
    address, length = content.address or 0, pointer.get("length").integer()
    if pointer.type.name.endswith(("<str>", "::Path>", "::OsStr>")):
        return string(value.program, address, length)
    return array(value, content.type, address, length)


def buffer_address(raw: Value) -> int:
    return heap.live(raw.program, (raw.member("inner") or raw).get("ptr").core().integer())


def vec_view(value: Value) -> View:
    return array(value, value.type.argument(0), buffer_address(value.get("buf")), value.get("len").integer())


def string_view(value: Value) -> View:
    while standard_name(value.type) != "Vec":
        value = value.field(value.type.fields[0])
    return string(value.program, buffer_address(value.get("buf")), value.get("len").integer())


def deque_view(value: Value) -> View:
    raw, item = value.get("buf"), value.type.argument(0)
    capacity = (raw.member("inner") or raw).get("cap").core().integer() or 1
    address, head = buffer_address(raw), value.get("head").core().integer()
    count = value.get("len").integer()
    return sequence(count, lambda index: value.at(item, address + (head + index) % capacity * item.size))


def keyed(count: int, entries: Callable[[], Iterator[tuple[Value, Value]]], is_set: bool) -> View:
    def children(start: int) -> Iterator[Child]:
        return (("", key) if is_set else (key, item) for key, item in islice(entries(), start, count))

    return collection("{}", count, children)


def hash_view(value: Value) -> View:
    base = value.get("base")
    is_set = base.member("map") is not None
    raw = (base.member("map") or base).get("table")
    pair, table = raw.type.argument(0), raw.get("table")
    control, buckets = table.get("ctrl").core().integer(), table.get("bucket_mask").integer() + 1

    def entries() -> Iterator[tuple[Value, Value]]:
        # Buckets lie backwards from the control bytes, whose top bit marks an empty one.
        for first in range(0, buckets, 4096):
            for index, mark in enumerate(value.program.read(control + first, min(4096, buckets - first)), first):
                if mark < 0x80:
                    entry = value.at(pair, control - (index + 1) * pair.size)
                    yield entry.get("__0"), entry.get("__1")

    return keyed(table.get("items").integer(), entries, is_set)


def index_map_view(value: Value) -> View:
    buckets = vec_view(value.get("core", "entries"))
    return keyed(
        buckets.count, lambda: ((each.get("key"), each.get("value")) for _, each in buckets.children(0)), False
    )


def tree_view(value: Value) -> View:
    tree = value.member("map") or value
    key, item = tree.type.argument(0), tree.type.argument(1)

    def walk(pointer: Value, height: int) -> Iterator[tuple[Value, Value]]:
        node = pointer.follow()
        length, keys, items = node.get("len").integer(), node.get("keys"), node.get("vals")
        if height > 32 or length > 64:
            raise Failure("not initialized, or corrupt")
        for index in range(length + 1):
            if height:
                # An inner node is a leaf followed by its edges.
                yield from walk(node.part(pointer.type, node.type.size + index * pointer.type.size), height - 1)
            if index < length:
                yield keys.part(key, index * key.size), items.part(item, index * item.size)

    def entries() -> Iterator[tuple[Value, Value]]:
        option = tree.get("root")
        root = option.type.variant(option).member("__0")
        return walk(root.get("node").core(), root.get("height").integer()) if root else iter(())

    return keyed(tree.get("length").integer(), entries, tree is not value)


def list_view(value: Value) -> View:
    count = value.get("len").integer()

    def items() -> Iterator[Child]:
        link = value.get("head")
        while True:
            node = link.type.variant(link).get("__0").core().follow()
            yield "", node.get("element")
            link = node.get("next")

    return collection("[]", count, lambda start: islice(items(), start, count))


def duration_view(value: Value) -> View:
    seconds, nanos = value.get("secs").integer(), value.get("nanos").core().integer()
    return View(f"{seconds}.{nanos:09}".rstrip("0").rstrip(".") + "s")


VIEWS: dict[str, Callable[[Value], View]] = {
    "Arc": shared_view,
    "BTreeMap": tree_view,
    "BTreeSet": tree_view,
    "BinaryHeap": lambda value: vec_view(value.get("data")),
    "Duration": duration_view,
    "HashMap": hash_view,
    "HashSet": hash_view,
    "LinkedList": list_view,
    "OsString": string_view,
    "PathBuf": string_view,
    "Rc": shared_view,
    "String": string_view,
    "Vec": vec_view,
    "VecDeque": deque_view,
    # What it points at may have been dropped.
    "Weak": lambda _: View("(Weak)"),
}
