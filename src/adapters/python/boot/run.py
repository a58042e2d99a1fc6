"""Runs a program as Python would, with the debugger in it: for -I, -E and -S, which keep `sitecustomize` out.

Its arguments are those that Python was to get after its options.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STARTED_WITH = set(sys.modules)


def start_debugger() -> "Any":
    """Give `os.path`, which under -S the program has not imported."""
    import os

    here = os.path.dirname(__file__)
    os.environ.pop("MCP_DEBUGGER_FIRST", None)
    sys.path.insert(0, here)
    boot = __import__("_mcp_debugger_boot")
    boot.follow_program("program", set(sys.modules) - STARTED_WITH)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    return os.path


def adds_folder() -> bool:
    return not sys.flags.isolated and not getattr(sys.flags, "safe_path", False)


def run(words: list[str]) -> None:
    posix = sys.modules["nt" if sys.platform == "win32" else "posix"]
    loaders = sys.modules["_frozen_importlib_external"]
    main = sys.modules["__main__"] = type(sys)("__main__")
    vars(main).update(__builtins__=sys.modules["builtins"], __loader__=sys.modules["builtins"].__loader__)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    if words[0] == "-m":
        begin(["-m", *words[2:]], posix.getcwd())
        __import__("runpy")._run_module_as_main(words[1])
    elif words[0] == "-c":
        begin(["-c", *words[2:]], "")
        exec(compile(words[1], "<string>", "exec", dont_inherit=True), vars(main))
    elif loaders.PathFinder._path_hooks(words[0]):
        # A folder or an archive.
        sys.argv[:] = words
        sys.path.insert(0, PATHS.abspath(words[0]))
        __import__("runpy")._run_module_as_main("__main__", False)
    else:
        path = PATHS.join(posix.getcwd(), words[0])
        begin(words, PATHS.dirname(PATHS.realpath(path)))
        vars(main).update(__file__=path, __cached__=None, __loader__=loaders.SourceFileLoader("__main__", path))
        with open(path, "rb") as file:
            text = file.read()
        exec(compile(text, path, "exec", dont_inherit=True), vars(main))


def begin(arguments: list[str], folder: str) -> None:
    sys.argv[:] = arguments
    if adds_folder():
        sys.path.insert(0, folder)


def report(error: BaseException) -> None:
    """As Python does, without this file's frames."""
    way = error.__traceback__
    while way is not None and way.tb_frame.f_globals is globals():
        way = way.tb_next
    sys.last_value = error.with_traceback(way)
    sys.excepthook(type(error), error, way)


if adds_folder():
    del sys.path[0]
sys.orig_argv.remove(sys.argv[0])
PATHS = start_debugger()
try:
    run(sys.argv[1:])
except Exception as failure:
    report(failure)
    sys.exit(1)
