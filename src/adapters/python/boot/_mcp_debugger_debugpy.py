"""Starts debugpy's engine, pydevd, in this process and connects it to the server's private socket.

It replaces some of pydevd's private functions, each for the reason given there. They are those of the pinned release.
"""

from __future__ import annotations

import atexit
import functools
import os
import socket
import sys
import threading
import time
import types
import warnings
from collections.abc import Callable
from typing import Any

# pydevd imports these for its console, which is never used here. With ssl and email, they are a third of its start-up.
UNUSED = ("xmlrpc", "xmlrpc.client", "xmlrpc.server", "http", "http.server")


def follow_program(settings: dict[str, Any], on_unfollowed: Callable[[], None]) -> None:
    """Debug this process from its first line, and its forks."""
    pydevd = load_pydevd(os.path.join(settings["debugpy"], "_vendored", "pydevd"))
    pydevd.PyDB.wait_for_ready_to_run = wait_for_breakpoints
    # These two make the program wait up to half a second at its exit, for a send queue that the agent does not use.
    pydevd.PyDB._create_check_output_thread = lambda _: None
    pydevd.stoptrace = lambda: None
    atexit.register(stop_tracing, pydevd)
    vars(threading)["_register_atexit"](run_exit_handlers, os.getpid())
    connect(pydevd, settings["socket"])
    if os.name != "nt":
        os.register_at_fork(after_in_child=functools.partial(after_fork, pydevd, settings, on_unfollowed))


def load_pydevd(folder: str) -> Any:
    os.environ.setdefault("PYDEVD_USE_FRAME_EVAL", "NO")
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")
    stubs = {name: types.ModuleType(name) for name in UNUSED if name.partition(".")[0] not in sys.modules}
    for name, module in stubs.items():
        vars(module)["__getattr__"] = lambda part, owner=name: stubs.get(f"{owner}.{part}", object)
    sys.modules.update(stubs)
    path, dont_write_bytecode = sys.path[:], sys.dont_write_bytecode
    # Compiling pydevd takes a second. PYTHONDONTWRITEBYTECODE is for the project's files, and this imports none.
    sys.dont_write_bytecode = False
    sys.path.insert(0, folder)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pydevd: Any = __import__("pydevd")
            __import__("pydevd_plugins")
    finally:
        sys.path[:], sys.dont_write_bytecode = path, dont_write_bytecode
        for name in stubs:
            del sys.modules[name]
    pydevd.config("http_json", "debugpy-dap")
    pydevd.INTERACTIVE_MODE_AVAILABLE = False
    return pydevd


def connect(pydevd: Any, path: str) -> None:
    if os.name == "nt":
        channel = __import__("_mcp_debugger_windows").Pipes(path)
    else:
        channel = socket.socket(socket.AF_UNIX)
        channel.connect(path)

    def use_channel(debugger: Any, *_: object) -> None:
        debugger._client_socket = channel
        # initialize_network ends with a sleep of 100 ms that nothing depends on.
        pydevd.time = types.SimpleNamespace(time=time.time, sleep=lambda _: None)
        try:
            debugger.initialize_network(channel)
        finally:
            pydevd.time = time

    pydevd.PyDB.connect = use_channel
    pydevd.settrace(host="localhost", port=0, suspend=False, wait_for_ready_to_run=True, notify_stdin=False)


def wait_for_breakpoints(debugger: Any) -> None:
    """Unlike pydevd's own wait, this one misses no wake-up and ends when the server goes away."""
    wake = debugger._py_db_command_thread_event
    while not debugger.ready_to_run and not debugger.pydb_disposed:
        debugger.process_internal_commands()
        wake.wait(0.1)
        wake.clear()


def run_exit_handlers(pid: int) -> None:
    """Run atexit's handlers early. Python is about to mark the main thread as ended, and pydevd then ignores it."""
    others = [thread for thread in threading.enumerate() if not thread.daemon and thread is not threading.main_thread()]
    if not others and pid == os.getpid():
        atexit._run_exitfuncs()


def stop_tracing(pydevd: Any) -> None:
    """Stop tracing before the interpreter ends the threads that could resume a stop."""
    debugger = pydevd.get_global_debugger()
    if debugger is not None:
        debugger.pydb_disposed = True


def after_fork(pydevd: Any, settings: dict[str, Any], on_unfollowed: Callable[[], None]) -> None:
    """Give a forked child a debugger and a connection of its own. It has none of the inherited one's threads."""
    inherited = pydevd.get_global_debugger()
    if inherited is None:
        return
    inherited.pydb_disposed = True
    inherited._client_socket.close()
    pydevd.set_global_debugger(None)
    caller = sys._getframe().f_back
    # `subprocess` runs these hooks when it has a preexec_fn.
    about_to_exec = caller is not None and caller.f_code.co_name == "_execute_child"
    if about_to_exec:
        return
    if not settings["children"]:
        on_unfollowed()
        return
    vars(threading.current_thread())["additional_info"] = None
    pydevd.pydevd_tracing.restore_sys_set_trace_func()
    pydevd.custom_frames_container_init()
    if pydevd.PYDEVD_USE_SYS_MONITORING:
        pydevd.pydevd_sys_monitoring.reset_thread_local_info()
    try:
        connect(pydevd, settings["socket"])
    except OSError:
        return  # The server has gone; the child runs on without it.
