"""Reads the classes of GCC's C++ library out of their private fields."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from .values import NUMBERS, PointerType, Type, Value
from .views import Child, View, array, collection, opaque, record, string

DEEPEST_TREE = 128


def view(value: Value, name: str) -> View | Value | None:
    """The commonest classes, which are read here because the debuggers' printers cut them short or are slow.

    A value that it gives reads in place of this one.
    """
    if re.match(r"std::(__cxx11::)?(basic_string<char[,>]|string$)", name) and value.member("_M_string_length"):
        return string(
            value.program, value.get("_M_dataplus", "_M_p").integer(), value.get("_M_string_length").integer()
        )
    if name.startswith("std::basic_string_view<char,") and value.member("_M_str"):
        return string(value.program, value.get("_M_str").integer(), value.get("_M_len").integer())
    if name.startswith("std::vector<") and value.member("_M_impl") and not name.startswith("std::vector<bool,"):
        start, end = value.get("_M_impl", "_M_start"), value.get("_M_impl", "_M_finish")
        item = start.type.target
        return array(value, item, start.integer(), (end.integer() - start.integer()) // (item.size or 1))
    if name.startswith("std::unordered_") and value.member("_M_h"):
        return hash_view(value.get("_M_h"), "map<" in name[:24])
    if re.match(r"std::(multi)?(map|set)<", name) and value.member("_M_t"):
        return tree_view(value.get("_M_t"), "map<" in name[:16])
    if name.startswith("std::__cxx11::list<") and value.member("_M_impl"):
        return list_view(value.get("_M_impl", "_M_node"), value.type.argument(0))
    if name.startswith("std::array<") and value.member("_M_elems"):
        return value.get("_M_elems")
    if name.startswith("std::optional<") and value.member("_M_payload"):
        payload = value.get("_M_payload")
        engaged = payload.get("_M_engaged").integer()
        return payload.get("_M_payload", "_M_value") if engaged else View("nullopt")
    if name.startswith("std::pair<"):
        return record("", "{}", [(field, value.get(field)) for field in ("first", "second")])
    if name.startswith("std::function<") and value.member("_M_manager"):
        return function_view(value)
    return smart_pointer(value)


def hash_view(table: Value, is_map: bool) -> View | None:
    """Its nodes form one list: each is a link, then the item."""
    item, count = table.type.argument(1), table.get("_M_element_count").integer()
    head = table.get("_M_before_begin", "_M_nxt")
    if needs_wide_alignment(item):
        return None

    def entries() -> Iterator[Child]:
        link = head
        while address := link.integer():
            entry = table.at(item, address + link.type.size)
            yield (entry.get("first"), entry.get("second")) if is_map else ("", entry)
            link = table.at(link.type, address)

    return collection("{}", count, lambda start: islice(entries(), start, count))


def tree_view(tree: Value, is_map: bool) -> View:
    """A node is a colour and links to its parent, its left and its right, then the item."""
    program, item = tree.program, tree.type.argument(1)
    count = tree.get("_M_impl", "_M_node_count").integer()

    def entries() -> Iterator[Child]:
        node = tree.get("_M_impl", "_M_header", "_M_parent").integer()
        above: list[int] = []
        while (node or above) and len(above) < DEEPEST_TREE:
            if node:
                above.append(node)
                node = program.word(node, 2)
                continue
            node = above.pop()
            entry = tree.at(item, node + 4 * program.pointer_size)
            yield (entry.get("first"), entry.get("second")) if is_map else ("", entry)
            node = program.word(node, 3)

    return collection("{}", count, lambda start: islice(entries(), start, count))


def list_view(head: Value, item: Type) -> View | None:
    """A node is two links, then the item."""
    program, size = head.program, head.member("_M_size")
    if not size:
        return None

    def items() -> Iterator[Child]:
        node = head.get("_M_next").integer()
        while True:
            yield "", head.at(item, node + 2 * program.pointer_size)
            node = program.word(node)

    return collection("[]", size.integer(), lambda start: islice(items(), start, size.integer()))


def needs_wide_alignment(type_: Type) -> bool:
    if type_.kind == "array":
        return needs_wide_alignment(type_.target)
    return any(needs_wide_alignment(field.type) for field in type_.fields) or (type_.kind in NUMBERS and type_.size > 8)


def smart_pointer(value: Value) -> Value | None:
    """The raw pointer of a libstdc++ unique_ptr or shared_ptr."""
    if value.type.canonical.startswith("std::shared_ptr<"):
        return value.member("_M_ptr")
    if value.type.canonical.startswith("std::unique_ptr<") and value.member("_M_t"):
        # It comes after any deleter. LLDB may lack the member that holds it.
        held, size = value.type.argument(0), value.program.pointer_size
        return value.part(PointerType(held.target if held.kind == "array" else held, size), value.type.size - size)
    return None


def function_view(value: Value) -> View:
    """A std::function, whose manager is named after the type that it holds."""
    manager = value.program.symbol(value.get("_M_manager").integer())
    if not manager:
        return View("empty")
    if re.search(r"\(\*\)\([^()]*\)>::_M_manager", manager):
        return View(f"<{value.program.symbol(value.get('_M_functor', '_M_unused', '_M_object').integer())}>")
    return opaque("<lambda>" if "lambda" in manager or "$_" in manager else "<callable object>")
