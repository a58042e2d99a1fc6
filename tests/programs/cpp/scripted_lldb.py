"""Stands in for lldb-dap on Windows. It opens a launch's streams as LLDB does, and copies stdin to the other two."""

import _winapi
import json
import msvcrt
import sys
import time

CREATE_ALWAYS, SHARE_ALL = 2, 7


def send(message):
    body = json.dumps({"seq": 0, **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.buffer.flush()


def opened(command, mode):
    how = (_winapi.GENERIC_READ, _winapi.OPEN_EXISTING) if mode == "rb" else (_winapi.GENERIC_WRITE, CREATE_ALWAYS)
    handle = _winapi.CreateFile(command.split(" ", 3)[3].strip("\"'"), how[0], SHARE_ALL, 0, how[1], 0, 0)
    return open(msvcrt.open_osfhandle(handle, 0), mode, buffering=0)


while head := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    request = json.loads(sys.stdin.buffer.read(int(head.split()[1])))
    command = request["command"]
    if command == "launch":
        # The server is reading by now, with nobody at the other end.
        time.sleep(0.5)
        stdin, stdout, stderr = map(opened, request["arguments"]["preRunCommands"], ["rb", "wb", "wb"])
        send({"type": "event", "event": "initialized"})
    body = {"supportsConfigurationDoneRequest": True} if command == "initialize" else {}
    send({"type": "response", "request_seq": request["seq"], "command": command, "success": True, "body": body})
    if command == "configurationDone":
        text = stdin.read()
        stdout.write(b"out " + text)
        stderr.write(b"err " + text)
        send({"type": "event", "event": "exited", "body": {"exitCode": 7}})
        send({"type": "event", "event": "terminated"})
