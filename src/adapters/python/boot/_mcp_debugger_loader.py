"""Imports the agent from text. The server also sends this as an `evaluate` request, which reaches any debugpy."""

from __future__ import annotations

import json
import sys
import types
from typing import Any


def compiled(sources: list[tuple[str, str]]) -> list[tuple[str, types.CodeType]]:
    return [(name, compile(text, f"<mcp-debugger {name}>", "exec", optimize=2)) for name, text in sources]


def load(package: str, modules: list[tuple[str, types.CodeType]]) -> Any:
    """Give the last module. Each comes after those that it imports. A second attach has them already."""
    if package not in sys.modules:
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = []
    for name, code in modules:
        if f"{package}.{name}" not in sys.modules:
            module = sys.modules[f"{package}.{name}"] = types.ModuleType(f"{package}.{name}")
            module.__package__ = package
            exec(code, vars(module))
    return sys.modules[f"{package}.{modules[-1][0]}"]


def join_debugpy(package: str, sources: list[tuple[str, str]], settings: str) -> None:
    load(package, compiled(sources)).install(json.loads(settings))
