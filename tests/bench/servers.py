"""The two servers: how each is started and called, and what its processes use."""

from __future__ import annotations

import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mcp-debugger-tools"
ENV = {
    **os.environ,
    "PATH": f"{TOOLS}/bin:{TOOLS}/venv/bin:{TOOLS}/node22/bin:{os.environ['PATH']}",
    "XDG_DATA_HOME": f"{TOOLS}/data",
}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "0"}}
PATIENCE_SECONDS = 300


class Failure(Exception):
    """A server failed or answered wrongly, so there is no figure."""


def expect(condition: object, what: object) -> None:
    if not condition:
        raise Failure(str(what)[:600])


@dataclass(frozen=True)
class Contender:
    command: list[str]
    env: dict[str, str]

    def with_env(self, env: dict[str, str]) -> Contender:
        return replace(self, env={**self.env, **env})


def ours(binary: str) -> Contender:
    return Contender([os.path.abspath(binary)], ENV)


def first_release() -> Contender:
    """`make bench` builds it from the history."""
    return ours(f"{TOOLS}/c934111/target/release/mcp-debugger")


def theirs() -> Contender:
    command = [f"{TOOLS}/node22/bin/node", f"{TOOLS}/reference/node_modules/.bin/mcp-debugger", "stdio"]
    # It wants debugpy inside the interpreter. This is the copy that ours uses.
    return Contender(command, {**ENV, "PYTHONPATH": f"{TOOLS}/data/mcp-debugger/python"})


def reply_of(result: Json) -> Json:
    reply: Json = json.loads(result["content"][0]["text"])
    expect(reply["success"], reply)
    return reply


class Server:
    """A running server, spoken to over stdio."""

    def __init__(self, contender: Contender) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(contender.command, env=contender.env, stdin=pipe, stdout=pipe, cwd=TOOLS)
        assert self.process.stdin and self.process.stdout
        self.stdin, self.stdout = self.process.stdin, self.process.stdout
        self.last_id = 0
        self.deadline = threading.Timer(PATIENCE_SECONDS, self.process.terminate)
        self.deadline.daemon = True
        self.deadline.start()
        self.request("initialize", HELLO)
        self.send({"method": "notifications/initialized"})

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.deadline.cancel()
        with suppress(BrokenPipeError):
            self.stdin.close()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def send(self, message: Json) -> None:
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.stdin.flush()

    def request(self, method: str, params: Json) -> Json:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        for line in self.stdout:
            message = json.loads(line)
            if message.get("id") == self.last_id:
                expect("result" in message, message)
                result: Json = message["result"]
                return result
        raise Failure(f"the server ended during {method} {params}")

    def call(self, tool: str, **arguments: Any) -> Json:
        return reply_of(self.request("tools/call", {"name": tool, "arguments": arguments}))

    def launch(self, language: str, file: Path, line: int, start: Json) -> str:
        """Creates a session, sets a breakpoint, starts the program and waits until it is paused."""
        session: str = self.call("create_debug_session", language=language)["sessionId"]
        self.call("set_breakpoint", sessionId=session, file=str(file), line=line)
        state = self.call("start_debugging", sessionId=session, **start)["state"]
        while state != "paused":
            expect(state in ("initializing", "running"), f"{language} is {state}")
            time.sleep(0.005)
            state = next(one for one in self.call("list_debug_sessions")["sessions"] if one["id"] == session)["state"]
        return session

    def own_processes(self) -> list[Path]:
        """The server and each process below it that runs the same executable: its workers and its watchdog."""
        parents = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                parents[folder] = Path("/proc", stat(folder)[1])
        tree = [Path(f"/proc/{self.process.pid}")]
        for ancestor in tree:
            tree.extend(child for child, parent in parents.items() if parent == ancestor)
        own = []
        for folder in tree:
            with suppress(OSError):  # It has ended, or is a zombie.
                if (folder / "exe").samefile(tree[0] / "exe"):
                    own.append(folder)
        return own

    def mebibytes(self, field: str = "VmRSS") -> float:
        return sum(status(folder, field) for folder in self.own_processes()) / 1024

    def forget_peak(self) -> None:
        """An earlier peak would hide the first part of any growth."""
        for folder in self.own_processes():
            (folder / "clear_refs").write_text("5")

    def activity(self) -> tuple[int, float]:
        """How often its threads have gone to sleep, and the milliseconds of CPU that it has used."""
        processes = self.own_processes()
        threads = [thread for folder in processes for thread in (folder / "task").iterdir()]
        ticks = sum(int(field) for folder in processes for field in stat(folder)[11:13])
        sleeps = sum(status(thread, "voluntary_ctxt_switches") for thread in threads)
        return sleeps, ticks * 1000 / os.sysconf("SC_CLK_TCK")


def stat(folder: Path) -> list[str]:
    """The fields of a process's stat file that follow its name."""
    return (folder / "stat").read_text().rpartition(") ")[2].split()


def status(folder: Path, field: str) -> int:
    lines = (folder / "status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
