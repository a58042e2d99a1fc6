"""Changes to other people's objects, kept so that a detach can take them back."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .unseen import Unseen

ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[object, str, object, object]] = []

    def set(self, owner: object, name: str, value: object) -> None:
        self._made.append((owner, name, vars(owner).get(name, ABSENT), value))
        setattr(owner, name, value)

    def before(self, owner: object, name: str, first: Callable[..., None]) -> None:
        """Have `first` called ahead of a function, with its arguments."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def both(*arguments: object, **options: object) -> object:
            first(*arguments, **options)
            with Unseen():
                return original(*arguments, **options)

        self.set(owner, name, both)

    def after(self, owner: object, name: str, then: Callable[[Any], None]) -> None:
        """Have `then` called with a function's result."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def both(*arguments: object, **options: object) -> object:
            with Unseen():
                result = original(*arguments, **options)
            then(result)
            return result

        self.set(owner, name, both)

    def undo(self) -> None:
        while self._made:
            owner, name, before, ours = self._made.pop()
            if vars(owner).get(name) is not ours:
                continue  # The program has put something else there since.
            if before is ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, before)
