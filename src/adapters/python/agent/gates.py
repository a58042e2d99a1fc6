"""A rule compiled for one function, with which an engine deals with most passes of a hot line by itself."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any, NamedTuple

from . import quiet
from .evaluation import FILENAME
from .source import IS_FUNCTION, nodes

# Takes a frame's `f_locals`. A pass is judged in full if this is true or raises.
Gate = Callable[[Mapping[str, object]], object]

HARMLESS_CALLS = ("len", "abs", "isinstance", "type")
# A function that uses these may keep more in `f_locals` than its variables.
REACHING_LOCALS = {"locals", "vars", "exec", "eval"}


class Recording(NamedTuple):
    expressions: list[str]
    # Whether a pass counts now.
    is_on: Callable[[], bool]
    # Takes the expressions' values.
    send: Callable[..., None]


def gate_for(condition: str, recording: Recording | None, frame: FrameType) -> Gate | None:
    """None unless each expression can be evaluated twice, and means the same in a function of its own."""
    code, texts = frame.f_code, [condition, *(recording.expressions if recording else [])]
    is_function = code.co_flags & IS_FUNCTION
    if ".__" in str(texts) or (REACHING_LOCALS & set(code.co_names) if is_function else code.co_name != "<module>"):
        return None
    if not is_function and frame.f_locals is not frame.f_globals:
        return None
    with quiet.compiling(FILENAME):
        try:
            parts = [part for text in texts for part in nodes(ast.parse(text.strip(), FILENAME, "eval"))]
        except (SyntaxError, ValueError):
            return None
        if not all(map(is_harmless, parts)):
            return None
        own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars} if is_function else set()
        used = own & {part.id for part in parts if isinstance(part, ast.Name)}
        reads = "".join(f"    {name} = __locals[{name!r}]\n" for name in used)
        verdict, *values = (f"(\n{text}\n)" for text in texts)
        made: dict[str, Any] = {}
        if recording:
            verdict = f"__is_on() and {verdict} and __send({', '.join(values)})"
            made.update(__is_on=recording.is_on, __send=recording.send)
        helpers = "".join(f", {name}={name}" for name in made)
        text = f"def gate(__locals{helpers}):\n{reads}    return {verdict}"
        exec(compile(text, FILENAME, "exec", dont_inherit=True), frame.f_globals, made)
    gate: Gate = made["gate"]
    return gate


def is_harmless(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in HARMLESS_CALLS
    return not isinstance(node, (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom, ast.comprehension))
