"""DAP over the server's private socket, and the requests that begin and end a session."""

from __future__ import annotations

import _socket
import contextlib
import errno
import json
import os
import sys
from _thread import RLock
from collections.abc import Callable, Iterator

from . import threads
from .engine import Listener
from .protocol import Json, framed

if sys.platform == "win32":
    from _mcp_debugger_windows import Pipes
else:
    import fcntl

FILTERS = ("raised", "uncaught", "requests")
CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsExceptionInfoRequest": True,
    "supportsFunctionBreakpoints": True,
    "exceptionBreakpointFilters": [{"filter": name, "label": f"{name} exceptions"} for name in FILTERS],
}
# The program may have given SIGPIPE its default action.
NO_SIGNAL = getattr(_socket, "MSG_NOSIGNAL", 0)
HIGH_DESCRIPTOR = 200


def out_of_the_way(descriptor: int) -> int:
    """Leave the low numbers to the program. One that closes ours is then unlikely to open a file of its own there."""
    try:
        moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    except OSError:
        return descriptor
    os.close(descriptor)
    return moved


def connect(path: str) -> _socket.socket:
    if sys.platform == "win32":
        return Pipes(path)
    channel = _socket.socket(fileno=out_of_the_way(_socket.socket(_socket.AF_UNIX).detach()))
    try:
        channel.settimeout(None)
        channel.connect(path)
    except OSError:
        channel.close()
        raise
    return channel


def process_name() -> str:
    """The script or the module. Until the program starts, `sys.argv` has only `-m` or `-c` in their place."""
    words, typed = getattr(sys, "argv", None) or [""], sys.orig_argv
    if words[0] == "-m" and len(typed) > len(words):
        word = typed[-len(words)]
        return word.partition("m")[2] if word.startswith("-") else word
    return f"python {words[0]}".strip() if words[0] in ("", "-", "-c", "-m") else words[0]


class Connection:
    """Raises OSError if the server has gone."""

    def __init__(self, path: str, on_cut: Callable[[], None]) -> None:
        """`on_cut` is called if the program closes the socket, as one that becomes a daemon may."""
        self._on_cut: Callable[[], None] | None = on_cut
        self._socket = connect(path)
        self._sending = RLock()
        # Set once the server has sent the breakpoints, or has gone.
        self.configured = threads.Signal()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.close()

    def send(self, message: Json) -> None:
        self.write(framed(message))

    def write(self, data: bytes) -> None:
        try:
            with self._sending:
                self._socket.sendall(data, NO_SIGNAL)
        except OSError as error:
            # The reader finds out about any other failure.
            if error.errno == errno.EBADF and self._socket.fileno() >= 0 and (on_cut := self._on_cut):
                self._on_cut = None
                on_cut()

    def serve(self, listener: Listener) -> None:
        try:
            for request in self._requests():
                if not listener.on_request(request):
                    self._answer(request)
                if request["command"] == "disconnect":
                    break
        finally:
            listener.on_close()
            self.configured.set()
            with self._sending:
                self.close()

    def _requests(self) -> Iterator[Json]:
        received = bytearray()
        while data := self._receive():
            received += data
            while (start := received.find(b"\r\n\r\n") + 4) >= 4:
                end = start + int(received[:start].partition(b":")[2])
                if len(received) < end:
                    break
                yield json.loads(received[start:end])
                del received[:end]

    def _receive(self) -> bytes:
        try:
            return self._socket.recv(1 << 16)
        except OSError:
            return b""

    def _answer(self, request: Json) -> None:
        command = request["command"]
        outcome: Json = {"success": True, "body": CAPABILITIES if command == "initialize" else {}}
        if command not in ("initialize", "launch", "attach", "configurationDone", "disconnect"):
            outcome = {"success": False, "message": f"The Python debugger has no request {command}."}
        if command in ("launch", "attach"):
            process = {"name": process_name(), "systemProcessId": os.getpid()}
            self.send({"type": "event", "event": "process", "body": process})
            self.send({"type": "event", "event": "initialized"})
        self.send({"type": "response", "request_seq": request["seq"], "command": command, **outcome})
        if command == "configurationDone":
            self.configured.set()
