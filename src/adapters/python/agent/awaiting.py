"""Runs an evaluation that awaits, on a thread that is stopped."""

from __future__ import annotations

import sys
from collections.abc import Callable, Coroutine
from typing import Any

OTHERS_RAN = "An evaluation awaited, and the program's other tasks may have run meanwhile, past their breakpoints."
# How often the loop comes back to Python, where an evaluation that takes too long is interrupted.
TICK_SECONDS = 0.05


def finish(coroutine: Coroutine[Any, Any, object], on_blind: Callable[[str], None]) -> object:
    asyncio: Any = sys.modules.get("asyncio")
    if not hasattr(asyncio, "BaseEventLoop"):
        return finish_without_loop(coroutine)
    loop, task = asyncio._get_running_loop(), None
    if loop is not None and (task := asyncio.current_task()):
        asyncio.tasks._leave_task(loop, task)
    try:
        if not isinstance(loop, asyncio.BaseEventLoop):
            return finish_on_new_loop(asyncio, loop, coroutine)
        if asyncio.all_tasks(loop) - {task}:
            on_blind(OTHERS_RAN)
        return finish_on(loop, coroutine)
    finally:
        if task is not None:
            asyncio.tasks._enter_task(loop, task)


def finish_on(loop: Any, coroutine: Coroutine[Any, Any, object]) -> object:
    """Turn the program's own loop, to which its connections and futures belong, as if the stopped line had awaited.

    asyncio has no public way to turn a running loop. Without these private names, the evaluation fails.
    """
    waiting = len(loop._ready)
    task = loop.create_task(coroutine)
    try:
        while not task.done():
            tick = loop.call_later(TICK_SECONDS, int)
            loop._run_once()
            tick.cancel()
        return task.result()
    finally:
        task.cancel()
        # The turn that was stopped has counted the callbacks that it will take.
        for _ in range(waiting):
            loop.call_soon(int)


def finish_on_new_loop(asyncio: Any, running: object, coroutine: Coroutine[Any, Any, object]) -> object:
    """There is no loop on this thread, or one written in C, such as uvloop's, which cannot be entered again."""
    loop = asyncio.SelectorEventLoop()
    asyncio._set_running_loop(loop)
    try:
        return finish_on(loop, coroutine)
    finally:
        asyncio._set_running_loop(running)
        loop.close()


def finish_without_loop(coroutine: Coroutine[Any, Any, object]) -> object:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    coroutine.close()
    raise RuntimeError("this waits for an event loop, and the debugger can turn only asyncio's")
