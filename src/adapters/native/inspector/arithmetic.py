"""Literals and arithmetic, by the rules of C or of Rust."""

from __future__ import annotations

import math
import operator
import re
from typing import Any, Callable

from .model import Program
from .parse import Unsupported
from .values import INTEGERS, NUMBERS, Failure, Type, Value, make, wrap

BOOL = Type("bool", "bool", 1)
INT = Type("int", "int", 4, True)
FLOAT = Type("float", "float", 4)
DOUBLE = Type("double", "float", 8)
# A Rust literal without a suffix takes the type of the other operand.
ANY_INTEGER = Type("{integer}", "int", 32, True, True)
ANY_FLOAT = Type("{float}", "float", 8, rust=True)
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "\\": "\\", "'": "'", '"': '"'}


def rust_type(program: Program, name: str) -> Type:
    match = re.fullmatch(r"([iu])(8|16|32|64|128|size)|f(32|64)", name)
    if not match:
        raise Unsupported(f"{name} is not a number type")
    bits = match.group(2) or match.group(3)
    size = program.pointer_size if bits == "size" else int(bits) // 8
    return Type(name, "float" if name[0] == "f" else "int", size, name[0] == "i", True)


def literal(program: Program, text: str, rust: bool) -> Value:
    suffixes = r"[iu](?:8|16|32|64|128|size)|(?<!x)f32|f64" if rust else r"(?<=[.\d])f"
    digits, suffix = text.replace("_", ""), ""
    is_hex = digits[:2] in ("0x", "0X")
    match = re.search(f"({suffixes})$", digits)
    if match and not (is_hex and match.group()[0] == "f"):
        digits, suffix = digits[: match.start()], match.group()
    is_float = not is_hex and bool(re.search("[.eE]", digits))
    try:
        number = float(digits) if is_float else int(digits, 10 if rust and digits.isdigit() else 0)
    except ValueError:
        raise Unsupported(f"{text} is not a number") from None
    if rust:
        return make(program, rust_type(program, suffix) if suffix else ANY_FLOAT if is_float else ANY_INTEGER, number)
    if not is_float and (suffix or number >= 1 << 31):
        raise Unsupported("a wide literal")
    return make(program, FLOAT if suffix else DOUBLE if is_float else INT, number)


def unescape(quoted: str) -> str:
    def letter(match: re.Match[str]) -> str:
        if match.group(1) or match.group(2):
            return chr(int(match.group(1) or match.group(2), 16))
        if match.group(3) not in ESCAPES:
            raise Unsupported(f"{match.group()} is not an escape")
        return ESCAPES[match.group(3)]

    return re.sub(r"\\(?:x([0-7][0-9a-fA-F])|u\{([0-9a-fA-F]{1,5})\}|(0\d+|.))", letter, quoted[1:-1])


def promoted(type_: Type) -> Type:
    if type_.kind not in NUMBERS or (type_.kind == "float" and type_.size > 8):
        raise Unsupported(f"{type_.name} is not a number")
    if type_.rust or type_.kind == "float":
        return type_
    if type_.size < 4 or (type_.kind == "enum" and type_.size == 4):
        return INT
    return type_ if type_.kind == "int" else Type("long" if type_.size > 4 else "int", "int", type_.size, type_.signed)


def common_type(left: Type, right: Type) -> Type:
    def rank(type_: Type) -> tuple[bool, bool, int, bool]:
        return type_.kind == "float", type_ not in (ANY_INTEGER, ANY_FLOAT), type_.size, not type_.signed

    return max(promoted(left), promoted(right), key=rank)


def fit(program: Program, type_: Type, number: float) -> Value:
    """Rust refuses a result that its type cannot hold, where C wraps it."""
    if type_.rust and type_.kind in INTEGERS and wrap(int(number), 8 * type_.size, type_.signed) != number:
        raise Failure(f"{number} does not fit in {type_.name}")
    return make(program, type_, number)


def cast(value: Value, type_: Type) -> Value:
    if value.type.kind not in (*NUMBERS, "pointer"):
        raise Unsupported(f"{value.type.name} is not a number")
    number = value.number()
    if value.type.kind == "float" and type_.kind != "float":
        bits = 8 * type_.size - type_.signed
        number = 0 if math.isnan(number) else max(-(1 << bits) * type_.signed, min(number, (1 << bits) - 1))
    return make(value.program, type_, number)


def compute(mark: str, left: Value, right: Value, is_comparison: bool) -> Value:
    program = left.program
    type_ = common_type(left.type, right.type)
    first, second = left.number(), right.number()
    if mark in ("<<", ">>"):
        type_ = promoted(left.type)
        if not 0 <= second < 8 * type_.size:
            raise Failure(f"Cannot shift {type_.name} by {second}")
    elif not type_.rust or type_.kind == "float":
        first, second = make(program, type_, first).number(), make(program, type_, second).number()
    if is_comparison:
        return make(program, BOOL, OPERATORS[mark](first, second))
    if mark in ("/", "%"):
        return fit(program, type_, divide(mark, first, second))
    if type_.kind == "float" and mark not in "+-*":
        raise Failure(f"`{mark}` takes integers")
    return (make if mark == "<<" else fit)(program, type_, OPERATORS[mark](first, second))


def divide(mark: str, first: float, second: float) -> float:
    if isinstance(first, float):
        if second:
            return first / second if mark == "/" else math.fmod(first, second)
        return first * math.copysign(math.inf, second) if mark == "/" else math.nan
    if not second:
        raise Failure("Division by zero")
    quotient = abs(first) // abs(second) * (1 if (first < 0) == (second < 0) else -1)
    return quotient if mark == "/" else first - quotient * second
