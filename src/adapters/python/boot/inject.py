"""Makes a running Python process load the debugger, then relays DAP between it and this program's stdin and stdout."""

from __future__ import annotations

import json
import os
import select
import socket
import subprocess
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
BOOT = os.path.join(HERE, "_mcp_debugger_boot.py")
FAILURE = os.path.join(HERE, "failure")

# What the process runs. A failure goes to a file, since the process's stderr is not ours to read or to write.
SCRIPT = """
import sys
try:
    if "threading" not in sys.modules:
        sys.path.insert(0, {tools!r})
        __import__("attach_script").fix_main_thread_id()
        sys.path.remove({tools!r})
    boot = {{"__file__": {boot!r}, "__name__": "_mcp_debugger_boot"}}
    sys.path.insert(0, {here!r})
    try:
        with open({boot!r}, encoding="utf-8") as file:
            exec(compile(file.read(), {boot!r}, "exec"), boot)
    finally:
        sys.path.remove({here!r})
    boot["join_program"]()
except Exception as error:
    with open({failure!r}, "w", encoding="utf-8") as file:
        file.write("Python %s: %r" % (sys.version.split()[0], error))
"""

# debugpy's injector drives gdb, and allows no quotes in the code.
INJECTOR = "import sys, add_code_to_python_process as a; a.run_python_code(int(sys.argv[1]), sys.argv[2], True)"


def inject(pid: int, debugpy: str) -> str:
    """Run the script in the process, and return what gdb said."""
    tools = os.path.join(debugpy, "_vendored", "pydevd", "pydevd_attach_to_process")
    script = os.path.join(HERE, "join.py")
    with open(script, "w", encoding="utf-8") as file:
        file.write(SCRIPT.format(tools=tools, here=HERE, boot=BOOT, failure=FAILURE))
    code = f"exec(open(bytes({list(os.fsencode(script))})).read(), dict())"
    command = [sys.executable, "-c", INJECTOR, str(pid), code]
    done = subprocess.run(command, cwd=tools, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return done.stderr.decode(errors="replace")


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
    said = inject(pid, settings["debugpy"])
    if os.path.exists(FAILURE):
        with open(FAILURE, encoding="utf-8") as file:
            sys.exit(f"Process {pid} could not load debugpy, which needs Python 3.10. {file.read()}")
    listener.settimeout(2)
    try:
        channel, _ = listener.accept()
    except OSError:
        denied = [line for line in said.splitlines() if "ptrace" in line]
        sys.exit(
            f"gdb could not load the debugger into process {pid}: {' '.join(denied) or said[-400:].strip()}\n"
            "It must be a Python process of the same user, and ptrace must be allowed (kernel.yama.ptrace_scope=0). "
            "Otherwise start it with `python -m debugpy --listen 127.0.0.1:5678` and attach by port."
        )
    relay(channel)


if __name__ == "__main__":
    main(int(sys.argv[1]))
