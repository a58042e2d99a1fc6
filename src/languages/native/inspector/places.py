"""The names of functions and the paths of sources, as the user knows them."""

from __future__ import annotations

import os
import re
from functools import cache

from .settings import SETTINGS

ESCAPES = {"LT": "<", "GT": ">", "RF": "&", "BP": "*", "LP": "(", "RP": ")", "C": ",", "SP": "@"}


@cache
def function_name(raw: str) -> str:
    """LLDB leaves the hash and the escapes of Rust's older mangling in place."""
    name, hashed = re.subn(r"::h[0-9a-f]{16}$", "", raw)
    if not hashed:
        return name
    name = re.sub(r"(^|::)_\$", r"\1$", name).replace("..", "::")
    name = re.sub(r"\$u([0-9a-f]{2,5})\$", lambda match: chr(int(match.group(1), 16)), name)
    return re.sub(r"\$([A-Z]+)\$", lambda match: ESCAPES.get(match.group(1), match.group()), name)


def is_library(file: str) -> bool:
    return any(marker in file for marker in SETTINGS["libraries"])


def is_users(file: str) -> bool:
    return local_path(file).startswith("/") and not is_library(file)


@cache
def local_path(file: str) -> str:
    """A file that was compiled elsewhere is sought in the source folders, by the longest tail of its path."""
    if not file or is_library(file) or (file.startswith("/") and os.path.exists(file)):
        return file
    parts = [part for part in file.split("/") if part not in ("", ".")]
    tails = (os.path.join(folder, *parts[cut:]) for cut in range(len(parts)) for folder in SETTINGS["sources"])
    return next((os.path.normpath(path) for path in tails if os.path.isfile(path)), file)
