"""What explain_failure, trace_calls and a long trace_function cost."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from overhead import NEW_PYTHON, plain, python_version
from programs import PROGRAMS, Program
from report import Bench, Row, figure, timed, verdict
from servers import ENV, TOOLS, Server, expect, first_release

SUITES = TOOLS / "suites"
WAIT_MS = 280_000
# How many times faster than the first release a long trace should be.
STEPPING = {"python": 20, "ruby": 20, "javascript": 3, "go": 3, "java": 3, "c": 3, "rust": 3}


@dataclass(frozen=True)
class Suite:
    title: str
    source: Path
    command: list[str]
    env: dict[str, str]
    # Files to add. One has a failing test that runs last, which is the worst case.
    files: dict[str, str]
    target: int | None


def suites() -> Iterator[Suite]:
    test = "import click\n\ndef test_added_last():\n    assert click.unstyle('a') == 'b'\n"
    for python in ["python", NEW_PYTHON]:
        version = python_version(python)
        command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", "filterwarnings=", "tests"]
        target = 6 if version in ("Python 3.10", "Python 3.11") else 3
        env = {"PYTHONPATH": "src"}
        yield Suite(f"click on {version}", SUITES / "click", command, env, {"tests/test_zz.py": test}, target)
    test = "require('node:test').test('added_last', (t) => t.assert.ok(require('..')().find('GET', '/')))\n"
    env = {"NODE_PATH": str(SUITES / "node_modules")}
    command = ["node", "--test", "test/*.test.js"]
    yield Suite("find-my-way", SUITES / "find-my-way", command, env, {"test/zz.test.js": test}, 3)
    test = 'package xml\nimport "testing"\nfunc Test_added_last(t *testing.T) { if !isName(nil) { t.Fail() } }\n'
    source = Path(plain(["go", "env", "GOROOT"]).strip(), "src/encoding/xml")
    files = {"zz_test.go": test, "go.mod": "module xml\ngo 1.24\n"}
    yield Suite("Go's encoding/xml", source, ["go", "test", "-short", "-vet=off", "-count=1"], {}, files, None)


def explaining(bench: Bench) -> Iterator[Row]:
    for suite in suites():
        folder = bench.scratch / suite.source.name
        shutil.copytree(suite.source, folder, dirs_exist_ok=True)
        for name, text in suite.files.items():
            (folder / name).write_text(text)
        env = [f"{name}={value}" for name, value in suite.env.items()]
        launch = {"command": shlex.join(suite.command), "cwd": str(folder), "env": env, "waitMs": WAIT_MS}
        if suite.target is None:
            del launch["waitMs"]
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
        if suite.target:
            yield [title, f"{ratio:.1f}× the plain run", f"{suite.target}×", verdict(ratio <= suite.target)]
        else:
            yield [title, f"{figure(median(explained) / 1000)} s", "a minute", verdict(median(explained) <= 60_000)]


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
        rate, version = calls * 1000 / median(times), python_version(python)
        title = f"`trace_calls` in {version}"
        yield [title, f"{figure(rate)} calls/s", f"at least {target:,}", verdict(rate >= target)]


def long_traces(bench: Bench) -> Iterator[Row]:
    """The two releases take turns, after a short trace that warms their caches."""
    for name, factor in STEPPING.items():
        short, command = (squares(PROGRAMS[name], bench, passes) for passes in (1, 750))
        times: list[list[float]] = [[], []]
        with Server(first_release()) as first, Server(bench.ours) as ours:
            for server in (first, ours):
                server.call("trace_function", command=short, function="squares", waitMs=WAIT_MS)
            for _ in range(min(bench.runs, 3)):
                for server, taken in zip((first, ours), times, strict=True):
                    with timed(taken):
                        reply = server.call("trace_function", command=command, function="squares", waitMs=WAIT_MS)
                    steps = len(reply["steps"]) + reply["omitted"]
                    expect(reply["complete"] and steps >= 2250, reply)
        before, now = (median(taken) / 1000 for taken in times)
        title = f"`trace_function` over {steps:,} steps in {PROGRAMS[name].title}"
        shown = f"{figure(now)} s, {before / now:.1f}× as fast as c934111's {figure(before)} s"
        yield [title, shown, f"{factor}×", verdict(before / now >= factor)]
