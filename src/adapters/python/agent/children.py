"""Keeps the debugger in the Python processes that the program starts, or says that it cannot."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

from .imports import Imports
from .patches import Patches
from .protocol import SendEvent
from .unseen import Unseen

# A Python that ignores PYTHONPATH or `site`, or that a shell or `env` gives another PYTHONPATH.
ISOLATED = r"\bpython[\d.]*(?:\.exe)?['\"]?(?: +-[XW] *\S+| +-[a-bd-ln-zA-VYZ]+)*? +-[a-bd-ln-zA-VYZ]*[IES]"
CLEARED = r"(?s)(?:\benv +(?:-i|-|--ignore-environment|-u *PYTHONPATH) |\bPYTHONPATH=(?!\S*\$)).*\bpython"
# As tox runs it. None of the user's code is in that process.
INSTALLER = r"^\S+ -I -m pip "


class Children:
    def __init__(self, boot: str, send_event: SendEvent, imports: Imports, patches: Patches) -> None:
        self._boot = boot
        self._send_event = send_event
        self._patches = patches
        self._os: Any = os
        imports.when("os", self._watch_os)
        imports.when("subprocess", self._watch_subprocess)

    def _watch_subprocess(self, module: Any) -> None:
        start = module.Popen.__init__

        @functools.wraps(start)
        def start_with_debugger(process: object, args: Any, *rest: object, **options: Any) -> None:
            self._check(args)
            # As the tenth of these, `env` cannot be given by name too.
            if len(rest) < 10 and (environment := self._with_debugger(options.get("env"))):
                options["env"] = environment
            with Unseen():
                start(process, args, *rest, **options)

        self._patches.set(module.Popen, "__init__", start_with_debugger)

    def _watch_os(self, module: Any) -> None:
        self._os = module
        system, execv, execve = module.system, module.execv, module.execve

        @functools.wraps(system)
        def checked_system(command: Any) -> Any:
            self._check(command)
            return system(command)

        @functools.wraps(execv)
        def execv_with_debugger(path: Any, argv: Any) -> None:
            self._check(argv)
            with Unseen():
                if environment := self._with_debugger(None):
                    execve(path, argv, environment)
                execv(path, argv)

        @functools.wraps(execve)
        def execve_with_debugger(path: Any, argv: Any, env: Any) -> None:
            self._check(argv)
            with Unseen():
                execve(path, argv, self._with_debugger(env) or env)

        self._patches.set(module, "system", checked_system)
        self._patches.set(module, "execv", execv_with_debugger)
        self._patches.set(module, "execve", execve_with_debugger)

    def _with_debugger(self, given: Mapping[Any, Any] | None) -> dict[str, Any] | None:
        """A child's environment with the boot folder back on its PYTHONPATH. None if it needs no change."""
        variables = self._os.environ if given is None else given
        environment = {os.fsdecode(name): value for name, value in variables.items()}
        is_task = given is not None and "tox.execute.local_sub_process" in sys.modules
        folders = [folder for folder in os.fsdecode(environment.get("PYTHONPATH", "")).split(os.pathsep) if folder]
        added = {"MCP_DEBUGGER_FIRST": "task"} if is_task else {}
        if self._boot not in folders:
            added["PYTHONPATH"] = os.pathsep.join([self._boot, *folders])
        return {**environment, **added} if added else None

    def _check(self, command: object) -> None:
        words = command if isinstance(command, (list, tuple)) else [command]
        text = " ".join(os.fsdecode(word) for word in words if isinstance(word, (str, bytes, os.PathLike)))
        if re.search(INSTALLER, text):
            return
        if re.search(ISOLATED, text):
            self._report("Python was started with -I, -E or -S, which keeps the debugger out.")
        elif re.search(CLEARED, text):
            self._report("Python was started with another PYTHONPATH, which keeps the debugger out.")

    def _report(self, reason: str) -> None:
        self._send_event("mcpUndebugged", {"reason": reason})
