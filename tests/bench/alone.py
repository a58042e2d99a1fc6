"""Measures of this server alone, against fixed targets."""

from __future__ import annotations

import json
import re
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from overhead import NEW_PYTHON, python_version
from programs import PROGRAMS
from report import Bench, Row, figure, timed, verdict
from servers import HELLO, Failure, Json, Server, expect, reply_of

HEAD = ["Measure", "Figure", "Target", "Result"]
QUIET_SECONDS = 3


class Http:
    """A Streamable HTTP client on one connection. It writes a request whole, so that no delayed ACK is timed."""

    def __init__(self, port: int) -> None:
        self.stream = socket.create_connection(("127.0.0.1", port), timeout=30).makefile("rwb")
        self.head = (
            f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
            "Accept: application/json, text/event-stream\r\n"
        )
        self.request("initialize", HELLO)

    def request(self, method: str, params: Json) -> Json:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        self.stream.write(f"{self.head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.stream.flush()
        status = self.stream.readline()
        expect(b" 200 " in status, status)
        headers = {}
        while header := self.stream.readline().decode().strip():
            name, _, value = header.partition(":")
            headers[name.lower()] = value.strip()
        if method == "initialize" and "mcp-session-id" in headers:
            self.head += f"Mcp-Session-Id: {headers['mcp-session-id']}\r\n"
        text = self.stream.read(int(headers["content-length"])) if "content-length" in headers else self.chunks()
        result: Json = json.loads(text[text.index(b"{") :])["result"]
        return result

    def chunks(self) -> bytes:
        text = b""
        while size := int(self.stream.readline(), 16):
            text += self.stream.read(size + 2)[:-2]
        self.stream.readline()
        return text

    def call(self, tool: str, **arguments: Any) -> Json:
        return reply_of(self.request("tools/call", {"name": tool, "arguments": arguments}))


def round_trip_row(transport: str, call: Callable[..., Json], bench: Bench, target: float) -> Row:
    call("debug_command", command=shlex.quote(__file__), language="mock", stopOnEntry=True)
    times: list[float] = []
    for _ in range(200 * bench.runs):
        with timed(times):
            reply = call("evaluate_expression", expression="x")
        expect(reply["result"], reply)
    took = median(times)
    return [f"A call on `mock` over {transport}", f"{figure(took)} ms", f"under {target} ms", verdict(took < target)]


def round_trips(bench: Bench) -> Iterator[Row]:
    with Server(bench.ours) as server:
        yield round_trip_row("stdio", server.call, bench, 0.3)
    command = [*bench.ours.command, "http", "--port", "0"]
    with subprocess.Popen(command, env=bench.ours.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            urls = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in process.stderr or [])
            url = next(filter(None, urls), None)
            if not url:
                raise Failure("the HTTP server printed no URL")
            yield round_trip_row("HTTP", Http(int(url[1])).call, bench, 2)
        finally:
            process.terminate()


def trace_rates(bench: Bench) -> Iterator[Row]:
    cases = [("python", python, 200_000, 100_000) for python in ["python", NEW_PYTHON]]
    for name, interpreter, hits, target in [*cases, ("javascript", "node", 20_000, 3000)]:
        program = PROGRAMS[name]
        command = shlex.join([interpreter, str(program.source), "squares", str(hits)])
        probe = {"file": str(program.source), "line": program.line(), "expressions": ["i", "total"]}
        times: list[float] = []
        with Server(bench.ours) as server:
            for _ in range(min(bench.runs, 3)):
                with timed(times):
                    traced = server.call("trace_values", command=command, probes=[probe], waitMs=120_000)["probes"][0]
                expect(traced["hits"] == hits and traced["rows"][-1][1] == str(hits - 1), traced)
        rate = hits * 1000 / median(times)
        language = python_version(interpreter) if name == "python" else program.title
        title = f"`trace_values` in {language}"
        yield [title, f"{figure(rate)} hits/s", f"at least {target:,}", verdict(rate >= target)]


def quiet_row(state: str, server: Server) -> Row:
    time.sleep(1)
    before = server.activity()
    time.sleep(QUIET_SECONDS)
    wakeups, cpu = (late - early for early, late in zip(before, server.activity()))
    used = f"{wakeups} wake-ups, {cpu:.0f} ms of CPU"
    return [f"{QUIET_SECONDS} s {state}", used, "none", verdict(wakeups == 0 and cpu == 0)]


def quiet(bench: Bench) -> Iterator[Row]:
    with Server(bench.ours) as server:
        yield quiet_row("idle", server)
        for program in [PROGRAMS["python"], PROGRAMS["javascript"]]:
            program.launch(server, program.prepare(bench.scratch))
            yield quiet_row(f"paused in {program.title}", server)
            server.call("close_debug_session")
