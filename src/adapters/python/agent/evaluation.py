"""Runs expressions and statements as if they were written in a frame."""

from __future__ import annotations

import ast
import contextlib
import functools
import textwrap
from _thread import allocate_lock, get_ident
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple

from . import c_api, quiet, snapshots
from .protocol import Json
from .source import IS_COROUTINE, nodes
from .threads import Signal

FILENAME = "<expression>"
NO_VALUE = object()
# How long an evaluation goes on after the server has stopped waiting for it.
GRACE_SECONDS = 0.5


class Compiled(NamedTuple):
    statements: CodeType | None
    result: CodeType | None
    # It binds no name and opens no scope, so the frame's own two namespaces will do.
    plain: bool


@functools.lru_cache(maxsize=256)
def compiled(text: str, owner: str) -> Compiled:
    source = textwrap.dedent(text).strip()
    with quiet.compiling(FILENAME):
        tree = ast.parse(source, FILENAME)
    for node in nodes(tree):
        if owner and isinstance(node, ast.Attribute) and node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = f"_{owner.lstrip('_')}{node.attr}"
    last = tree.body[-1] if tree.body else None
    result: ast.expr | None = None
    if isinstance(last, ast.Expr):
        result = last.value
        tree.body.pop()
    elif isinstance(last, (ast.Assign, ast.AugAssign)):
        target = last.targets[0] if isinstance(last, ast.Assign) else last.target
        # Reading the target back must not call anything a second time.
        if not any(isinstance(node, (ast.Call, ast.Starred, ast.NamedExpr)) for node in nodes(target)):
            result = as_read(target)
    scoped = (ast.NamedExpr, ast.Lambda, ast.comprehension, ast.Await)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with quiet.compiling(FILENAME):
        return Compiled(
            compile(tree, FILENAME, "exec", flags, dont_inherit=True) if tree.body else None,
            compile(ast.Expression(result), FILENAME, "eval", flags, dont_inherit=True) if result else None,
            not tree.body and result is not None and not any(isinstance(node, scoped) for node in nodes(result)),
        )


def as_read(target: ast.expr) -> ast.expr:
    """The expression that reads what an assignment has written."""
    parts = {**dict(ast.iter_fields(target)), "ctx": ast.Load()}
    if "elts" in parts:
        parts["elts"] = [as_read(element) for element in parts["elts"]]
    return ast.copy_location(type(target)(**parts), target)


def refuse_to_await(coroutine: Any) -> object:
    coroutine.close()
    raise SyntaxError("only evaluate_expression may await")


def evaluate(text: str, frame: FrameType, finish: Callable[[Any], object] = refuse_to_await) -> object:
    """The value of the last expression or assignment, else NO_VALUE. `finish` runs a coroutine to its end."""
    statements, result, plain = compiled(text, class_of(frame) if ".__" in text else "")
    if plain and result:
        return eval(result, frame.f_globals, frame.f_locals)
    # Comprehensions and lambdas see only global names, so the locals must pass for those.
    shared = frame.f_locals is frame.f_globals
    names = frame.f_globals if shared else {**frame.f_globals, **frame.f_locals}
    before = dict(names)
    try:
        if statements:
            run(statements, names, finish)
        if lost := [name for name in before if name not in names and not shared]:
            raise NameError(f"the debugger cannot delete {lost[0]} from a function; assign to it instead")
        return run(result, names, finish) if result else NO_VALUE
    finally:
        if not shared:
            store(frame, {name: value for name, value in names.items() if before.get(name, NO_VALUE) is not value})


def run(code: CodeType, names: dict[str, Any], finish: Callable[[Any], object]) -> object:
    value = eval(code, names)
    return finish(value) if code.co_flags & IS_COROUTINE else value


def class_of(frame: FrameType) -> str:
    """The class whose name Python puts in front of the private attributes that this method uses."""
    code = frame.f_code
    receiver = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    kind: Any = receiver if issubclass(type(receiver), type) else type(receiver)
    for base in kind.__mro__:
        if any(name.startswith(f"_{base.__name__.lstrip('_')}__") for name in code.co_names):
            return str(base.__name__)
    return next((base.__name__ for base in type(receiver).__mro__ if code.co_name in vars(base)), "")


def store(frame: FrameType, changed: dict[str, Any]) -> None:
    code, local = frame.f_code, frame.f_locals
    own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars, *local}
    for name, value in changed.items():
        (frame.f_globals if name in frame.f_globals and name not in own else local)[name] = value
    if changed:
        snapshots.write_back(frame)


class Interrupted(BaseException):
    """Ends an evaluation that nobody waits for any more."""


class Evaluations:
    """Those under way. An endless one would keep its thread from the program for good, even after a detach."""

    def __init__(self, spawn: Callable[[Callable[[], None]], None]) -> None:
        self._spawn = spawn
        self._lock = allocate_lock()
        self._running: dict[Signal, int] = {}

    def run(self, work: Callable[[], Json], milliseconds: int | None) -> Json:
        done = Signal()

        def watch() -> None:
            if milliseconds is not None and not done.wait(milliseconds / 1000 + GRACE_SECONDS):
                self.interrupt(done)

        # Python 3.12 starts no thread once the main program has ended.
        with contextlib.suppress(RuntimeError):
            self._spawn(watch)
        try:
            self._running[done] = get_ident()
            return work()
        finally:
            # An interruption that comes this late is raised at the call below, and so never reaches the program.
            with self._lock:
                self._running.pop(done, None)
            done.set()

    def interrupt(self, only: Signal | None = None) -> None:
        with self._lock:
            for done in [it for it in list(self._running) if only in (it, None)]:
                c_api.raise_in_thread(self._running.pop(done), Interrupted)
