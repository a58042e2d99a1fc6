"""Acts on a module as soon as the program has imported it. The debugger must not import it first."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

Action = Callable[[Any], None]


class Imports:
    """A finder on `sys.meta_path` that leaves the finding to the others."""

    def __init__(self) -> None:
        self._actions: dict[str, list[Action]] = {}
        sys.meta_path.insert(0, self)

    def when(self, name: str, action: Action) -> None:
        self._actions.setdefault(name, []).append(action)
        if name in sys.modules:
            act(action, sys.modules[name])

    def undo(self) -> None:
        self._actions = {}
        # Another thread may be going through the list.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._actions:
            return None
        later = [it for it in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(it, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = Loader(spec.loader, self._actions[name])
        return spec


class Loader:
    """Stands in for a module's loader until the module is about to run."""

    def __init__(self, loader: Any, actions: list[Action]) -> None:
        self._loader = loader
        self._actions = actions

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for action in self._actions:
            act(action, module)


def act(action: Action, module: object) -> None:
    # The program may have a module of its own by that name.
    with contextlib.suppress(AttributeError):
        action(module)
