"""What our two engines share: the connection, the planted lines, and what each thread is to do."""

from __future__ import annotations

import atexit
import weakref
from _thread import RLock
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FrameType
from typing import NamedTuple

from . import threads
from .connection import Connection
from .engine import RUN, STEP_INTO, STEP_INTO_USER_CODE, STEP_OVER, Engine, Listener
from .files import is_debugger, real
from .gates import Gate
from .protocol import Json, record_line
from .room import require_room
from .threads import Thread


class File(NamedTuple):
    path: str
    # The planted lines. The set stays the same object when they change.
    lines: set[int]
    # The commands that stop at its lines.
    steps: tuple[int, ...]
    is_users: bool

    def is_planted_in(self, code: CodeType) -> bool:
        return bool(self.lines) and any(line in self.lines for _, _, line in code.co_lines())


class Files(dict[str, File]):
    """By the name that their code gives."""

    def __init__(self, listener: Listener, planted: dict[str, set[int]]) -> None:
        self._listener = listener
        self._planted = planted

    def __missing__(self, filename: str) -> File:
        require_room()
        self._listener.on_code(filename)
        path = real(filename)
        steps: tuple[int, ...] = (STEP_INTO, STEP_INTO_USER_CODE)
        if self._listener.is_library(path):
            has_source = not path.startswith("<") and not is_debugger(path)
            steps = (STEP_INTO,) if has_source else ()
        lines = self._planted.setdefault(path, set())
        return self.setdefault(filename, File(path, lines, steps, self._listener.is_users_file(path)))


class OwnEngine(Engine):
    sees_exit_handlers = True

    def __init__(self, socket: str, report_blind: Callable[[str], None]) -> None:
        """`report_blind` reaches the server over a connection of its own."""
        self._connection = Connection(socket, self._on_cut)
        self._report_blind = report_blind
        self._lock = RLock()
        self._planted: dict[str, set[int]] = {}
        # By the code's id and a place in it. Each has its code, which keeps that id in use.
        self._gates: dict[tuple[int, int], tuple[Gate, CodeType]] = {}
        self._has_breakpoints = False
        self._wants_raises = False
        self._is_on = True
        self._known_threads: weakref.WeakSet[Thread] = weakref.WeakSet()
        # The threads that are not just running, each with its command and the frame for STEP_OVER.
        self._steps: dict[Thread, tuple[int, FrameType | None]] = {}
        self._exit_work: list[Callable[[], None]] = []

    def connect(self, listener: Listener) -> None:
        self._listener = listener
        self._files = Files(listener, self._planted)
        # The first to be registered runs last.
        atexit.register(self._on_exit)

    def start(self, *, wait: bool) -> None:
        threads.spawn(lambda: self._connection.serve(self._listener))
        if wait:
            self._connection.configured.wait()

    def _on_cut(self) -> None:
        self._report_blind("The program closed the debugger's file descriptor, and has run undebugged since.")
        self._listener.on_close()

    def _on_exit(self) -> None:
        """Python is about to end the threads that could resume a stop."""
        for work in self._exit_work:
            work()
        self.disconnect()

    def disconnect(self) -> None:
        with self._lock:
            if self._is_on:
                self._turn_off()

    def abandon(self) -> None:
        self._lock = RLock()
        self._connection.close()
        self.disconnect()

    def _turn_off(self) -> None:
        self._is_on = False
        self._exit_work = []
        self._steps.clear()

    def send(self, message: Json) -> None:
        self._connection.send(message)

    def record(self, key: int, previews: list[str]) -> None:
        self._connection.write(record_line(key, previews))

    def recorder(self, key: int, count: int) -> Callable[[tuple[object, ...]], None]:
        write, template = self._connection.write, record_line(key, ["%d"] * count)
        return lambda numbers: write(template % numbers)

    def plant(self, path: str, lines: Iterable[int], starts: set[int]) -> None:
        for key, (_, code) in list(self._gates.items()):
            if real(code.co_filename) == path:
                del self._gates[key]
        refill(self._planted.setdefault(path, set()), set(lines))

    def replan(self, *, has_breakpoints: bool) -> None:
        with self._lock:
            self._has_breakpoints = has_breakpoints
            self._files.clear()
            if self._is_on:
                self._apply_breakpoints()

    def report_raises(self, *, wanted: bool) -> None:
        self._wants_raises = wanted
        self.replan(has_breakpoints=self._has_breakpoints)

    def set_step(self, thread: Thread, command: int, frame: FrameType | None) -> None:
        with self._lock:
            self._known_threads.add(thread)
            if not self._is_on or (command == RUN and thread not in self._steps):
                return
            if command == RUN:
                del self._steps[thread]
            else:
                self._steps[thread] = (command, frame if command == STEP_OVER else None)
            self._apply_step(thread)

    def _apply_breakpoints(self) -> None:
        raise NotImplementedError

    def _apply_step(self, thread: Thread) -> None:
        raise NotImplementedError

    def _commands(self) -> set[int]:
        return {command for command, _ in list(self._steps.values())}

    def _on_line(self, file: File, line: int, frame: FrameType) -> None:
        is_hit = line in file.lines and self._listener.on_breakpoint(file.path, line, frame)
        if is_hit or (self._steps and self._ends_step(file, frame)):
            require_room()
            self._listener.on_suspend(frame, "line", None)

    def _ends_step(self, file: File, frame: FrameType) -> bool:
        if threads.LOCAL.is_busy:
            return False
        thread = threads.current()
        if thread not in self._known_threads:
            self._known_threads.add(thread)
            self._listener.on_thread(thread)
        command, stepped = self._steps.get(thread, (RUN, None))
        return frame is stepped or command in file.steps

    def _on_frame_exit(self, frame: FrameType, *, is_suspended: bool) -> None:
        """A step is told of the caller that goes on in the middle of its line."""
        command, stepped = self._steps.get(threads.current(), (RUN, None))
        caller = frame.f_back
        if stepped is frame and not is_suspended:
            self._listener.on_suspend(caller or frame, "return", None)
        elif command in self._files[frame.f_code.co_filename].steps:
            while caller is not None and command not in self._files[caller.f_code.co_filename].steps:
                caller = caller.f_back
            if caller is not None:
                self._listener.on_suspend(caller, "return", None)

    def called_breakpoint(self, thread: Thread) -> bool:
        return False

    def spawn(self, work: Callable[[], None]) -> None:
        threads.spawn(work)

    def at_exit(self, work: Callable[[], None]) -> None:
        self._exit_work.append(work)


def refill(lines: set[int], wanted: set[int]) -> None:
    """A line that stays is never missing in between, for another thread."""
    lines |= wanted
    lines &= wanted


def frames_of(chosen: Iterable[Thread]) -> Iterator[FrameType]:
    for thread in chosen:
        frame = thread.frame()
        while frame is not None:
            yield frame
            frame = frame.f_back
