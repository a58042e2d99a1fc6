"""debugpy's engine, pydevd, as ours: its connection, its breakpoint table and its stepping state.

pydevd has no interface for this, so `Pydevd.connect` replaces methods of its debugger object. A release of debugpy
that renames one of them, or stops calling it through the object, breaks the agent. That is why the release is pinned.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import socket
import sys
import threading
import types
from collections.abc import Callable, Iterable
from typing import Any

from . import server, threads
from .engine import LOST, REPLACED, RUN, STEP_OVER, Engine, Listener
from .gates import Gate
from .patches import Patches
from .protocol import Json, framed
from .threads import Thread

pydevd: Any = importlib.import_module("pydevd")
if not hasattr(pydevd, "PYDEVD_USE_SYS_MONITORING"):
    raise RuntimeError("The program's debugpy is too old for this server. Upgrade it.")
breakpoints: Any = importlib.import_module("_pydevd_bundle.pydevd_breakpoints")
daemons: Any = importlib.import_module("_pydevd_bundle.pydevd_daemon_thread")
monitoring: Any = pydevd.pydevd_sys_monitoring if pydevd.PYDEVD_USE_SYS_MONITORING else None

# More of pydevd's numbers for what a thread is doing.
BREAK = 111
STATE_RUN, STATE_SUSPEND = 1, 2


class Pydevd(Engine):
    sees_exit_handlers = False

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
                listener.on_thread(threads.current())

        def judge(_: object, planted: Any, frame: types.FrameType) -> bool:
            return listener.on_breakpoint(planted.condition, frame.f_lineno, frame)

        def ignore(*_: object) -> None:
            pass

        self._send_at_once()
        debugger.set_enable_thread_notifications(False)
        patch(debugger.reader, "process_net_command_json", on_message)
        patch(debugger.reader, "_terminate_on_socket_close", self._before_closing(listener.on_close))
        patch(debugger, "dispose_and_kill_all_pydevd_threads", on_dispose)
        patch(debugger, "_internal_get_file_type", file_type)
        patch(debugger, "handle_breakpoint_condition", judge)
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
        self._clear_caches()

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
            if self._has_lost_tracer() and not getattr(thread, "is_pydev_daemon_thread", False):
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
        data = framed(message)
        with self._sending, contextlib.suppress(OSError):
            self._socket.sendall(data)

    def plant(self, path: str, lines: Iterable[int], starts: set[int]) -> None:
        key = pydevd.pydevd_file_utils.canonical_normalized_path(path)
        # pydevd does not say which file a hit is in, so the path travels as the breakpoint's condition.
        planted = {line: breakpoints.LineBreakpoint(0, line, path, "None", None) for line in lines}
        self._debugger.breakpoints[key] = planted

    def set_gate(self, frame: types.FrameType, gate: Gate) -> None:
        """Tracing the line costs more than judging it."""

    def replan(self, *, has_breakpoints: bool) -> None:
        self._clear_caches()

    def _clear_caches(self) -> None:
        self._debugger.get_cache_file_type().clear()
        self._debugger._clear_caches()
        self._debugger.on_breakpoints_changed()

    def report_raises(self, *, wanted: bool) -> None:
        self._debugger.break_on_caught_exceptions = {}
        if wanted:
            self._debugger.add_break_on_exception("BaseException", None, None, True, False, False, False)
        self._clear_caches()

    def set_step(self, thread: Thread, command: int, frame: types.FrameType | None) -> None:
        known = thread.in_threading()
        if known is None:
            return
        state = self._state(known)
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

    def keep_tracing(self, *, wanted: bool) -> None:
        """pydevd always does."""

    def set_idle_tracer(self, tracer: object) -> None:
        """pydevd is never idle, so nothing is observed on it."""

    def needs_trace_hook(self) -> bool:
        return not monitoring

    def _has_lost_tracer(self) -> bool:
        return not monitoring and sys.gettrace() is None

    def restore_tracer(self) -> bool:
        is_lost = self._has_lost_tracer()
        if is_lost:
            self._debugger.enable_tracing()
        return is_lost

    def called_breakpoint(self, thread: Thread) -> bool:
        known = thread.in_threading()
        return known is not None and bool(self._state(known).pydev_original_step_cmd == BREAK)

    def spawn(self, work: Callable[[], None]) -> None:
        daemons.run_as_pydevd_daemon_thread(self._debugger, work)

    def at_exit(self, work: Callable[[], None]) -> None:
        """Unlike atexit's handlers, these run while pydevd still traces. Registering fails once the exit has begun."""
        with contextlib.suppress(RuntimeError):
            vars(threading)["_register_atexit"](work)

    def _state(self, thread: threading.Thread) -> Any:
        return self._debugger.set_additional_thread_info(thread)


def install(settings: Json) -> None:
    server.leave_parents_agent()
    server.install(settings, Pydevd())
