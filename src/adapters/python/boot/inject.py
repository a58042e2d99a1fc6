"""Makes a running Python process load the debugger, then relays DAP between it and this program's stdin and stdout."""

from __future__ import annotations

import json
import os
import select
import shutil
import socket
import subprocess
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
SCRIPT = os.path.join(HERE, "join.py")
FAILURE = os.path.join(HERE, "failure")

# What the process runs. A failure goes to a file, since the process's stderr is not ours to read or to write.
JOIN = """
import sys
try:
    if sys.hexversion < 0x030A0000:
        raise RuntimeError("the debugger needs Python 3.10")
    boot = {{"__file__": {boot!r}, "__name__": "_mcp_debugger_boot"}}
    with open({boot!r}, "rb") as file:
        exec(compile(file.read(), {boot!r}, "exec"), boot)
    boot["join_program"]()
except Exception as error:
    with open({failure!r}, "w") as file:
        file.write("Python %s: %r" % (sys.version.split()[0], error))
"""

RUN_SCRIPT = f"with open({SCRIPT!r}, 'rb') as file: exec(file.read())"

# For gdb. A thread that holds the GIL may be in the middle of anything, so it is asked to run the code when it can.
CALLS = """
set $code = (char *) strdup("{code}")
if (int) PyGILState_Check()
    call (int) Py_AddPendingCall((void *) PyRun_SimpleString, $code)
else
    set $state = (int) PyGILState_Ensure()
    call (int) PyRun_SimpleString($code)
    call (void) PyGILState_Release($state)
end
"""
# How long the process gets to run the script, once it has been asked to.
JOIN_SECONDS = 20
# How long Python 3.14 gets before gdb wakes it.
WAKE_SECONDS = 1
BY_PORT = "start it with `python -m debugpy --listen 127.0.0.1:5678` and attach by port."


def ask_python(pid: int) -> bool:
    """From 3.14 on, a Python of the same version can ask the process, which obeys when its main thread next runs."""
    command = [f"/proc/{pid}/exe", "-IS", "-c", "import sys; sys.remote_exec(int(sys.argv[1]), sys.argv[2])"]
    try:
        # A program that embeds Python must not be started again.
        if not os.path.basename(os.readlink(command[0])).startswith("python"):
            return False
        return finish([*command, str(pid), SCRIPT]).returncode == 0
    except OSError:
        return False


def run_through_gdb(pid: int, code: str) -> None:
    calls = os.path.join(HERE, "calls.gdb")
    with open(calls, "w", encoding="ascii") as file:
        file.write(CALLS.format(code=code))
    options = ["-nx", "-batch", "-readnever", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off"]
    done = finish(["gdb", *options, "-p", str(pid), "-ex", "set language c", "-x", calls])
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace")
        denied = [line for line in said.splitlines() if "ptrace" in line]
        sys.exit(
            f"gdb could not load the debugger into process {pid}: {' '.join(denied) or said[-400:].strip()}\n"
            "It must be a Python process of the same user, and ptrace must be allowed (kernel.yama.ptrace_scope=0). "
            f"Otherwise {BY_PORT}"
        )


def finish(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)


def has_joined(listener: socket.socket, pid: int, seconds: float) -> bool:
    for _ in range(int(seconds * 10)):
        if select.select([listener], [], [], 0.1)[0]:
            return True
        if os.path.exists(FAILURE) and os.path.getsize(FAILURE):
            with open(FAILURE, encoding="utf-8", errors="replace") as file:
                sys.exit(f"Process {pid} could not load the debugger. {file.read()}")
    return False


def inject(pid: int, listener: socket.socket) -> None:
    with open(SCRIPT, "w", encoding="utf-8") as file:
        file.write(JOIN.format(boot=os.path.join(HERE, "_mcp_debugger_boot.py"), failure=FAILURE))
    if ask_python(pid):
        if not has_joined(listener, pid, WAKE_SECONDS) and shutil.which("gdb"):
            run_through_gdb(pid, "pass")
    elif shutil.which("gdb"):
        # The code goes as numbers, which need no quoting.
        run_through_gdb(pid, f"exec(bytes({list(RUN_SCRIPT.encode())}), dict())")
    else:
        sys.exit(f"Before Python 3.14, attaching by process id needs gdb on PATH. Install it, or {BY_PORT}")
    if not has_joined(listener, pid, JOIN_SECONDS):
        sys.exit(
            f"The main thread of process {pid} ran no Python for {JOIN_SECONDS} s, so it has not loaded the debugger. "
            "If it is waiting, install gdb or give it some work, and attach again."
        )


def may_be_python(pid: int) -> bool:
    """Any other program is better left untouched. Without /proc, there is no telling."""
    try:
        with open(f"/proc/{pid}/maps", "rb") as maps:
            return b"python" in maps.read()
    except OSError:
        return True


def relay(channel: socket.socket) -> None:
    while True:
        ready, _, _ = select.select([sys.stdin.fileno(), channel.fileno()], [], [])
        for source in ready:
            data = os.read(source, 1 << 16)
            if not data:
                return
            if source == channel.fileno():
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            else:
                channel.sendall(data)


def main(pid: int) -> None:
    if not may_be_python(pid):
        sys.exit(f"Process {pid} is not running Python. Check the id, or attach with a session of its own language.")
    with open(os.path.join(HERE, "settings.json"), encoding="utf-8") as file:
        settings = json.load(file)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(settings["socket"])
    listener.listen(1)
    inject(pid, listener)
    relay(listener.accept()[0])


if __name__ == "__main__":
    main(int(sys.argv[1]))
