"""Measures mcp-debugger beside the TypeScript server, and prints the tables of docs/benchmark.md."""

from __future__ import annotations

import argparse
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import alone
import beside
import explaining
import growth
import overhead
import servers
import wrapping
from programs import PROGRAMS
from report import Bench, Row, line

Measure = Callable[[Bench], Iterator[Row]]

LANGUAGES: dict[str, Measure] = {name: partial(beside.launch_and_step, one) for name, one in PROGRAMS.items()}
OVERHEADS: dict[str, Measure] = {
    "python-loop": overhead.python,
    "node-loop": overhead.node,
    "other-loops": overhead.others,
    "fastapi": overhead.fastapi,
    "ctest": overhead.ctest,
}
TABLES: list[tuple[Row, dict[str, Measure]]] = [
    (beside.HEAD, {"start": beside.start, **LANGUAGES, "memory": beside.session_memory}),
    (alone.HEAD, {"calls": alone.round_trips, "trace": alone.trace_rates, "quiet": alone.quiet}),
    (alone.HEAD, {"explain": explaining.explaining, "tree": explaining.call_rates, "steps": explaining.long_traces}),
    (alone.HEAD, {"wrapper": wrapping.launches, "make": wrapping.build}),
    (overhead.HEAD, OVERHEADS),
    (growth.HEAD, {"growth": growth.growth}),
]


def isolate() -> None:
    """Runs this script again in a network namespace that has only loopback, where the system allows one."""
    if "BENCH_ISOLATED" in os.environ:
        siocsifflags, iff_up = 0x8914, 1
        with socket.socket() as handle:
            fcntl.ioctl(handle, siocsifflags, struct.pack("16sh22x", b"lo", iff_up))
        return
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if shutil.which("unshare") and subprocess.run([*unshare, "true"], check=False).returncode == 0:
        os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {**os.environ, "BENCH_ISOLATED": "1"})


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((text.partition(": ")[2] for text in lines if text.startswith("model name")), os.uname().machine)
    return f"{os.cpu_count()} cores ({model}), load average {os.getloadavg()[0]:.1f} at the start"


def main() -> int:
    names = [name for _, measures in TABLES for name in measures]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build of mcp-debugger")
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each measure; 1 gives a short check")
    options = parser.parse_intermixed_args()
    if set(options.rows) - set(names) or options.runs < 1:
        parser.error(f"the rows are {', '.join(names)}, and --runs is at least 1")
    isolate()
    print(f"{machine()}; medians of {options.runs} runs.")
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(servers.ours(options.binary), servers.theirs(), options.runs, Path(scratch))
        for head, measures in TABLES:
            chosen = [name for name in measures if name in (options.rows or names)]
            if chosen:
                print(f"\n{line(head)}\n{line(['---'] * len(head))}")
            for name in chosen:
                try:
                    for row in measures[name](bench):
                        print(line(row), flush=True)
                except (servers.Failure, OSError, subprocess.CalledProcessError) as error:
                    print(f"No figure for {name}: {error}", file=sys.stderr)
                    failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
