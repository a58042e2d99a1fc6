"""Whether time and memory grow faster than the work: each workload runs at one size, then at ten times that."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from report import Bench, Row, figure, timed, verdict
from servers import Server, expect

HEAD = ["Work", "Time", "Growth", "Added peak memory", "Result"]
# Ten times the work may cost this much more: the rest is room for noise.
ALLOWED_GROWTH = 12
# Resident memory moves by this much from run to run.
MEMORY_NOISE_MIB = 0.25

Work = Callable[[], None]


def text_file(scratch: Path, lines: int) -> str:
    path = scratch / "lines.txt"
    path.write_text("".join(f"line {number}\n" for number in range(lines)))
    return str(path)


def paused_python(server: Server, scratch: Path, source: str) -> str:
    path = scratch / "grow.py"
    path.write_text(source)
    report = server.call("debug_command", command=shlex.join(["python", str(path)]), stopOnEntry=True)
    expect(report["state"] == "paused", report)
    return str(path)


def sessions(server: Server, scratch: Path, size: int) -> Work:
    command = shlex.quote(text_file(scratch, 20))

    def start() -> None:
        report = server.call("debug_command", command=command, language="mock", stopOnEntry=True)
        expect(report["state"] == "paused", report)

    def work() -> None:
        for _ in range(size):
            start()

    start()
    return work


def breakpoints(server: Server, scratch: Path, size: int) -> Work:
    file = text_file(scratch, 2000)
    server.call("create_debug_session", language="mock")

    def work() -> None:
        for line in range(2, size + 2):
            server.call("set_breakpoint", file=file, line=line)
        report = server.call("start_debugging", scriptPath=file)
        expect(report["location"]["line"] == 2, report)

    return work


def output(server: Server, scratch: Path, size: int) -> Work:
    paused_python(server, scratch, f"for n in range({size}):\n    print(f'{{n:99}}')\n")

    def work() -> None:
        server.call("continue_execution", waitMs=60_000)
        page, characters = {"hasMore": True, "nextSince": 0}, 0
        while page["hasMore"]:
            reply = server.call("get_output", since=page["nextSince"], limit=1000)
            characters += sum(len(entry["output"]) for entry in reply["entries"] if entry["category"] == "stdout")
            page = reply
        expect(characters == size * 100, f"{characters} characters of output")

    return work


def stack(server: Server, scratch: Path, size: int) -> Work:
    source = f"def down(n):\n    if n:\n        return down(n - 1)\n    return 0\n\ndown({size} - 2)\n"
    server.call("set_breakpoint", file=paused_python(server, scratch, source), line=4)

    def work() -> None:
        server.call("continue_execution", waitMs=60_000)
        frames = 0
        while frames < size:
            page = server.call("get_stack_trace", offset=frames)["stackFrames"]
            expect(page, f"only {frames} frames")
            frames += len(page)

    return work


def explained_tests(server: Server, scratch: Path, size: int) -> Work:
    test = f"@pytest.mark.parametrize('n', range({size}))\ndef test_half(n):\n    assert half(n) < {size - 1} / 2\n"
    (scratch / "halves.py").write_text("def half(n):\n    return n / 2\n")
    (scratch / "test_halves.py").write_text(f"import pytest\nfrom halves import half\n{test}")

    def work() -> None:
        reply = server.call("explain_failure", command="pytest -q test_halves.py", cwd=str(scratch), waitMs=240_000)
        expect(reply["complete"] and reply["tests"] == {"failed": 1, "passed": size - 1}, reply)

    return work


def traced_calls(server: Server, scratch: Path, size: int) -> Work:
    (scratch / "calls.py").write_text(f"def half(n):\n    return n / 2\n\nfor n in range({size}):\n    half(n)\n")

    def work() -> None:
        reply = server.call("trace_calls", command="python calls.py", cwd=str(scratch))
        expect(reply["complete"] and reply["total"] == size, reply)

    return work


WORKLOADS = [("sessions", sessions, 6), ("breakpoints", breakpoints, 100), ("lines of output", output, 5000)]
WORKLOADS += [("frames", stack, 90), ("explained tests", explained_tests, 300), ("traced calls", traced_calls, 10_000)]


def growth(bench: Bench) -> Iterator[Row]:
    for title, prepare, size in WORKLOADS:
        times: list[list[float]] = [[], []]
        memory: list[list[float]] = [[], []]
        for _ in range(min(bench.runs, 3)):
            for side, amount in enumerate([size, size * 10]):
                with Server(bench.ours) as server:
                    work = prepare(server, bench.scratch, amount)
                    server.forget_peak()
                    before = server.mebibytes("VmHWM")
                    with timed(times[side]):
                        work()
                    memory[side].append(server.mebibytes("VmHWM") - before)
        (short, long), (little, much) = map(median, times), map(median, memory)
        linear = long <= short * ALLOWED_GROWTH and much <= max(little, MEMORY_NOISE_MIB) * ALLOWED_GROWTH
        yield [
            f"{size:,} → {size * 10:,} {title}",
            f"{figure(short)} → {figure(long)} ms",
            f"{figure(long / short)}×",
            f"{figure(little)} → {figure(much)} MiB",
            verdict(linear),
        ]
