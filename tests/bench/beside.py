"""Measures of both servers, taken in turns with the same calls."""

from __future__ import annotations

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from programs import PROGRAMS, Program
from report import Bench, Row, figure, timed, verdict
from servers import ENV, TOOLS, Server, expect

HEAD = ["Measure", "TypeScript server", "mcp-debugger", "Ratio", "Target", "Result"]
STEPS_PER_RUN = 3


def ratio_row(title: str, unit: str, samples: list[list[float]], target: int) -> Row:
    theirs, ours = map(median, samples)
    cells = [f"{figure(theirs)} {unit}", f"{figure(ours)} {unit}", f"{figure(theirs / ours)}×", f"{target}×"]
    return [title, *cells, verdict(theirs / ours >= target)]


def start(bench: Bench) -> Iterator[Row]:
    times: list[list[float]] = [[], []]
    memory: list[list[float]] = [[], []]
    for _ in range(1 + bench.runs):
        for side, contender in enumerate([bench.theirs, bench.ours]):
            with ExitStack() as stack:
                with timed(times[side]):
                    server = stack.enter_context(Server(contender))
                    tools = server.request("tools/list", {})["tools"]
                expect(len(tools) >= 28, tools)
                time.sleep(0.3)
                memory[side].append(server.mebibytes())
    yield ratio_row("Start, until `tools/list` is answered", "ms", [side[1:] for side in times], 50)
    yield ratio_row("Idle memory", "MiB", [side[1:] for side in memory], 15)


def launch_and_step(program: Program, bench: Bench) -> Iterator[Row]:
    contenders = [bench.theirs, bench.ours]
    if program.language == "java":
        # The TypeScript server opens the JVM's debug port on every interface.
        expect([name for _, name in socket.if_nameindex()] == ["lo"], "it needs a loopback-only network namespace")
        jdk = TOOLS / "conda/jdk21/lib/jvm"
        expect(jdk.exists(), "it needs JDK 21")
        contenders = [one.with_env({"JAVA_HOME": str(jdk), "PATH": f"{jdk}/bin:{ENV['PATH']}"}) for one in contenders]
    arguments = program.prepare(bench.scratch)
    launches: list[list[float]] = [[], []]
    steps: list[list[float]] = [[], []]
    with Server(contenders[0]) as theirs, Server(contenders[1]) as ours:
        for run in range(1 + bench.runs):
            for side, server in enumerate([theirs, ours]):
                with timed(launches[side]):
                    session = program.launch(server, arguments)
                frame = server.call("get_stack_trace", sessionId=session)["stackFrames"][0]
                expect(frame["line"] == program.line(), frame)
                for _ in range(STEPS_PER_RUN if run else 0):
                    with timed(steps[side]):
                        stop = server.call("step_over", sessionId=session)
                        variables = server.call("get_local_variables", sessionId=session)["variables"]
                    expect(stop["state"] == "paused", stop)
                    expect({"i", "square", "total"} & {variable["name"] for variable in variables}, variables)
                server.call("close_debug_session", sessionId=session)
    yield ratio_row(f"{program.title} launch", "ms", [side[1:] for side in launches], program.targets[0])
    yield ratio_row(f"{program.title} step", "ms", steps, program.targets[1])


def session_memory(bench: Bench) -> Iterator[Row]:
    program = PROGRAMS["python"]
    arguments = program.prepare(bench.scratch)
    each = []
    for contender in [bench.theirs, bench.ours]:
        with Server(contender) as server:
            # The first session also pages in the server's code, which the later ones share.
            program.launch(server, arguments)
            before = server.mebibytes()
            for _ in range(bench.runs):
                program.launch(server, arguments)
            each.append((server.mebibytes() - before) / bench.runs)
    ratio = f"{figure(each[0] / each[1])}×" if each[1] > 0 else ""
    yield ["Memory per session", *(f"{figure(one)} MiB" for one in each), ratio, "under 1 MiB", verdict(each[1] < 1)]
