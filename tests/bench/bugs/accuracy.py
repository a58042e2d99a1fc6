"""Measures how often explain_failure names the function that a real fix changed. docs/accuracy.md has the method."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import corpus
import servers
from corpus import Bug, Workshop
from report import line
from servers import Json


@dataclass(frozen=True)
class Outcome:
    bug: Bug
    rank: int | None
    seconds: float
    reply: str
    note: str


def last_part(name: str) -> str:
    """`total` of `Cart.total`, `Cart#total`, `(*Cart).total`, `Cart::total(int)` and `get total`.

    V8 calls `Cart.constructor` by its class's name, so that gives `Cart`.
    """
    words = re.findall(r"[\w$]+", re.sub(r"\([^()]*\)$|\.constructor$", "", name))
    return words[-1] if words else ""


def is_fixed(suspect: Json, bug: Bug, tree: Path) -> bool:
    return tree / suspect.get("file", "") == tree / bug.file and any(
        one.first <= suspect.get("line", 0) <= one.last
        and last_part(one.name) == last_part(suspect.get("function", ""))
        for one in bug.functions
    )


def measure(bug: Bug, workshop: Workshop, binary: str) -> Outcome:
    tree = workshop.buggy_tree(bug)
    arguments = {"command": bug.command, "cwd": str(tree), "env": [f"PATH={workshop.path(bug.project)}"]}
    text, rank = "", None
    with servers.Server(servers.Contender(servers.ours(binary).command, corpus.BASE_ENV)) as server:
        start = time.perf_counter()
        try:
            result = server.request("tools/call", {"name": "explain_failure", "arguments": arguments})
            text = result["content"][0]["text"]
            reply = servers.reply_of(result)
            suspects = reply.get("suspects", [])
            rank = next((place for place, one in enumerate(suspects, 1) if is_fixed(one, bug, tree)), None)
            note = "no suspects" if not suspects else "" if reply.get("complete") else "incomplete"
        except (servers.Failure, OSError, json.JSONDecodeError) as error:
            note = f"failed: {' '.join(str(error).split())[:160]}"
        return Outcome(bug, rank, time.perf_counter() - start, text, note)


def rate(outcomes: list[Outcome], top: int) -> str:
    hits = sum(one.rank is not None and one.rank <= top for one in outcomes)
    return f"{hits} ({hits / len(outcomes):.0%})"


def print_head(*cells: str) -> None:
    print(f"\n{line(list(cells))}\n{line(['---'] * len(cells))}", flush=True)


def print_rates(outcomes: list[Outcome]) -> None:
    print_head("Projects", "Language", "Bugs", "First", "In the first five")
    for title, held_out in (("Tuning", False), ("Held out", True)):
        side = [one for one in outcomes if one.bug.project.held_out == held_out]
        for language in [*dict.fromkeys(one.bug.project.language for one in side), "all"]:
            group = [one for one in side if language in (one.bug.project.language, "all")]
            if group:
                print(line([title, language, str(len(group)), rate(group, 1), rate(group, 5)]))


def benchmark(bugs: list[Bug], workshop: Workshop, binary: str, replies: Path | None) -> None:
    print_head("Bug", "Fixed", "Rank", "Seconds", "Bytes", "Note")
    outcomes = []
    for bug in bugs:
        one = measure(bug, workshop, binary)
        outcomes.append(one)
        fixed = ", ".join(function.name for function in bug.functions)
        figures = [str(one.rank or "miss"), f"{one.seconds:.1f}", str(len(one.reply.encode()))]
        print(line([bug.name, fixed, *figures, one.note]), flush=True)
        if replies:
            replies.mkdir(parents=True, exist_ok=True)
            (replies / f"{bug.name}.json").write_text(one.reply)
    print_rates(outcomes)


def passes(bug: Bug, workshop: Workshop, tree: Path) -> bool:
    env = {**corpus.BASE_ENV, "PATH": workshop.path(bug.project)}
    seconds = servers.PATIENCE_SECONDS
    run = subprocess.run(bug.command, shell=True, cwd=tree, env=env, input=b"", capture_output=True, timeout=seconds)
    return run.returncode == 0


def check(bugs: list[Bug], workshop: Workshop) -> bool:
    """Whether each command, run plainly, fails without its fix and passes with it."""
    print_head("Bug", "Without the fix", "With the fix")
    sound = True
    for bug in bugs:
        buggy = workshop.buggy_tree(bug)
        with tempfile.TemporaryDirectory(dir=buggy.parent) as scratch:
            workshop.export(bug, Path(scratch), fixed=True)
            workshop.link_modules(bug.project, Path(scratch))
            before, after = passes(bug, workshop, buggy), passes(bug, workshop, Path(scratch))
        print(line([bug.name, "**passes**" if before else "fails", "passes" if after else "**fails**"]), flush=True)
        sound = sound and after and not before
    return sound


def labels(bug: Bug) -> set[str]:
    return {bug.name, bug.project.name, bug.project.language}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a build of mcp-debugger")
    parser.add_argument("clones", type=Path, help="a folder with a git clone of each project, under its own name")
    parser.add_argument("only", nargs="*", help="languages, projects or bugs; all by default")
    parser.add_argument("--held-out", action="store_true", help="include the projects that are not for tuning")
    parser.add_argument("--replies", type=Path, metavar="FOLDER", help="save each reply here")
    python = servers.TOOLS / "conda/python314/bin/python"
    parser.add_argument("--python", type=Path, default=python, help="the interpreter of the Python projects")
    parser.add_argument("--list", type=Path, default=corpus.LIST, help="another list of bugs")
    parser.add_argument("--check", action="store_true", help="only check that the bugs reproduce, without the server")
    options = parser.parse_intermixed_args()

    bugs = [bug for bug in corpus.load(options.list) if options.held_out or not bug.project.held_out]
    if unknown := set(options.only).difference(*map(labels, bugs)):
        parser.error(f"no bug matches {', '.join(sorted(unknown))}; a held-out project needs --held-out")
    bugs = [bug for bug in bugs if not options.only or labels(bug) & set(options.only)]
    workshop = Workshop(options.clones.resolve(), options.python.resolve())
    if missing := {bug.project.repository for bug in bugs if not (workshop.clones / bug.project.name).is_dir()}:
        parser.error(f"{workshop.clones} has no clone of {', '.join(sorted(missing))} (on GitHub)")

    if options.check:
        return int(not check(bugs, workshop))
    benchmark(bugs, workshop, options.binary, options.replies)
    return 0


if __name__ == "__main__":
    sys.exit(main())
