"""Starts the debugger in this process, and leaves `sys.modules` as it was."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import marshal
import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

HERE = os.path.dirname(__file__)
LIBRARY = os.path.dirname(os.__file__)
NOT_FOLLOWED = "subProcess is false."


def follow_program(role: str | None, hidden: set[str]) -> None:
    """Debug this process from its first line, and the Python processes that it starts."""
    is_first = role in ("program", "guest")
    if not is_first and any("multiprocessing.resource_tracker" in word for word in sys.orig_argv):
        return
    settings, blind = privately(lambda: (read_settings(is_first), __import__("_mcp_debugger_blind")), hidden)
    report = blind.report
    if os.name == "nt" and not is_subinterpreter():
        privately(lambda: blind.windows.use_utf8(settings["server"]), hidden)
    if is_subinterpreter():
        blind.report_blind("The program runs code in a subinterpreter, which the debugger cannot enter.")
    elif not is_first and not settings["children"]:
        report(NOT_FOLLOWED)
    elif settings["debugpy"]:
        __import__("_mcp_debugger_debugpy").follow_program(settings, lambda: report(NOT_FOLLOWED))
    else:
        settings["pipe"] = servers_pipe(has_role=bool(role))
        agent = privately(lambda: load_agent(settings), hidden)
        agent.follow_forks(settings, blind.report_blind, lambda: report(NOT_FOLLOWED))
        agent.start(settings, blind.report_blind, wait=True)


def join_program() -> None:
    """Debug this process, which is running already and must not be made to wait."""
    settings = privately(lambda: read_settings(is_first=False), set())
    # Here the server takes no second connection.
    privately(lambda: load_agent(settings), set()).start({**settings, "boot": None}, lambda _: None, wait=False)


def read_settings(is_first: bool) -> dict[str, Any]:
    import json

    with open(os.path.join(HERE, "settings.json"), "rb") as file:
        return {**json.load(file), "isFirst": is_first}


# The debugger's own copies of the standard library's modules.
PRIVATE: dict[str, Any] = {}


def privately(work: Callable[[], Any], hidden: set[str]) -> Any:
    """Run `work`, whose imports reach only the standard library, and are then taken out of `sys.modules` again.

    The program may have a `json.py` or a `queue.py` of its own, and gevent patches what it finds there. Modules that
    are written in C stay, since a second copy would have other classes. `hidden` names more modules to take out.
    """
    standard = [HERE, LIBRARY, os.path.join(LIBRARY, "lib-dynload"), os.path.join(sys.base_prefix, "DLLs")]
    theirs = {name: sys.modules.pop(name) for name in list(sys.modules) if shadows_standard(name)}
    before = set(sys.modules) - hidden
    sys.modules.update({name: module for name, module in PRIVATE.items() if name not in before})
    sys.path[:0] = standard
    # PYTHONDONTWRITEBYTECODE is for the project's files. Some installations come without the library's bytecode.
    dont_write_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        return work()
    finally:
        sys.dont_write_bytecode = dont_write_bytecode
        for folder in standard:
            sys.path.remove(folder)
        for name in set(sys.modules) - before:
            package = name.partition(".")[0]
            is_ours = package in sys.stdlib_module_names or package.startswith("_mcp_debugger")
            if is_ours and not is_compiled(name):
                PRIVATE[name] = sys.modules.pop(name)
        sys.modules.update(theirs)


def file_of(name: str) -> str:
    return str(vars(sys.modules[name]).get("__file__") or "") if type(sys.modules[name]) is type(sys) else ""


def is_compiled(name: str) -> bool:
    return name in sys.builtin_module_names or (name.startswith("_") and file_of(name).endswith((".so", ".pyd")))


def shadows_standard(name: str) -> bool:
    is_standard = name.partition(".")[0] in sys.stdlib_module_names
    return is_standard and file_of(name).endswith(".py") and not file_of(name).startswith(LIBRARY)


def load_agent(settings: dict[str, Any]) -> Any:
    """Compiling the agent takes longer than all the rest of a launch, so its bytecode is kept."""
    import json

    loader: Any = __import__("_mcp_debugger_loader")
    cached = f"{settings['cache']}.{sys.implementation.cache_tag}.{sys.hexversion:x}"
    try:
        with open(cached, "rb") as file:
            modules = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        with open(os.path.join(HERE, "agent.json"), "rb") as file:
            modules = loader.compiled(json.load(file))
        keep(modules, cached)
    return loader.load("_mcp_debugger_agent", modules)


def keep(modules: list[tuple[str, CodeType]], path: str) -> None:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(f"{path}.{os.getpid()}", "wb") as file:
            marshal.dump(modules, file)
        os.replace(file.name, path)
    except OSError:
        pass  # A cache that cannot be written costs time, nothing more.


def servers_pipe(*, has_role: bool) -> list[int] | None:
    """The device and inode of stdout, if it is that of a process with a role, which notes it for its children.

    A wrapper may have put a file in its place, which is left alone.
    """
    try:
        status = os.fstat(1)
        note = os.path.join(HERE, f"stdout-{status.st_dev}-{status.st_ino}")
        if has_role and not stat.S_ISREG(status.st_mode):
            open(note, "wb").close()
    except OSError:
        return None
    return [status.st_dev, status.st_ino] if os.path.exists(note) else None


def is_subinterpreter() -> bool:
    """Only the main interpreter may set a signal's handler, and nothing public says it more directly."""
    try:
        if os.name == "nt":
            # Every signal there can be caught, and this one is given the handler that it has.
            _signal.signal(_signal.SIGTERM, _signal.getsignal(_signal.SIGTERM))
            return False
        _signal.signal(_signal.SIGKILL, _signal.SIG_DFL)
    except OSError:
        return False  # Python has let the call through, and the system has refused it.
    except ValueError:
        pass
    return True
