"""The frames of threads, of tracebacks and of asyncio tasks."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any

from . import threads, tracebacks
from .files import Files, is_debugger, real
from .previews import preview
from .protocol import Json
from .stops import Stop, Stops
from .threads import Thread
from .tracebacks import Place


def places(thread: Thread, stop: Stop | None) -> list[Place]:
    """Innermost first."""
    frame = stop.frame if stop else thread.frame()
    found: list[Place] = []
    if stop and stop.unwound and stop.error is not None:
        found = tracebacks.places(stop.error.__traceback__)[::-1]
        frame = found[-1][0].f_back
        # A runaway recursion overflows inside the tracer, on entry to a call that has run no line yet.
        if isinstance(stop.error, RecursionError):
            found = list(itertools.dropwhile(has_not_begun, found)) or found
    elif stop and stop.line:
        found, frame = [(stop.frame, stop.line)], stop.frame.f_back
    while frame is not None:
        found.append((frame, frame.f_lineno or frame.f_code.co_firstlineno))
        frame = frame.f_back
    return [place for place in found if not is_debugger(real(place[0].f_code.co_filename))]


def has_not_begun(place: Place) -> bool:
    code = place[0].f_code
    return place[1] == code.co_firstlineno or is_debugger(real(code.co_filename))


def describe(place: Place, files: Files) -> Json:
    code = place[0].f_code
    path, line = files.written_at(code.co_filename, place[1])
    name = code.co_filename if code.co_filename in files.examples and code.co_name == "<module>" else code.co_name
    hint = "normal" if files.is_users(path) else "subtle"
    source = {"path": files.to_server(path)}
    return {"name": name, "line": line, "column": 1, "source": source, "presentationHint": hint}


def dump(stops: Stops, files: Files) -> Json:
    """Every thread, and every task that is waiting. The program is not disturbed."""
    stacks = [(thread, places(thread, stops.held(thread))) for thread in threads.of_program()]
    listed = [
        {"name": thread.name, "frames": [describe(at, files) for at in stack], "cpuMs": cpu_ms(thread)}
        for thread, stack in stacks
    ]
    running = [frame for _, stack in stacks for frame, _ in stack]
    tasks = [
        {"name": task.get_name(), "frames": [describe(at, files) for at in stack], "waitsOn": awaited(task, stack)}
        for task in all_tasks(running)
        if (stack := list(awaiting(task.get_coro()))[::-1]) and stack[-1][0] not in running
    ]
    return {"threads": listed, "tasks": sorted(tasks, key=lambda task: (len(task["name"]), task["name"]))}


def cpu_ms(thread: Thread) -> int | None:
    # Asking for the clock of a thread that has ended can crash the process.
    if thread.frame() is not None:
        with contextlib.suppress(AttributeError, OSError):
            return int(time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) * 1000)
    return None


def all_tasks(running: list[FrameType]) -> list[Any]:
    asyncio: Any = sys.modules.get("asyncio")
    if not hasattr(asyncio, "all_tasks"):
        return []
    # An event loop written in C has no frame of its own, but the Runner that started it has.
    drivers = [frame for frame in running if frame.f_code.co_name in ("run_forever", "run")]
    owners = [frame.f_locals.get("self") for frame in drivers if asyncio_module(frame)]
    loops = {getattr(owner, "_loop", owner) for owner in owners}
    return [task for loop in loops if isinstance(loop, asyncio.AbstractEventLoop) for task in asyncio.all_tasks(loop)]


def awaiting(coroutine: object) -> Iterator[Place]:
    """A suspended coroutine's frame, then those of what it awaits."""
    while frame := getattr(coroutine, "cr_frame", None) or getattr(coroutine, "gi_frame", None):
        yield frame, frame.f_lineno
        coroutine = getattr(coroutine, "cr_await", None) or getattr(coroutine, "gi_yieldfrom", None)


def awaited(task: Any, stack: list[Place]) -> str | None:
    """What a task waits on. asyncio has no public way to ask, and without these private names the answer is None."""
    future: Any = getattr(task, "_fut_waiter", None)
    if hasattr(future, "get_name"):
        return f"task {future.get_name()}"
    if children := [child.get_name() for child in getattr(future, "_children", ()) if is_pending_task(child)]:
        return "tasks " + ", ".join(children[:8]) + (", …" if children[8:] else "")
    innermost = stack[0][0]
    if asyncio_module(innermost) in ("locks.py", "queues.py"):
        return preview(innermost.f_locals.get("self"))[:120]
    return None


def asyncio_module(frame: FrameType) -> str | None:
    folder, name = os.path.split(frame.f_code.co_filename)
    return name if os.path.basename(folder) == "asyncio" else None


def is_pending_task(future: Any) -> bool:
    return hasattr(future, "get_name") and not future.done()
