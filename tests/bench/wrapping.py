"""What a wrapper costs."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from statistics import median

from report import Bench, Row, figure, timed, verdict
from servers import ENV, Server, expect

MOST_ADDED_MS = 100
MOST_SLOWDOWN = 1.2
C_FILES = 50


def launches(bench: Bench) -> Iterator[Row]:
    for title, runtime, file in [("Python", "python", "wrapped.py"), ("Node", "node", "wrapped.js")]:
        (bench.scratch / file).write_text("a = 1\nb = 2\n")
        script = bench.scratch / f"{runtime}.sh"
        script.write_text(f"#!/bin/sh\n{runtime} {file}\n")
        script.chmod(0o755)
        times: dict[str, list[float]] = {f"{runtime} {file}": [], str(script): []}
        breakpoints = [{"file": file, "line": 2}]
        with Server(bench.ours) as server:
            for _ in range(bench.runs + 1):
                for command, taken in times.items():
                    with timed(taken):
                        stop = server.call(
                            "debug_command", command=command, cwd=str(bench.scratch), breakpoints=breakpoints
                        )
                    expect(stop["state"] == "paused", stop)
                    server.call("close_debug_session")
        direct, wrapped = (median(taken[1:]) for taken in times.values())
        added = wrapped - direct
        yield [
            f"A script around a {title} launch",
            f"{added:+.0f} ms",
            f"{MOST_ADDED_MS} ms",
            verdict(added <= MOST_ADDED_MS),
        ]


def build(bench: Bench) -> Iterator[Row]:
    folder = bench.scratch / "fifty"
    folder.mkdir()
    for number in range(1, C_FILES):
        (folder / f"f{number}.c").write_text(
            f'#include <stdio.h>\nint f{number}(void) {{ return puts("{number}"); }}\n'
        )
    (folder / "main.c").write_text("int main(void) {\n  return 0;\n}\n")
    (folder / "Makefile").write_text("CFLAGS = -g\nmain: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    alone: list[float] = []
    debugged: list[float] = []
    with Server(bench.ours) as server:
        for _ in range(bench.runs):
            with timed(alone):
                subprocess.run(["make", "-sB"], cwd=folder, env=ENV, check=True)
            with timed(debugged):
                end = server.call(
                    "debug_command", command="make -sB", cwd=str(folder), breakpoints=[{"function": "main"}]
                )
            expect(end.get("exitCode") == 0, end)
            server.call("close_debug_session")
    ratio = median(debugged) / median(alone)
    title = f"`make` of {C_FILES} C files in {figure(median(alone) / 1000)} s"
    yield [title, f"{ratio:.2f}× the plain run", f"{MOST_SLOWDOWN}×", verdict(ratio <= MOST_SLOWDOWN)]
