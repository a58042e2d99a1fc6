"""The server's settings for this debugger, and the gate behind which a launched program waits."""

from __future__ import annotations

import json
import os
import time
from typing import Any

from .model import Failure

Json = dict[str, Any]
FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SETTINGS: Json = json.loads(os.environ["MCP_INSPECTOR_SETTINGS"])
# How many bytes of a string a preview shows.
MAX_TEXT: int = SETTINGS["max_text"]

# The other signals go straight to the program.
CRASHES = ("SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGSYS")


def gated_pid() -> int:
    """The shell that will become the program. It was started before the debugger, so this seldom waits."""
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            with open(os.path.join(FOLDER, "gate.pid"), encoding="ascii") as file:
                return int(file.read())
        except (OSError, ValueError):
            time.sleep(0.005)
    raise Failure("The program's process did not start")


def open_gate() -> None:
    # Left open, since a FIFO forgets what it holds once nobody has it open.
    os.write(os.open(os.path.join(FOLDER, "gate"), os.O_RDWR), b"\n")
