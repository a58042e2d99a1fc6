"""What a measure is given, and how its figures become rows of a Markdown table."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from servers import Contender

Row = list[str]


@dataclass(frozen=True)
class Bench:
    ours: Contender
    theirs: Contender
    runs: int
    scratch: Path


@contextmanager
def timed(milliseconds: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    milliseconds.append((time.perf_counter() - start) * 1000)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 1 else f"{value:.2f}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def line(cells: Row) -> str:
    return f"| {' | '.join(cells)} |"
