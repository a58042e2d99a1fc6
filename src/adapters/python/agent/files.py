"""Whose a source file is, and what the server calls it."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from io import FileIO
from os import listdir, lstat, stat
from os.path import realpath
from stat import S_ISREG
from types import CodeType
from typing import NamedTuple

from .protocol import Json

# The folder or file of one installed package.
PACKAGE = re.compile(r".*{0}(?:site|dist)-packages{0}[^{0}]+".format(re.escape(os.sep)))
TOP_NAME = re.compile(rb"^[^/,\n]+", re.MULTILINE)
STANDARD_LIBRARY = os.path.dirname(realpath(os.__file__)) + os.sep
# debugpy's folder, where it is the engine. pydevd is two levels down.
PYDEVD = getattr(sys.modules.get("pydevd"), "__file__", None)
DEBUGPY = (realpath(os.path.join(PYDEVD, "..", "..", "..")) + os.sep,) if PYDEVD else ()
# How the loader begins the name of each of the agent's modules.
AGENT = "<mcp-debugger "
SCRIPTS = realpath(os.path.join(sys.prefix, "Scripts" if os.name == "nt" else "bin")) + os.sep


@functools.lru_cache(maxsize=1 << 14)
def real(filename: str) -> str:
    """The one spelling of a file. Names such as `<string>` stay as they are."""
    if filename.startswith("<"):
        return filename
    folder, _, name = filename.rpartition("/")
    with contextlib.suppress(OSError, ValueError):
        # Resolving a path takes longer than many a module takes to load.
        if os.name == "posix" and folder and S_ISREG(lstat(filename).st_mode):
            return as_prefix(real_folder(folder, stat(folder)[:3])) + name
    return realpath(filename)


@functools.lru_cache(maxsize=1 << 10)
def real_folder(folder: str, _identity: object) -> str:
    """A link on the way may have been changed, and then the folder's identity has too."""
    return realpath(folder)


@functools.lru_cache(maxsize=1 << 14)
def package_of(path: str) -> str | None:
    """The folder or file of the installed package that has this file."""
    if package := PACKAGE.match(path):
        return package.group()
    for folder in (as_prefix(real(entry)) for entry in list(sys.path) if type(entry) is str and os.path.isabs(entry)):
        if path.startswith(folder) and (name := path[len(folder) :].partition(os.sep)[0]) in installed_in(folder):
            return folder + name
    return None


@functools.lru_cache(maxsize=1 << 8)
def installed_in(folder: str) -> set[str]:
    """The names that `pip install --target` has put in a folder. A test may have mocked `open` and `os.listdir`."""
    names: set[str] = set()
    with contextlib.suppress(OSError):
        for entry in [it for it in listdir(folder) if it.endswith(".dist-info")]:
            with contextlib.suppress(OSError), FileIO(f"{folder}{entry}{os.sep}RECORD") as record:
                names.update(os.fsdecode(name) for name in TOP_NAME.findall(record.readall()))
    return names


def is_debugger(path: str) -> bool:
    # pydevd's compiled parts name their sources by relative paths.
    if f"{os.sep}_pydevd_" in path or f"{os.sep}_mcp_debugger{os.sep}" in path:
        return True
    return path.startswith((*DEBUGPY, AGENT))


def is_agents(code: CodeType) -> bool:
    return code.co_filename.startswith(AGENT)


def loaded() -> set[str]:
    # Attribute access would set off lazy modules.
    spaces = [object.__getattribute__(module, "__dict__") for module in list(sys.modules.values()) if is_module(module)]
    return {real(space["__file__"]) for space in spaces if isinstance(space.get("__file__"), str)}


def is_module(value: object) -> bool:
    return issubclass(type(value), type(sys))


class Example(NamedTuple):
    """Where doctest says that an example is."""

    file: str
    line: int
    source: str

    def first_line(self) -> int:
        """doctest does not know every docstring's line, and miscounts in one that has escapes."""
        prompt = ">>> " + self.source.partition("\n")[0]
        try:
            with FileIO(self.file) as file:
                texts = enumerate(file.read().splitlines(), 1)
                lines = [number for number, text in texts if prompt.encode(errors="replace") in text]
        except OSError:
            lines = []
        return min(lines, key=lambda number: abs(number - self.line), default=self.line)


class Files:
    def __init__(self, settings: Json) -> None:
        self.just_my_code: bool = settings["justMyCode"]
        # It comes second behind `run.py`.
        self._runs_text = "-c" in sys.argv[:2]
        self._adopted: set[str] = set()
        # By the name of their code.
        self.examples: dict[str, Example] = {}
        # Pairs of a folder on the server's machine and the same folder here.
        self._roots: list[tuple[str, str]] = []
        for root in settings["roots"]:
            if remote := root["remote"] or find_root(root["local"], root["names"]):
                self._roots.append((as_prefix(root["local"]), as_prefix(real(remote))))

    def is_library(self, path: str) -> bool:
        if path.startswith("<"):
            # The code of `python -c` has the name that generated code has, such as a dataclass's methods.
            return path != "<string>" or not self._runs_text
        package = package_of(path)
        if (package or path) in self._adopted:
            return False
        return bool(package) or path.startswith((STANDARD_LIBRARY, SCRIPTS)) or is_debugger(path)

    def is_users(self, path: str) -> bool:
        return not self.is_library(path) if self.just_my_code else not path.startswith("<") and not is_debugger(path)

    def written_at(self, filename: str, line: int) -> tuple[str, int]:
        """The path and line of some code's source."""
        if example := self.examples.get(filename):
            return real(example.file), example.first_line() + line - 1
        return real(filename), line

    def adopt(self, path: str) -> None:
        """Count an installed package as the user's own, now that they have shown an interest in it."""
        self._adopted.add(package_of(path) or path)

    def from_server(self, path: str) -> str:
        return real(swap_root(path, self._roots))

    def to_server(self, path: str) -> str:
        return swap_root(path, [(remote, local) for local, remote in self._roots])


def swap_root(path: str, roots: list[tuple[str, str]]) -> str:
    """Move a path by the pair with the longest matching start."""
    for old, new in sorted(roots, key=lambda pair: -len(pair[0])):
        if path.startswith(old):
            return new + path[len(old) :]
    return path


def as_prefix(folder: str) -> str:
    """The folder with one separator at its end, as the paths inside it begin."""
    return os.path.join(folder, "")


def find_root(local: str, names: list[str]) -> str | None:
    """The folder that the program imports from which has the most of the modules in the server's folder `local`."""
    main = getattr(sys.modules["__main__"], "__file__", None) or sys.argv[0]
    folders = [real(folder or ".") for folder in (os.path.dirname(main), *sys.path, ".")]
    if any(as_prefix(folder).startswith(as_prefix(real(local))) for folder in folders):
        return None

    def shared(folder: str) -> int:
        return sum(os.path.exists(os.path.join(folder, name)) for name in names)

    best = max((folder for folder in folders if not as_prefix(folder).startswith(STANDARD_LIBRARY)), key=shared)
    return best if shared(best) else None
