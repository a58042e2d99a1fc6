"""The lines for which Python 3.14 sends no event, so that an instruction's event must stand in.

The compiler copies a short `return` to the `break` before it. Where that copy lies just before the loop's end, the
interpreter takes the original for more of the same line.
"""

from __future__ import annotations

import dis
import functools
import sys
from types import CodeType
from typing import Any

API: Any = vars(sys).get("monitoring")
LOOP_END = ("END_FOR", "POP_ITER")


@functools.lru_cache(maxsize=1024)
def lost_lines(code: CodeType) -> dict[int, int]:
    """By the offset at which each begins."""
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
