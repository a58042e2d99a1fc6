"""Tells the server of code that will run undebugged, over a connection made for that alone.

Any Python may import this, so it keeps to syntax that all of them know.
"""

import _socket
import json
import os

# How long the server gets to read the report, so that it does so before the program can end.
WAIT_SECONDS = 2
windows = __import__("_mcp_debugger_windows") if os.name == "nt" else None


def report(reason, event="mcpUndebugged"):  # type: (str, str) -> None
    events = [(event, {"reason": reason}), ("terminated", {})]
    channel = None
    try:
        with open(os.path.join(os.path.dirname(__file__), "settings.json"), "rb") as file:
            path = json.loads(file.read().decode("utf-8"))["socket"]
        channel = windows.Pipes(path) if windows else _socket.socket(_socket.AF_UNIX)
        channel.settimeout(WAIT_SECONDS)
        if not windows:
            channel.connect(path)
        for name, body in events:
            text = json.dumps({"seq": 0, "type": "event", "event": name, "body": body})
            channel.sendall(("Content-Length: " + str(len(text)) + "\r\n\r\n" + text).encode("ascii"))
        channel.shutdown(_socket.SHUT_WR)
        while channel.recv(4096):
            pass
    except Exception:  # The server has gone. Python 2 has no one class for that.
        pass
    finally:
        if channel:
            channel.close()


def report_blind(reason):  # type: (str) -> None
    report(reason, "mcpBlind")
