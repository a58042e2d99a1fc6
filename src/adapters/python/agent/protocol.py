"""The types with which the agent's parts speak to the server."""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder
from collections.abc import Callable
from json import JSONEncoder
from typing import Any

Json = dict[str, Any]
# Sends an event, given its name and body.
SendEvent = Callable[[str, Json], None]

# `json.dumps` makes one for each message.
ENCODE = make_encoder(None, JSONEncoder().default, encode_basestring_ascii, None, ":", ",", False, False, True)


def framed(message: Json) -> bytes:
    body = "".join(ENCODE({"seq": 0, **message}, 0)).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def record_line(key: int, previews: list[str]) -> bytes:
    """The short form of `mcpRecord`."""
    return f"\x1e[{key},[{','.join(map(encode_basestring_ascii, previews))}]]\n".encode()
