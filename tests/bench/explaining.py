"""What explain_failure, trace_calls and a long trace_function cost."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from overhead import NEW_PYTHON, plain
from programs import PROGRAMS, Program
from report import Bench, Row, figure, timed, verdict
from servers import ENV, TOOLS, Server, expect

SUITES = TOOLS / "suites"
WAIT_MS = 280_000
# The seconds that release c934111 took over 3,000 steps on the same machine, and how many times faster they should be.
STEPPING = {"python": (6, 20), "ruby": (6, 20), "javascript": (30, 3), "go": (28, 3), "java": (14, 3)}
STEPPING |= {"c": (29, 3), "rust": (40, 3)}


@dataclass(frozen=True)
class Suite:
    title: str
    package: str
    command: list[str]
    env: dict[str, str]
    # A failing test to add, in a file that runs last, which is the worst case.
    file: str
    test: str
    target: int


def suites() -> Iterator[Suite]:
    test = "import click\n\ndef test_added_last():\n    assert click.unstyle('a') == 'b'\n"
    for python in ["python", NEW_PYTHON]:
        version = plain([python, "--version"]).strip().rpartition(".")[0]
        command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", "filterwarnings=", "tests"]
        target = 6 if version in ("Python 3.10", "Python 3.11") else 3
        env = {"PYTHONPATH": "src"}
        yield Suite(f"click on {version}", "click", command, env, "tests/test_zz.py", test, target)
    test = "require('node:test').test('added_last', (t) => t.assert.ok(require('..')().find('GET', '/')))\n"
    env = {"NODE_PATH": str(SUITES / "node_modules")}
    yield Suite("find-my-way", "find-my-way", ["node", "--test", "test/*.test.js"], env, "test/zz.test.js", test, 3)


def explaining(bench: Bench) -> Iterator[Row]:
    for suite in suites():
        folder = bench.scratch / suite.package
        shutil.copytree(SUITES / suite.package, folder, dirs_exist_ok=True)
        (folder / suite.file).write_text(suite.test)
        env = [f"{name}={value}" for name, value in suite.env.items()]
        launch = {"command": shlex.join(suite.command), "cwd": str(folder), "env": env, "waitMs": WAIT_MS}
        alone: list[float] = []
        explained: list[float] = []
        with Server(bench.ours) as server:
            for _ in range(min(bench.runs, 3)):
                with timed(alone):
                    subprocess.run(suite.command, cwd=folder, env={**ENV, **suite.env}, input=b"", capture_output=True)
                with timed(explained):
                    reply = server.call("explain_failure", test="added_last", stdin="", **launch)
                expect(reply["suspects"] and reply["suspects"][0].get("calls"), reply)
        ratio, tests = median(explained) / median(alone), sum(reply["tests"].values())
        title = f"`explain_failure` on {suite.title}, {tests:,} tests in {figure(median(alone) / 1000)} s"
        yield [title, f"{ratio:.1f}× the plain run", f"{suite.target}×", verdict(ratio <= suite.target)]


def squares(program: Program, bench: Bench, passes: int) -> str:
    built = str(program.compile(program.source, bench.scratch))
    words = {"java": ["java", "-cp", built, "Scenario"], "python": ["python", built], "ruby": ["ruby", built]}
    words["javascript"] = ["node", built]
    return shlex.join([*words.get(program.language, [built]), "squares", str(passes)])


def call_rates(bench: Bench) -> Iterator[Row]:
    calls, target = 99_000, 100_000
    for python in ["python", NEW_PYTHON]:
        command = shlex.join([python, str(PROGRAMS["python"].source), "squares", str(calls)])
        times: list[float] = []
        with Server(bench.ours) as server:
            for _ in range(min(bench.runs, 3)):
                with timed(times):
                    reply = server.call("trace_calls", command=command, waitMs=WAIT_MS)
                expect(reply["complete"] and reply["total"] > calls, reply)
        rate, version = calls * 1000 / median(times), plain([python, "--version"]).strip().rpartition(".")[0]
        title = f"`trace_calls` in {version}"
        yield [title, f"{figure(rate)} calls/s", f"at least {target:,}", verdict(rate >= target)]


def long_traces(bench: Bench) -> Iterator[Row]:
    for name, (before, factor) in STEPPING.items():
        command = squares(PROGRAMS[name], bench, 750)
        times: list[float] = []
        with Server(bench.ours) as server:
            for _ in range(min(bench.runs, 3)):
                with timed(times):
                    reply = server.call("trace_function", command=command, function="squares", waitMs=WAIT_MS)
                steps = len(reply["steps"]) + reply["omitted"]
                expect(reply["complete"] and steps >= 2250, reply)
        seconds, target = median(times) / 1000, before / factor
        title = f"`trace_function` over {steps:,} steps in {PROGRAMS[name].title}"
        yield [title, f"{figure(seconds)} s", f"under {figure(target)} s", verdict(seconds < target)]
