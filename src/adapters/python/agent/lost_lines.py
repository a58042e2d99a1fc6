"""The lines for which `sys.monitoring` sends no event."""

from __future__ import annotations

import dis
import functools
import sys
from types import CodeType
from typing import Any

from .source import body_lines

API: Any = vars(sys).get("monitoring")
LOOP_END = ("END_FOR", "POP_ITER")


def needs_start_event(code: CodeType) -> bool:
    """From Python 3.13 on, a body that begins on the line of its `def` or `lambda` reports that line only while the
    event of its start is on. Without it `RESUME` is specialized, and the body is taken for more of the same line."""
    return sys.version_info >= (3, 13) and next((line for _, line in body_lines(code)), None) == code.co_firstlineno


@functools.lru_cache(maxsize=1024)
def lost_lines(code: CodeType) -> dict[int, int]:
    """By the offset at which each begins, where an instruction's event must stand in.

    Python 3.14 copies a short `return` to the `break` before it. Where that copy lies just before the loop's end, the
    interpreter takes the original for more of the same line.
    """
    found: dict[int, int] = {}
    if not ARE_LOST or dis.opmap["POP_ITER"] not in code.co_code[::2]:
        return found
    last_line, follows_loop = None, False
    for it in dis.get_instructions(code):
        line = it.positions.lineno if it.positions else None
        if it.opname in LOOP_END:
            follows_loop = line != last_line
            continue
        if follows_loop and line and line == last_line and not it.is_jump_target:
            found[it.offset] = line
        last_line, follows_loop = line, False
    return found


def sample(items: list[bool]) -> int:
    for item in items:
        if item:
            break
    return 9


def loses_lines() -> bool:
    """Tried out, since a later release may mend it, and each such line would then count twice."""
    tool = next((tool for tool in range(6) if API.get_tool(tool) is None), None)
    if tool is None:
        return False
    lines: list[int] = []
    API.use_tool_id(tool, "mcp-debugger")
    API.register_callback(tool, API.events.LINE, lambda _, line: lines.append(line))
    API.set_local_events(tool, sample.__code__, API.events.LINE)
    sample([])
    API.free_tool_id(tool)
    return len(lines) == 1


ARE_LOST = "POP_ITER" in dis.opmap and loses_lines()
