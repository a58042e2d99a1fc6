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
# The same for LLDB. Each function is cast, since the process may have no debug information.
EXPRESSION = """
char *code = ((char *(*)(const char *)) strdup)("{code}");
int (*run)(char *) = (int (*)(char *)) PyRun_SimpleString;
if (((int (*)()) PyGILState_Check)()) {{
    ((int (*)(void *, char *)) Py_AddPendingCall)((void *) run, code);
}} else {{
    int state = ((int (*)()) PyGILState_Ensure)();
    run(code);
    ((void (*)(int)) PyGILState_Release)(state);
}}
0
"""
ON_MACOS = sys.platform == "darwin"
LEAVE_TO_TRACE = (
    "it must not have the hardened runtime, and debugging must be allowed (`sudo DevToolsSecurity -enable`)"
    if ON_MACOS
    else "ptrace must be allowed (`sudo sysctl kernel.yama.ptrace_scope=0`)"
)
# How long the process gets to run the script, once it has been asked to.
JOIN_SECONDS = 20
# How long Python 3.14 gets before a debugger wakes it.
WAKE_SECONDS = 1
BY_PORT = "start it with `python -m debugpy --listen 127.0.0.1:5678` and attach by port."


def ask_python(pid: int, executable: str) -> bool:
    """From 3.14 on, a Python of the same version can ask the process, which obeys when its main thread next runs."""
    # A program that embeds Python must not be started again.
    if not os.path.basename(os.path.realpath(executable)).lower().startswith("python"):
        return False
    code = "import sys; sys.remote_exec(int(sys.argv[1]), sys.argv[2])"
    try:
        return finish([executable, "-IS", "-c", code, str(pid), SCRIPT]).returncode == 0
    except OSError:
        return False


def find_debugger() -> str | None:
    return next(filter(shutil.which, ["lldb"] if ON_MACOS else ["gdb", "lldb"]), None)


def run_through(debugger: str, pid: int, code: str) -> None:
    if debugger == "gdb":
        calls = os.path.join(HERE, "calls.gdb")
        with open(calls, "w", encoding="ascii") as file:
            file.write(CALLS.format(code=code))
        options = ["-nx", "-batch", "-readnever", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off"]
        commands = ["-ex", "set language c", "-x", calls]
    else:
        options = ["--no-lldbinit", "--batch", "-O", "settings set symbols.enable-external-lookup false"]
        expression = " ".join(EXPRESSION.format(code=code).split())
        commands = ["-o", f"expression --language c++ -- {expression}", "-o", "detach"]
    done = finish([debugger, *options, "-p", str(pid), *commands])
    if done.returncode != 0:
        # LLDB tells of some failures on its stdout.
        said = (done.stderr.strip() or done.stdout).decode(errors="replace")
        denied = [line for line in said.splitlines() if "ptrace" in line]
        sys.exit(
            f"{debugger} could not load the debugger into process {pid}: {' '.join(denied) or said[-400:].strip()}\n"
            f"It must be a Python process of the same user, and {LEAVE_TO_TRACE}. Otherwise {BY_PORT}"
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


def inject(pid: int, executable: str, listener: socket.socket) -> None:
    with open(SCRIPT, "w", encoding="utf-8") as file:
        file.write(JOIN.format(boot=os.path.join(HERE, "_mcp_debugger_boot.py"), failure=FAILURE))
    debugger = find_debugger()
    if ask_python(pid, executable):
        if not has_joined(listener, pid, WAKE_SECONDS) and debugger:
            run_through(debugger, pid, "pass")
    elif debugger:
        # The code goes as numbers, which need no quoting.
        run_through(debugger, pid, f"exec(bytes({list(RUN_SCRIPT.encode())}), dict())")
    else:
        needed = "lldb" if ON_MACOS else "gdb or lldb"
        sys.exit(f"Before Python 3.14, attaching by process id needs {needed} on PATH. Install it, or {BY_PORT}")
    if not has_joined(listener, pid, JOIN_SECONDS):
        sys.exit(
            f"The main thread of process {pid} ran no Python for {JOIN_SECONDS} s, so it has not loaded the debugger. "
            "If it is waiting, install gdb or lldb, or give it some work, and attach again."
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


def main(pid: int, executable: str) -> None:
    if not may_be_python(pid):
        sys.exit(f"Process {pid} is not running Python. Check the id, or attach with a session of its own language.")
    with open(os.path.join(HERE, "settings.json"), encoding="utf-8") as file:
        settings = json.load(file)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(settings["socket"])
    listener.listen(1)
    inject(pid, executable, listener)
    relay(listener.accept()[0])


if __name__ == "__main__":
    main(int(sys.argv[1]), "".join(sys.argv[2:]))
