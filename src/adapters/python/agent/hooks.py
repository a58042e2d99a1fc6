"""Hooks on every call, beside the engine's own: a tool of `sys.monitoring` from Python 3.12, else a trace function."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .lost_lines import API

# As it was before the engine wrapped it.
SET_TRACER = sys.settrace
TraceFunction = Callable[[FrameType, str, Any], Any]


class Tool:
    """Raises ValueError if other tools have taken all of the interpreter's ids."""

    def __init__(self, callbacks: dict[int, Callable[..., object]]) -> None:
        self._id = next((tool for tool in (4, 3, 2) if API.get_tool(tool) is None), 4)
        API.use_tool_id(self._id, "mcp-debugger")
        # By id, since code compares by its content.
        self._armed: weakref.WeakValueDictionary[int, CodeType] = weakref.WeakValueDictionary()
        self._events = list(callbacks)
        for event, callback in callbacks.items():
            API.register_callback(self._id, event, callback)

    def set_events(self, events: int) -> None:
        API.set_events(self._id, events)

    def arm(self, code: CodeType, events: int) -> None:
        self._armed[id(code)] = code
        API.set_local_events(self._id, code, events)

    def close(self) -> None:
        self.set_events(0)
        for code in list(self._armed.values()):
            API.set_local_events(self._id, code, 0)
        for event in self._events:
            API.register_callback(self._id, event, None)
        API.free_tool_id(self._id)
