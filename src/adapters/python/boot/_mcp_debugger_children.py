"""Keeps the debugger in the Python processes that the program starts, or says that it cannot."""

from __future__ import annotations

import functools
import os
import re
import subprocess
from collections.abc import Mapping
from typing import Any

from _mcp_debugger_blind import report

HERE = os.path.dirname(__file__)
# A Python that ignores PYTHONPATH or `site`, or that a shell or `env` gives another PYTHONPATH.
ISOLATED = re.compile(r"\bpython[\d.]*['\"]?(?: +-[XW] *\S+| +-[a-bd-ln-zA-VYZ]+)*? +-[a-bd-ln-zA-VYZ]*[IES]")
CLEARED = re.compile(r"(?:\benv +(?:-i|-|--ignore-environment|-u *PYTHONPATH) |\bPYTHONPATH=(?!\S*\$)).*\bpython", re.S)


def watch() -> None:
    popen: Any = subprocess.Popen
    start, system, execv, execve = popen.__init__, os.system, os.execv, os.execve

    @functools.wraps(start)
    def start_with_debugger(self: object, args: Any, *rest: object, **options: Any) -> None:
        check(args)
        # As the tenth of these, `env` cannot be given by name too.
        if len(rest) < 10 and (environment := with_debugger(options.get("env"))):
            options["env"] = environment
        start(self, args, *rest, **options)

    @functools.wraps(system)
    def checked_system(command: Any) -> int:
        check(command)
        return system(command)

    @functools.wraps(execv)
    def execv_with_debugger(path: Any, argv: Any) -> None:
        check(argv)
        if environment := with_debugger(None):
            execve(path, argv, environment)
        execv(path, argv)

    @functools.wraps(execve)
    def execve_with_debugger(path: Any, argv: Any, env: Any) -> None:
        check(argv)
        execve(path, argv, with_debugger(env) or env)

    popen.__init__ = start_with_debugger
    vars(os).update(system=checked_system, execv=execv_with_debugger, execve=execve_with_debugger)


def with_debugger(given: Mapping[Any, Any] | None) -> dict[str, Any] | None:
    """A child's environment with this folder back on its PYTHONPATH. None if it is there already."""
    environment = {os.fsdecode(name): value for name, value in (os.environ if given is None else given).items()}
    folders = [folder for folder in os.fsdecode(environment.get("PYTHONPATH", "")).split(os.pathsep) if folder]
    return None if HERE in folders else {**environment, "PYTHONPATH": os.pathsep.join([HERE, *folders])}


def check(command: object) -> None:
    words = command if isinstance(command, (list, tuple)) else [command]
    text = " ".join(os.fsdecode(word) for word in words if isinstance(word, (str, bytes, os.PathLike)))
    if ISOLATED.search(text):
        report("Python was started with -I, -E or -S, which keeps the debugger out.")
    elif CLEARED.search(text):
        report("Python was started with another PYTHONPATH, which keeps the debugger out.")
