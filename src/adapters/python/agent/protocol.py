"""The types with which the agent's parts speak to the server."""

from __future__ import annotations

import json
from collections.abc import Callable
from json.encoder import encode_basestring_ascii
from typing import Any

Json = dict[str, Any]
# Sends an event, given its name and body.
SendEvent = Callable[[str, Json], None]

ENCODE = json.JSONEncoder(check_circular=False).encode


def framed(message: Json) -> bytes:
    body = ENCODE({"seq": 0, **message}).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def record_line(key: int, previews: list[str]) -> bytes:
    """The short form of `mcpRecord`."""
    return f"\x1e[{key},[{','.join(map(encode_basestring_ascii, previews))}]]\n".encode()
