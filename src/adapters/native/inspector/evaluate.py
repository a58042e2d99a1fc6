"""Evaluates expressions by reading memory.

LLDB would parse Rust as C++, taking `pair.0` for the number 0, and needs milliseconds to compile each pass of a
condition. C and C++ fall back on the debugger's evaluator for whatever is not handled here.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from . import arithmetic, heap, libstdcxx, liveness, methods, rust, rust_opaque, show
from .arithmetic import BOOL, INT
from .model import Frame
from .parse import COMPARISONS, Node, Unsupported, parse
from .places import local_path, plain_path
from .source import rust_types_around
from .values import NUMBERS, ArrayType, Failure, PointerType, Type, Value, make
from .views import View

TEXT = Type("&str", "text", 0)
# Collections are searched and compared item by item, up to this many.
MOST_ITEMS = 100_000
LONGEST_TEXT = 1 << 24
# On a type of the standard library, these give what reads the same as the value itself.
SAME = ("as_str", "as_ref", "as_slice", "as_deref", "borrow", "clone", "to_owned")
TESTS = {"is_some": "Some", "is_none": "None", "is_ok": "Ok", "is_err": "Err"}
RUST_HELP = (
    "Rust expressions may use variables, fields, indexes, ranges, operators, `as`,"
    " your own functions and methods, and len, is_empty, contains, contains_key,"
    " starts_with, ends_with, is_some, is_none, is_ok, is_err and unwrap."
)


def evaluate(frame: Frame, expression: str) -> Value:
    try:
        return Evaluator(frame).run(parse(expression, frame.rust))
    except Unsupported as beyond:
        if frame.rust:
            raise Failure(f"{beyond}. {RUST_HELP}") from None
        return frame.evaluate(expression)


def is_true(value: Value) -> bool:
    value = show.resolve(value)
    if value.type.kind not in (*NUMBERS, "pointer"):
        raise Unsupported(f"{show.type_name(value.type)} is not true or false")
    return bool(value.number())


def assign(place: Value, value: Value) -> Value:
    place, value = show.resolve(place), show.resolve(value)
    kinds = place.type.kind, value.type.kind
    if place.address is None:
        raise Unsupported("That has no address to write to")
    if kinds[0] in NUMBERS and kinds[1] in NUMBERS:
        arithmetic.promoted(place.type)
        if place.type.rust and kinds[0] != kinds[1] and kinds != ("float", "int"):
            raise Failure(f"Cannot assign {show.type_name(value.type)} to {show.type_name(place.type)}")
        data = arithmetic.fit(place.program, place.type, value.number()).read()
    elif kinds[0] == "pointer" and (kinds[1] == "pointer" or value.type is INT) and not place.type.rust:
        data = make(place.program, place.type, value.integer()).read()
    else:
        raise Unsupported(f"Only numbers, booleans, characters and plain enums can be set, not {place.type.name}")
    place.program.write(place.address, data)
    place.program.assigned.add(place.address)
    return place.at(place.type, place.address)


def items(view: View) -> Iterator[tuple[str | Value, Value]]:
    if view.count > MOST_ITEMS:
        raise Failure(f"Cannot go through {view.count} items; the limit is {MOST_ITEMS}")
    return view.children(0)


def is_standard(type_: Type) -> bool:
    """Whether the type's methods and operators are the language's own, or its standard library's."""
    is_named = type_.kind in ("enum", "struct", "union", "variants") and type_.name[:1] not in "(&[*"
    return not is_named or (type_.name if type_.rust else type_.canonical).startswith(("core::", "alloc::", "std::"))


def holds_only_standard(type_: Type) -> bool:
    return all(crate in ("core", "alloc", "std") for crate in re.findall(r"(?<![\w:])(\w+)::", type_.name))


def is_variant(node: Node) -> bool:
    """Whether it is written as a tuple or as an enum's variant, as `Some(5)` is and `LIMIT` is not."""
    last = node.text.rpartition("::")[2]
    return node.kind in ("name", "call") and (
        not last or (last[0].isupper() and (len(last) == 1 or not last.isupper()))
    )


class Evaluator:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.program = frame.program
        self.rust = frame.rust

    def run(self, node: Node) -> Value:
        value: Value = getattr(self, "on_" + node.kind)(node.text, *node.operands)
        return value

    def operand(self, node: Node) -> Value:
        return show.resolve(self.run(node))

    def truth(self, flag: object) -> Value:
        return make(self.program, BOOL, bool(flag))

    def on_number(self, text: str) -> Value:
        return arithmetic.literal(self.program, text, self.rust)

    def on_string(self, text: str) -> Value:
        return Value(self.program, TEXT, None, arithmetic.unescape(text).encode())

    def on_char(self, text: str) -> Value:
        letter = arithmetic.unescape(text.lstrip("b"))
        if len(letter) != 1 or not (self.rust or letter.isascii()):
            raise Unsupported(f"{text} is not a character")
        type_ = Type("char", "char", 4 if self.rust else 1, rust=self.rust)
        return make(self.program, arithmetic.rust_type(self.program, "u8") if text[0] == "b" else type_, ord(letter))

    def local(self, name: str) -> Value | None:
        if departed := [each.value for each in self.frame.departed if each.name == name]:
            return departed[0]
        blocks = self.frame.variables(name)
        found = [liveness.judged(self.frame, variable) for block in blocks for variable in reversed(block)]
        ready = next((variable.value for variable in found if variable.is_ready), None)
        if found and not ready:
            raise Failure(f"`{name}` is not initialized yet. Step past its declaration first.")
        return ready

    def on_name(self, name: str) -> Value:
        if name in ("true", "false"):
            return self.truth(name == "true")
        if name in ("NULL", "nullptr") and not self.rust:
            return make(self.program, INT, 0)
        found = self.local(name)
        if not found and not self.rust and self.local("this"):
            found = self.on_name("this").follow().member(name)
        elif not found:
            found = self.frame.static(name)
        if found:
            return found
        raise (Failure if self.rust else Unsupported)(f"Cannot find a variable named `{name}` in this scope")

    def on_field(self, name: str, owner: Node) -> Value:
        value = self.operand(owner)
        if value.type.kind == "variants":
            value = value.type.variant(value)
        found = value.member("__" + name if name.isdigit() else name)
        if not found and not self.rust and value.type.kind == "struct":
            # What is shown of an object behind a pointer to its base can be asked for, too.
            found = value.type.whole_object(value).member(name)
        if found:
            return found
        raise (Failure if self.rust else Unsupported)(f"{show.type_name(value.type)} has no field `{name}`")

    def on_index(self, _: str, owner: Node, index: Node) -> Value:
        value = self.operand(owner)
        if value.type.kind in ("pointer", "array") and not self.rust:
            item, number = value.type.target, self.whole(index)
            return (heap.follow(value) if value.type.kind == "pointer" else value).part(item, number * item.size)
        view = self.library(value)
        if view.is_collection and view.brackets == "{}":
            wanted = self.data(index)
            for key, child in items(view):
                if isinstance(key, Value) and self.plain(key) == wanted:
                    return child
            raise Failure("The map has no such key")
        if not view.is_collection and (self.rust or not view.string):
            raise Unsupported(f"{show.type_name(value.type)} cannot be indexed")
        number = self.whole(index)
        if not 0 <= number < view.count:
            raise Failure(f"Index {number} is out of bounds: the length is {view.count}")
        if view.string:
            return Value(self.program, Type("char", "char", 1, True), None, view.string(number + 1)[-1:])
        return next(view.children(number))[1]

    def on_slice(self, _: str, owner: Node, first: Node, last: Node | None = None) -> Value:
        view = show.view_of(self.run(owner))
        start, end = self.whole(first), self.whole(last) if last else view.count
        if not 0 <= start <= end <= view.count:
            raise Failure(f"The range {start}..{end} is out of bounds: the length is {view.count}")
        if view.string:
            return Value(self.program, TEXT, None, view.string(end)[start:])
        ends = [next(view.children(index))[1] for index in (start, end - 1) if view.is_collection and start < end]
        if (
            not ends
            or ends[0].address is None
            or ends[1].address != ends[0].address + (end - start - 1) * ends[0].type.size
        ):
            raise Unsupported("Only a string, or items that lie side by side, can be sliced")
        return ends[0].part(ArrayType(ends[0].type, end - start), 0)

    def whole(self, node: Node) -> int:
        value = self.operand(node)
        if value.type.kind not in ("int", "char", "enum"):
            raise Unsupported("An index must be an integer")
        return value.integer()

    def library(self, value: Value) -> View:
        """The user's own classes may give `[]` or `size()` any meaning."""
        if not self.rust and not value.type.canonical.startswith("std::"):
            raise Unsupported("a class of the program's own")
        return show.view_of(value)

    def on_method(self, name: str, owner: Node, *arguments: Node) -> Value:
        value = self.operand(owner)
        if self.rust and not is_standard(value.type):
            function = methods.find(self.frame, name, value.type)
            given = self.arguments(arguments, function.parameters[1:])
            return methods.call(self.frame, function, name, [value, *given])
        view = self.library(value)
        has_length = (view.is_collection or view.string) and is_standard(value.type)
        if not arguments:
            if has_length and name in (("len",) if self.rust else ("size", "length")):
                size = Type("usize" if self.rust else "size_t", "int", self.program.pointer_size, rust=self.rust)
                return make(self.program, size, view.count)
            if has_length and name == ("is_empty" if self.rust else "empty"):
                return self.truth(view.count == 0)
            if self.rust and is_standard(value.type) and (name in SAME or (name == "to_string" and view.string)):
                if name in ("clone", "to_owned") and not holds_only_standard(value.type):
                    raise Unsupported(f"`{name}` would run the program's own code")
                return value
            if value.type.name.startswith(("core::option::Option<", "core::result::Result<")):
                if name in TESTS:
                    return self.truth(view.text == TESTS[name])
                if name == "unwrap" and view.text in ("Some", "Ok"):
                    return next(view.children(0))[1]
                if name == "unwrap":
                    raise Failure(f"Cannot unwrap {show.preview(value, 200)}")
        elif len(arguments) == 1 and view.string and has_length and name in ("contains", "starts_with", "ends_with"):
            text, part = view.string(LONGEST_TEXT), self.data(arguments[0])
            part = chr(part).encode() if isinstance(part, int) else part
            if isinstance(part, bytes):
                found = {
                    "contains": part in text,
                    "starts_with": text.startswith(part),
                    "ends_with": text.endswith(part),
                }
                return self.truth(found[name])
        elif len(arguments) == 1 and view.is_collection and has_length and name in ("contains", "contains_key"):
            wanted = self.data(arguments[0])
            return self.truth(
                any(self.plain(key if isinstance(key, Value) else item) == wanted for key, item in items(view))
            )
        raise Unsupported(f"Cannot call `{name}` on {show.type_name(value.type)}")

    def arguments(self, nodes: Sequence[Node], parameters: Sequence[Type]) -> list[Value]:
        return [self.argument(node, [type_] if type_ else []) for node, type_ in zip_longest(nodes, parameters) if node]

    def argument(self, node: Node, parameters: Sequence[Type]) -> Value:
        """For one of these parameters. A variant without data is named by itself."""
        for parameter in parameters if node.kind == "name" and is_variant(node) else ():
            for number, name in parameter.enumerators.items() if parameter.kind == "enum" else ():
                if name.rpartition("::")[2] == node.text.rpartition("::")[2]:
                    return make(self.program, parameter, number)
        return self.run(node)

    def on_call(self, name: str, *arguments: Node) -> Value:
        """Debuggers call by C's convention, which Rust follows only for single numbers."""
        if is_variant(Node("call", name)):
            raise Unsupported("A tuple or variant can only be compared with a value")
        named = methods.find_by_path(self.frame, name)
        given = [
            self.argument(node, [type_ for each in named for type_ in each.parameters[index : index + 1]])
            for index, node in enumerate(arguments)
        ]
        found = methods.meant(self.frame, named, given)
        if found and not any(map(methods.has_only_numbers, found)):
            return methods.call(self.frame, methods.only(found, name), name, given)
        if len(found) == 1 < len(named):
            name = plain_path(found[0].name)
        if name in ("char", "double", "float", "int", "long", "short", "signed", "unsigned", "sizeof"):
            raise Failure(f"LLDB takes `{name}` for C's keyword. Put the crate's name in front.")
        values = [show.resolve(value) for value in given]
        if any(value.type.kind not in ("int", "float", "bool") for value in values):
            raise Unsupported(f"Cannot call `{name}` with those arguments")
        result = self.frame.evaluate(f"{name}({', '.join(show.scalar(value) for value in values)})")
        if result.type.kind not in (*NUMBERS, "void") and result.type.size:
            raise Failure(f"`{name}` was called, but a result of type {show.type_name(result.type)} cannot be read")
        return result

    def on_cast(self, name: str, operand: Node) -> Value:
        return arithmetic.cast(self.operand(operand), arithmetic.rust_type(self.program, name))

    def on_unary(self, mark: str, operand: Node) -> Value:
        written = self.run(operand)
        value = show.resolve(written)
        if mark == "*" and self.rust and value is written and not is_standard(value.type):
            raise Unsupported(f"`*` on {show.type_name(value.type)} would run its own `deref`")
        if mark == "&" and not self.rust:
            if value.address is None:
                raise Unsupported("That has no address")
            return make(self.program, PointerType(value.type, self.program.pointer_size), value.address)
        if mark in "*&":
            pointer = libstdcxx.smart_pointer(value) or value
            if pointer.type.kind == "pointer" and mark == "*":
                if not pointer.integer():
                    raise Failure("Cannot dereference a null pointer")
                if pointer.type.target.kind not in ("void", "other"):
                    return heap.follow(pointer)
            if not self.rust:
                raise Unsupported("not a pointer")
            return value
        if mark == "!" and (not self.rust or value.type.kind == "bool"):
            return self.truth(not is_true(libstdcxx.smart_pointer(value) or value))
        type_ = arithmetic.promoted(value.type)
        if mark == "-":
            return arithmetic.fit(self.program, type_, -value.number())
        if type_.kind == "float":
            raise Failure(f"`{mark}` takes an integer")
        return make(self.program, type_, ~value.integer())

    def plain(self, value: Value) -> object:
        """The value as Python data that compares as the value does."""
        value = show.resolve(value)
        if value.type.name.startswith("serde_json::") and (inner := rust_opaque.shown_as(value)):
            return self.plain(inner)
        if value.type.rust and value.type.kind in ("enum", "struct", "variants") and not is_standard(value.type):
            defined, compared = rust_types_around(local_path(self.frame.place().file))
            name = rust.bare_name(value.type)
            if name in compared or (name not in defined and value.type.kind != "enum"):
                raise Failure(f"Cannot compare {name}: that may take its own `eq`. Compare its fields instead.")
        if value.type.kind == "enum" and value.type.rust:
            return (show.scalar(value),)
        if value.type.kind in (*NUMBERS, "pointer"):
            return value.number()
        view = show.view_of(value)
        if view.string:
            return view.string(LONGEST_TEXT)
        if not value.type.rust or (view.is_collection and view.brackets != "[]") or view.is_partial:
            raise Unsupported(f"Cannot compare {show.type_name(value.type)}")
        parts = [self.plain(child) for _, child in items(view)]
        return parts if view.is_collection else (view.text, *parts)

    def data(self, node: Node) -> object:
        if self.rust and node.kind == "unary" and node.text == "&":
            return self.data(node.operands[0])
        if self.rust and is_variant(node):
            return (node.text.rpartition("::")[2], *map(self.data, node.operands))
        return self.plain(self.run(node))

    def compare(self, mark: str, left: object, right: object) -> Value:
        if type(left) is not type(right) or (isinstance(left, tuple) and mark not in ("==", "!=")):
            raise Unsupported("Those two cannot be compared")
        return self.truth(arithmetic.OPERATORS[mark](left, right))

    def on_binary(self, mark: str, first: Node, second: Node) -> Value:
        if mark in ("&&", "||"):
            decided = is_true(self.run(first))
            return self.truth(decided if decided == (mark == "||") else is_true(self.run(second)))
        if self.rust and mark in COMPARISONS and (is_variant(first) or is_variant(second)):
            return self.compare(mark, self.data(first), self.data(second))
        left, right = self.operand(first), self.operand(second)
        if left.type.kind in NUMBERS and right.type.kind in NUMBERS:
            return arithmetic.compute(mark, left, right, mark in COMPARISONS)
        if mark not in COMPARISONS or (not self.rust and "array" in (left.type.kind, right.type.kind)):
            raise Unsupported(f"`{mark}` takes numbers")
        return self.compare(mark, self.plain(left), self.plain(right))

    def on_assign(self, _: str, target: Node, source: Node) -> Value:
        place = self.operand(target)
        if place.type.kind == "enum" and source.kind == "name":
            for number, name in place.type.enumerators.items():
                if name == source.text.rpartition("::")[2] and place.address is not None:
                    self.program.write(place.address, make(self.program, place.type, number).read())
                    return place
        return assign(place, self.run(source))
