"""Follows or records the calls of an evaluation. The thread is stopped inside a hook, where Python calls no other."""

from __future__ import annotations

import ast
import itertools
import os
import sys
from _thread import get_ident
from collections.abc import Callable
from types import FrameType

from . import frames
from .files import Files, real
from .hooks import SET_TRACER, TraceFunction
from .lost_lines import API
from .protocol import Json


def with_hooks(evaluate: Callable[[], Json], tracer: TraceFunction | None) -> Json:
    """`tracer` is the thread's trace function meanwhile, before Python 3.12."""

    def run() -> Json:
        if API:
            return evaluate()
        before = sys.gettrace()
        SET_TRACER(tracer)
        try:
            return evaluate()
        finally:
            SET_TRACER(before)
            sys.setprofile(profiler)

    profiler = sys.getprofile()
    return sys.call_tracing(run, ())


def selector(expression: str, asked: Json, files: Files) -> Callable[[FrameType], bool]:
    """Knows the start of the call that the server has asked for, by default the expression's outermost."""
    node: ast.AST = ast.parse(expression.strip()).body[-1]
    while isinstance(node, (ast.Expr, ast.Assign, ast.Await)):
        node = node.value
    called = getattr(node, "func", None)
    name = asked.get("function") or getattr(called, "attr", None) or getattr(called, "id", None)
    if name is None:
        raise ValueError("the expression is no call by name, so give `function`")
    counts, thread = itertools.count(1), get_ident()

    def is_wanted(frame: FrameType) -> bool:
        code = frame.f_code
        path = real(code.co_filename)
        own = f"{os.path.splitext(path)[0].replace(os.sep, '.')}.{getattr(code, 'co_qualname', code.co_name)}"
        wanted = name if hasattr(code, "co_qualname") else name.rpartition(".")[2]
        is_named = own.replace("<locals>.", "").endswith((f".{wanted}", f".{wanted}.__init__"))
        is_here = get_ident() == thread and files.is_users(path) and path.endswith(asked.get("file") or "")
        return is_named and is_here and frames.is_starting(frame) and next(counts) == asked["call"]

    return is_wanted
