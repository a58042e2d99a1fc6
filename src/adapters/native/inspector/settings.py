"""The server's settings for this debugger."""

from __future__ import annotations

import json
import os
from typing import Any

Json = dict[str, Any]
FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SETTINGS: Json = json.loads(os.environ["MCP_INSPECTOR_SETTINGS"])
# How many bytes of a string a preview shows.
MAX_TEXT: int = SETTINGS["max_text"]

# The other signals go straight to the program.
CRASHES = ("SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGSYS")
