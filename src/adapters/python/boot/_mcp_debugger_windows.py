"""What differs on Windows: the server listens on named pipes, and Python writes to a pipe in the system's code page."""

from __future__ import annotations

import io
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

API: Any = __import__("_winapi")
SECONDS_TO_CONNECT = 30
# The most that one read or write moves.
CHUNK = 1 << 16


class Pipes:
    """A connection to the server, with those methods of a socket that the agent and pydevd use."""

    def __init__(self, path: str) -> None:
        """`path` is a file that names the pipe to write to. The pipe for replies comes first, and sends one byte."""
        with open(path, encoding="ascii") as file:
            name = file.read()
        self._deadline: float | None = None
        self._handles = {"replies": open_pipe(f"{name}-replies")}
        self.recv(1)
        self._handles["messages"] = open_pipe(name)

    def _handle(self, name: str) -> int:
        if name not in self._handles:
            raise BrokenPipeError
        return self._handles[name]

    def settimeout(self, seconds: float) -> None:
        """For all the reads from now on together."""
        self._deadline = time.monotonic() + seconds

    def recv(self, size: int) -> bytes:
        try:
            while self._deadline is not None and not API.PeekNamedPipe(self._handle("replies"))[0]:
                if time.monotonic() > self._deadline:
                    raise TimeoutError
                time.sleep(0.005)
            return bytes(API.ReadFile(self._handle("replies"), min(size, CHUNK))[0])
        except BrokenPipeError:
            return b""

    def sendall(self, data: bytes, _flags: int = 0) -> None:
        sent = 0
        while sent < len(data):
            sent += API.WriteFile(self._handle("messages"), data[sent : sent + CHUNK])[0]

    def setsockopt(self, *_: int) -> None:
        """A pipe has no delay to turn off."""

    def shutdown(self, _how: int) -> None:
        """The server sees the end, and closes the other pipe."""
        self._close("messages")

    def close(self) -> None:
        self._close("messages")
        self._close("replies")

    def _close(self, name: str) -> None:
        if handle := self._handles.pop(name, None):
            API.CloseHandle(handle)


def open_pipe(name: str) -> int:
    """A pipe is busy between one client and the server's next instance."""
    deadline = time.monotonic() + SECONDS_TO_CONNECT
    while True:
        try:
            return int(API.CreateFile(name, API.GENERIC_READ | API.GENERIC_WRITE, 0, 0, API.OPEN_EXISTING, 0, 0))
        except OSError as error:
            if getattr(error, "winerror", None) != API.ERROR_PIPE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.002)


def use_utf8(server: int) -> None:
    """Have the streams that lead to the server take any character, as a console's do. Other streams are left alone."""
    if os.environ.get("PYTHONIOENCODING"):
        return
    ctypes: Any = __import__("ctypes")
    owner_of, handle_of = ctypes.WinDLL("kernel32").GetNamedPipeServerProcessId, __import__("msvcrt").get_osfhandle
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        owner = ctypes.c_ulong()
        if isinstance(stream, io.TextIOWrapper):
            owner_of(ctypes.c_void_p(handle_of(stream.fileno())), ctypes.byref(owner))
            if owner.value == server:
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
