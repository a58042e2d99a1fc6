"""What a program pays for running under the debugger while nothing stops it."""

from __future__ import annotations

import re
import shlex
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from programs import FOLDER, PROGRAMS, line_of
from report import Bench, Row, figure, timed, verdict
from servers import ENV, TOOLS, Failure, Json, Server, expect

HEAD = ["Program", "Under the debugger with", "Figure", "Target", "Result"]
HOT = FOLDER / "hot"
NEW_PYTHON = str(TOOLS / "python314/bin/python")

# Runs a program, and gives what it printed.
Run = Callable[[], str]


@dataclass(frozen=True)
class Case:
    title: str
    marker: str = ""
    condition: str = ""

    def breakpoints(self, source: Path) -> list[Json]:
        if not self.marker:
            return []
        rule = {"condition": self.condition} if self.condition else {}
        return [{"file": str(source), "line": line_of(source, self.marker), **rule}]


NOTHING = Case("no breakpoint")
COLD = Case("a breakpoint in a function that never runs", "@cold")
UNREACHED = Case("a breakpoint on an unreached line of the hot function", "@unreached")
FALSE = Case("a false condition on the hottest line", "@hottest", "count < 0")


def plain(command: list[str]) -> str:
    return subprocess.run(command, env=ENV, check=True, capture_output=True, text=True).stdout


def debugged(server: Server, command: list[str], **arguments: Any) -> str:
    report = server.call("debug_command", command=shlex.join(command), waitMs=240_000, **arguments)
    expect(report.get("exitCode") == 0, report)
    server.call("close_debug_session")
    return str(report["output"])


def cpu_seconds(run: Run) -> float:
    output = run()
    found = re.search(r"CPU=([\d.]+)", output)
    if not found:
        raise Failure(f"the program printed no time: {output}")
    return float(found[1])


def ratio_cells(base: Run, measured: Run, target: float | None, bench: Bench, against: str = "") -> Row:
    times = [(cpu_seconds(base), cpu_seconds(measured)) for _ in range(bench.runs)]
    ratio = median(second for _, second in times) / median(first for first, _ in times)
    judged = [f"{target}×", verdict(ratio <= target)] if target else ["", ""]
    return [f"{ratio:.2f}×{against}", *judged]


def loop_rows(
    title: str, command: list[str], source: Path, targets: dict[Case, float | None], bench: Bench
) -> Iterator[Row]:
    with Server(bench.ours) as server:
        for case, target in targets.items():
            measured = partial(debugged, server, command, breakpoints=case.breakpoints(source))
            yield [title, case.title, *ratio_cells(partial(plain, command), measured, target, bench)]


def python_version(interpreter: str) -> str:
    return plain([interpreter, "--version"]).strip().rpartition(".")[0]


def python(bench: Bench) -> Iterator[Row]:
    source = HOT / "hot.py"
    for interpreter in ["python", NEW_PYTHON]:
        version = python_version(interpreter)
        targets: dict[Case, float | None] = {NOTHING: 1.1, COLD: 1.2, UNREACHED: 1.2, FALSE: 10}
        if version in ("Python 3.10", "Python 3.11"):
            targets = {NOTHING: 1.1, COLD: 5, UNREACHED: None, FALSE: None}
        yield from loop_rows(version, [interpreter, str(source)], source, targets, bench)


def node(bench: Bench) -> Iterator[Row]:
    source = HOT / "hot.js"
    command = ["node", str(source)]
    yield from loop_rows("Node", command, source, {NOTHING: None, COLD: 1.3}, bench)
    bare = partial(plain, ["node", str(HOT / "inspected.js"), str(line_of(source, UNREACHED.marker))])
    with Server(bench.ours) as server:
        measured = partial(debugged, server, command, breakpoints=UNREACHED.breakpoints(source))
        yield ["Node", UNREACHED.title, *ratio_cells(bare, measured, 1.3, bench, " the bare inspector")]


def others(bench: Bench) -> Iterator[Row]:
    for name, file in [("go", "hot.go"), ("rust", "hot.rs"), ("c", "hot.c"), ("ruby", "hot.rb"), ("java", "Hot.java")]:
        program, source = PROGRAMS[name], HOT / file
        built = str(program.compile(source, bench.scratch))
        command = {"ruby": ["ruby", built], "java": ["java", "-cp", built, "Hot"]}.get(name, [built])
        yield from loop_rows(program.title, command, source, {NOTHING: None, UNREACHED: None}, bench)


def fastapi(bench: Bench) -> Iterator[Row]:
    for interpreter in ["python", NEW_PYTHON]:
        with Server(bench.ours) as server:
            default = partial(debugged, server, [interpreter, str(HOT / "api.py")])
            cells = ratio_cells(default, partial(default, breakOnExceptions="all"), 1.5, bench, " the default")
        yield [f"A FastAPI start on {python_version(interpreter)}", '`breakOnExceptions:"all"`', *cells]


def ctest(bench: Bench) -> Iterator[Row]:
    folder = str(bench.scratch / "empty")
    plain(["cmake", "-S", str(HOT / "empty"), "-B", folder, "-DCMAKE_BUILD_TYPE=Debug"])
    plain(["cmake", "--build", folder])
    times: list[float] = []
    with Server(bench.ours) as server:
        for _ in range(bench.runs):
            with timed(times):
                output = debugged(server, ["ctest"], cwd=folder)
            expect("100% tests passed" in output, output)
    took = median(times)
    yield ["`ctest` on an empty test", NOTHING.title, f"{figure(took)} ms", "under 2 s", verdict(took < 2000)]
