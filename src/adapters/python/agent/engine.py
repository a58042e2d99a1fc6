"""The agent's whole use of pydevd: its connection, its breakpoint table and its stepping state.

pydevd has no interface for this, so `Engine.connect` replaces methods of its debugger object. A release of debugpy
that renames one of them, or stops calling it through the object, breaks the agent. That is why the release is pinned.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import socket
import sys
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from .patches import Patches
from .protocol import Json

pydevd: Any = importlib.import_module("pydevd")
breakpoints: Any = importlib.import_module("_pydevd_bundle.pydevd_breakpoints")
daemons: Any = importlib.import_module("_pydevd_bundle.pydevd_daemon_thread")
monitoring: Any = pydevd.pydevd_sys_monitoring if pydevd.PYDEVD_USE_SYS_MONITORING else None

# debugpy's folder, with pydevd two levels down.
FOLDER = os.path.realpath(os.path.join(os.path.dirname(pydevd.__file__), "..", ".."))

# pydevd's numbers for what a thread is doing.
RUN, STEP_INTO, STEP_OVER, BREAK, STEP_INTO_USER_CODE = -1, 107, 108, 111, 144
STATE_RUN, STATE_SUSPEND = 1, 2

REPLACED = "The program called sys.settrace, which turns the debugger off on that thread before Python 3.12."
LOST = "Python turned the debugger off on a thread, as it does after a RecursionError before Python 3.12."


class Listener(Protocol):
    """What pydevd tells the agent. Apart from the first two, each call is made on a thread of the program."""

    def on_request(self, request: Json) -> bool:
        """Take a request, or return False to leave it to pydevd."""

    def on_close(self) -> None:
        """The connection has ended."""

    def on_code(self, filename: str) -> bool | None:
        """Code from this file runs for the first time. Say whether to trace it, or leave that to pydevd."""

    def on_breakpoint(self, path: str, frame: types.FrameType) -> bool:
        """A planted line is about to run. True leads to `on_suspend`."""

    def on_suspend(self, frame: types.FrameType, event: str, argument: Any) -> None:
        """A breakpoint, a step or an exception has caught this thread, which runs on when the call returns."""

    def on_thread(self, thread: threading.Thread) -> None:
        """The thread is about to begin its work."""

    def on_blind(self, reason: str) -> None:
        """Some of the program runs untraced."""

    def is_library(self, filename: str) -> bool:
        """Whether STEP_INTO_USER_CODE passes through this file."""


class Engine:
    def __init__(self) -> None:
        self._debugger: Any = pydevd.get_global_debugger()
        self._socket: socket.socket = self._debugger.writer.sock
        self._sending = threading.RLock()
        self._patches = Patches()

    def connect(self, listener: Listener) -> None:
        debugger, patch = self._debugger, self._patches.set
        answer, dispose = debugger.reader.process_net_command_json, debugger.dispose_and_kill_all_pydevd_threads
        usual_type = debugger._internal_get_file_type

        def on_message(_: object, text: bytes) -> None:
            if not listener.on_request(json.loads(text)):
                answer(debugger, text)

        def on_dispose(**options: object) -> None:
            listener.on_close()
            dispose(**options)

        def file_type(names: tuple[str, str, str]) -> object:
            traced = listener.on_code(names[0])
            return usual_type(names) if traced is None else None if traced else debugger.PYDEV_FILE

        def set_suspend(thread: threading.Thread, *_: object, **__: object) -> None:
            self._state(thread).pydev_state = STATE_SUSPEND

        def wait(thread: threading.Thread, frame: types.FrameType, event: str, argument: object, **_: object) -> None:
            self._state(thread).pydev_state = STATE_RUN
            listener.on_suspend(frame, event, argument)

        def thread_created(_: str, thread: threading.Thread, use_lock: bool = True) -> None:
            # pydevd's periodic sweep of all threads passes False.
            if use_lock:
                listener.on_thread(thread)

        def ignore(*_: object) -> None:
            pass

        self._send_at_once()
        debugger.set_enable_thread_notifications(False)
        patch(debugger.reader, "process_net_command_json", on_message)
        patch(debugger.reader, "_terminate_on_socket_close", self._before_closing(listener.on_close))
        patch(debugger, "dispose_and_kill_all_pydevd_threads", on_dispose)
        patch(debugger, "_internal_get_file_type", file_type)
        patch(debugger, "handle_breakpoint_condition", lambda _, at, frame: listener.on_breakpoint(at.condition, frame))
        patch(debugger, "notify_thread_created", thread_created)
        patch(debugger, "set_suspend", set_suspend)
        patch(debugger, "do_wait_suspend", wait)
        patch(debugger, "send_caught_exception_stack", ignore)
        patch(debugger, "send_caught_exception_stack_proceeded", ignore)
        patch(debugger._files_filtering, "in_project_roots", lambda filename: not listener.is_library(filename))
        # Under sys.monitoring, pydevd looks at new code only while it has some breakpoint. No function has this name.
        patch(debugger, "function_breakpoint_name_to_breakpoint", {"": None})
        patch(debugger, "breakpoints", {})
        debugger.set_use_libraries_filter(False)
        if not monitoring:
            self._watch_tracers(listener)
        self.clear_caches()

    def _watch_tracers(self, listener: Listener) -> None:
        """Before Python 3.12, a thread has one trace function, which the program can replace or lose."""
        set_tracer = pydevd.pydevd_tracing._original_settrace
        forget_thread = vars(threading.Thread)["_delete"]

        # pydevd's own replacement for this writes a warning into the program's output.
        def settrace(tracer: Any) -> None:
            module = getattr(getattr(tracer, "func", tracer), "__module__", None)
            if tracer is not sys.gettrace() and "pydevd" not in str(module):
                listener.on_blind(REPLACED)
            set_tracer(tracer)

        # The last thing that a thread does.
        def on_thread_end(thread: threading.Thread) -> None:
            if self.has_lost_tracer() and not getattr(thread, "is_pydev_daemon_thread", False):
                listener.on_blind(LOST)
            forget_thread(thread)

        self._patches.set(sys, "settrace", settrace)
        self._patches.set(threading.Thread, "_delete", on_thread_end)

    def _before_closing(self, first: Callable[[], None]) -> Callable[[], None]:
        usual = self._debugger.reader._terminate_on_socket_close

        def both() -> None:
            first()
            usual()

        return both

    def disconnect(self) -> None:
        self._patches.undo()
        self._debugger.get_cache_file_type().clear()

    def abandon(self) -> None:
        """In a forked child, the connection and pydevd's threads stay with the parent."""
        self._patches.undo()
        self._debugger.pydb_disposed = True

    def _send_at_once(self) -> None:
        """Bypass pydevd's send queue, whose tail is lost when the program exits."""
        writer = self._debugger.writer
        with contextlib.suppress(OSError):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def send(command: Any) -> None:
            with self._sending, contextlib.suppress(OSError):
                command.send(self._socket)

        with self._sending:
            enqueue, drained = writer.add_command, threading.Event()
            self._patches.set(writer, "add_command", send)
            # What is already in the queue must go first. This entry sends nothing, and tells when it is reached.
            enqueue(types.SimpleNamespace(id=0, as_dict=None, send=lambda _: drained.set()))
            drained.wait(5)

    def send(self, message: Json) -> None:
        body = json.dumps({"seq": 0, **message}).encode()
        with self._sending, contextlib.suppress(OSError):
            self._socket.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def event(self, name: str, body: Json) -> None:
        self.send({"type": "event", "event": name, "body": body})

    def plant(self, path: str, lines: Iterable[int]) -> None:
        """Replace the lines of a file at which `on_breakpoint` is called. Code that has run needs `clear_caches`."""
        key = pydevd.pydevd_file_utils.canonical_normalized_path(path)
        # pydevd does not say which file a hit is in, so the path travels as the breakpoint's condition.
        planted = {line: breakpoints.LineBreakpoint(0, line, path, "None", None) for line in lines}
        self._debugger.breakpoints[key] = planted

    def clear_caches(self) -> None:
        """Drop what pydevd has concluded about the code that it has seen."""
        self._debugger.get_cache_file_type().clear()
        self._debugger._clear_caches()
        self._debugger.on_breakpoints_changed()

    def report_raises(self, *, wanted: bool) -> None:
        """Have `on_suspend` called for each exception as it passes through each frame."""
        self._debugger.break_on_caught_exceptions = {}
        if wanted:
            self._debugger.add_break_on_exception("BaseException", None, None, True, False, False, False)
        self.clear_caches()

    def set_step(self, thread: threading.Thread, command: int, frame: types.FrameType | None) -> None:
        """Say where the thread, now in `frame`, next calls `on_suspend`."""
        state = self._state(thread)
        state.pydev_original_step_cmd = state.pydev_step_cmd = command
        state.pydev_step_stop = frame if command == STEP_OVER else None
        state.step_in_initial_location = None
        state.update_stepping_info()
        if command == RUN:
            return
        self._debugger.set_trace_for_frame_and_parents(thread.ident, frame)
        if monitoring:
            monitoring.update_monitor_events(suspend_requested=True)
            monitoring.restart_events()

    def has_lost_tracer(self) -> bool:
        """Python drops a thread's tracer when a RecursionError is raised inside it."""
        return not monitoring and sys.gettrace() is None

    def restore_tracer(self) -> None:
        self._debugger.enable_tracing()

    def called_breakpoint(self, thread: threading.Thread) -> bool:
        """Whether the step in progress is the one with which pydevd serves `debugpy.breakpoint()`."""
        return bool(self._state(thread).pydev_original_step_cmd == BREAK)

    def spawn(self, work: Callable[[], None]) -> None:
        """Run `work` on a thread that is neither traced nor listed."""
        daemons.run_as_pydevd_daemon_thread(self._debugger, work)

    def _state(self, thread: threading.Thread) -> Any:
        return self._debugger.set_additional_thread_info(thread)


def program_threads() -> list[threading.Thread]:
    return [thread for thread in threading.enumerate() if not getattr(thread, "is_pydev_daemon_thread", False)]
