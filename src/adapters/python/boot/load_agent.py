"""Imports the agent from text. The server sends this as an `evaluate` request, which reaches any debugpy anywhere."""

from __future__ import annotations

import json
import sys
import types


def load(package: str, modules: list[tuple[str, str]], settings: str) -> None:
    """Each module comes after those that it imports. A forked child, or a second attach, has them already."""
    if package not in sys.modules:
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = []
    for name, source in modules:
        if f"{package}.{name}" not in sys.modules:
            module = sys.modules[f"{package}.{name}"] = types.ModuleType(f"{package}.{name}")
            module.__package__ = package
            exec(compile(source, f"<mcp-debugger {name}>", "exec"), vars(module))
    sys.modules[f"{package}.server"].install(json.loads(settings))
