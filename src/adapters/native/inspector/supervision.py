"""What a debugger needs of a traced evaluation while it runs the expression's calls."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Callable, NamedTuple

from .settings import Json

if TYPE_CHECKING:
    from .model import Frame

# In seconds. A debugger may drop an interrupt that comes while the program is halted.
RINGS_EVERY = 0.2


class Interruption(NamedTuple):
    """Why a call was ended early."""

    reason: str
    exception: Json | None = None


def by_exception(exception: Json) -> Interruption:
    words = ": ".join(filter(None, (exception["type"], exception["message"])))
    return Interruption(f"The expression ended with {words}", exception)


class Supervision(ABC):
    def __init__(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        # Once this is set, the debugger takes the call's frames away.
        self.interruption: Interruption | None = None

    @abstractmethod
    def marks(self) -> set[int]:
        """Where the call is to halt. Each halt may change them."""

    @abstractmethod
    def on_mark(self, top: Frame) -> None: ...

    def note_crash(self, name: str, message: str) -> None:
        self.interruption = self.interruption or by_exception({"type": name, "message": message})

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            self.interruption = self.interruption or Interruption("The evaluation timed out, and was ended.")

    @contextmanager
    def alarm(self, ring: Callable[[], object]) -> Iterator[None]:
        """Calls `ring` on another thread, again and again from the deadline on."""
        is_over = threading.Event()

        def wait() -> None:
            while not is_over.wait(max(self.deadline - time.monotonic(), RINGS_EVERY)):
                ring()

        thread = threading.Thread(target=wait, daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join(RINGS_EVERY)
