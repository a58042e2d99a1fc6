"""The names of functions and the paths of sources, as the user knows them."""

from __future__ import annotations

import mmap
import os
import re
from functools import cache
from pathlib import PurePath

from .settings import SETTINGS
from .source import line_of, text_of

ESCAPES = {"LT": "<", "GT": ">", "RF": "&", "BP": "*", "LP": "(", "RP": ")", "C": ",", "SP": "@"}
CLOSURE = b"28_$u7b$$u7b$closure$u7d$$u7d$"
LONGEST_SYMBOL = 4096
OPERATOR = re.compile(r"\boperator(?:\(\)|\[\]|<=>|<<?=|<<(?=[<( ]|$)|<|[-+*/%^&|~!=>,]+| [^(]+)")
FRAMEWORK_FILE = re.compile(
    r"/(catch\.hpp|catch_amalgamated\.[ch]pp|doctest\.h)$|/(src|include)/catch2/"
    r"|/(google|g)(test|mock)/(\w+/)*g(test|mock)(-[\w-]+|_main)?\.(h|cc)$"
)
STANDARD_SYMBOL = r"_ZN\d+(_\$LT\$)?(std|core|alloc)[\d.]|_R[A-Za-z\d_]{0,24}?Cs\w{0,12}_(3std|4core|5alloc)"


@cache
def function_name(raw: str) -> str:
    """LLDB leaves the hash and the escapes of Rust's older mangling in place."""
    name, hashed = re.subn(r"::h[0-9a-f]{16}$", "", raw)
    if not hashed:
        return name
    name = re.sub(r"(^|::)_\$", r"\1$", name).replace("..", "::")
    name = re.sub(r"\$u([0-9a-f]{2,5})\$", lambda match: chr(int(match.group(1), 16)), name)
    return re.sub(r"\$([A-Z]+)\$", lambda match: ESCAPES.get(match.group(1), match.group()), name)


def plain_path(raw: str) -> str:
    """Without types and traits: `m::Calc::add` from `<m::Calc<T> as Add>::add` or `int m::Calc<int>::add(int)`."""
    name = function_name(raw).replace("(anonymous namespace)::", "")
    if SETTINGS["rust"]:
        name = re.sub(r"^(.*?)<impl (?:.*? for )?[^\w<]*(?:mut |dyn )?(?:\w+::)*(\w+).*>(?=::\w)", r"\1\2", name)
        name = re.sub(r"^<\W*(?:mut |dyn )?([\w:]+).*>(?=::\w)", r"\1", name)
    # An operator's own brackets must outlast the others.
    operators = OPERATOR.findall(name)
    name, count = OPERATOR.sub("operator", name).replace("->", ""), 1
    while count:
        name, count = re.subn(r"(::)?<[^<>()]*>|\([^<>()]*\)( const| volatile| &+)*|\[abi:\w+\]", "", name)
    name = name.rpartition(" ")[2].lstrip("*&")
    return name.removesuffix("operator") + operators[-1] if operators and name.endswith("operator") else name


def is_generated(file: str, line: int) -> bool:
    """Whether the function that starts here is derived, made by a library's macro, or an implicit member of a class."""
    text = line_of(file, line)
    if file.endswith(".rs"):
        # An attribute's macro may put the function that it has rewritten on its own line.
        return bool(text) and not re.search(r"\bfn\b|^\s*#\[(?!.*derive)", text)
    return bool(re.match(r"\s*(template\b.*>\s*)?(class|struct|union) [\w\s:,<>]*(\{[^(]*)?$", text))


def mangled_names(name: str, owners: list[str], is_closure: bool = False) -> list[str]:
    """The symbols that may be the Rust functions of that name: the standard library's only if there are no others.

    Neither debugger finds a method or a generic function by its bare name, and their searches by pattern take seconds.
    """
    mark = f"{len(name.encode())}{name}".encode()
    last = mark + CLOSURE if is_closure else mark
    wanted = re.compile(rf"_ZN\S*{re.escape(last.decode())}17h[0-9a-f]{{16}}E$|_R\w+$")
    found = {match.group() for text in symbols_holding(mark) if (match := wanted.search(text))}
    symbols = sorted(symbol for symbol in found if all(owner in symbol for owner in owners))
    return [symbol for symbol in symbols if not re.match(STANDARD_SYMBOL, symbol)] or symbols


def tagged_names(name: str) -> list[str]:
    """The symbols of the C++ functions of that name which g++ has tagged `[abi:cxx11]`, for returning a std::string."""
    parts = name.partition("(")[0].strip().split("::")
    mark = "".join(f"{len(part.encode())}{part}" for part in parts) + "B5cxx11"
    wanted = re.compile(rf"_Z(L|N[KVRO]*(\d\w*)?L?)?{re.escape(mark)}\w*$")
    return sorted({match.group() for text in symbols_holding(mark.encode()) if (match := wanted.search(text))})


def program_bytes() -> mmap.mmap:
    with open(SETTINGS["program"], "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def symbols_holding(mark: bytes) -> set[str]:
    """The strings in the program's file that have this in them."""
    found = set()
    with program_bytes() as content:
        at = content.find(mark)
        while at >= 0:
            start = content.rfind(b"\0", max(0, at - LONGEST_SYMBOL), at) + 1
            end = content.find(b"\0", at, at + LONGEST_SYMBOL)
            if start and end > 0:
                found.add(content[start:end].decode("ascii", "replace"))
            at = content.find(mark, max(at + 1, end))
    return found


@cache
def is_framework(file: str) -> bool:
    """A project may keep a copy of its test framework among its own files. Its own code may have Unity's name."""
    return bool(FRAMEWORK_FILE.search(file)) or (file.endswith("/unity.c") and "UnityConcludeTest" in text_of(file))


@cache
def is_library(file: str) -> bool:
    above = list(PurePath(file).parent.parts)
    return is_framework(file) or any(
        above[at : at + len(run)] == run for run in SETTINGS["libraries"] for at in range(len(above))
    )


def is_users(file: str) -> bool:
    return os.path.isabs(local_path(file)) and not is_library(file)


@cache
def real_path(file: str) -> str:
    return os.path.realpath(local_path(file))


@cache
def local_path(file: str) -> str:
    """A file that was compiled elsewhere is sought in the source folders, by the longest tail of its path."""
    if not file or is_library(file) or (os.path.isabs(file) and os.path.exists(file)):
        return file
    parts = [part for part in PurePath(file).parts if part != PurePath(file).anchor]
    # The C library's paths are relative, and their last part alone may well be the name of a user's file.
    cuts = range(len(parts) if os.path.isabs(file) else 1)
    tails = (os.path.join(folder, *parts[cut:]) for cut in cuts for folder in SETTINGS["sources"])
    return next((os.path.normpath(path) for path in tails if os.path.isfile(path)), file)
