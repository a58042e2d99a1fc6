"""The types with which the agent's parts speak to the server."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
# Sends an event, given its name and body.
SendEvent = Callable[[str, Json], None]
