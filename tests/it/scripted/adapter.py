"""A DAP adapter over real framing that forces rare orders and faults. Its one argument names the quirk.

Every resume stops on the next line, and the local `n` holds that line's number.
"""

import json
import os
import socket
import sys
import threading

QUIRK = sys.argv[1]
EVALUATING = threading.Event()


class Connection:
    def __init__(self, reader, writer, name):
        self.reader, self.writer, self.name = reader, writer, name
        self.line, self.program, self.held = 0, "", None

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def send(self, **message):
        body = json.dumps({"seq": 0, **message}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def event(self, event, **body):
        self.send(type="event", event=event, body=body)

    def reply(self, request, **body):
        self.send(type="response", request_seq=request["seq"], command="", success=True, body=body)

    def refuse(self, request, words):
        error = {"format": "{words}", "variables": {"words": words}}
        self.send(type="response", request_seq=request["seq"], success=False, body={"error": error})

    def stop(self, reason):
        self.line += 1
        for thread in (1, 2) if QUIRK == "twins" else (1,):
            self.event("stopped", reason=reason, threadId=thread)

    def serve(self):
        while header := self.reader.readline():
            self.reader.readline()
            message = json.loads(self.reader.read(int(header.split(b":")[1])))
            if message["type"] == "request":
                getattr(self, "on_" + message["command"], self.reply)(message)
            elif message["command"] == "runInTerminal":
                self.name = message.get("message", "it ran")
            elif QUIRK == "foreign-host":
                self.stop("breakpoint")

    def on_initialize(self, request):
        if QUIRK == "early-initialized":
            self.event("initialized")
        self.reply(request, supportsConfigurationDoneRequest=True)

    def on_launch(self, request):
        self.program = request["arguments"]["program"]
        if QUIRK == "refuses-launch":
            self.event("output", category="stdout", output="starting\n")
            return self.refuse(request, "no such runtime")
        if QUIRK == "held-launch":
            self.held = request
        else:
            self.reply(request)
        if QUIRK != "early-initialized":
            self.event("initialized")

    def on_attach(self, request):
        self.program = request["arguments"].get("program", "")
        self.send(type="request", command="runInTerminal", arguments={"args": ["sleep", "600"]})
        self.reply(request)
        self.event("initialized")

    def on_setBreakpoints(self, request):
        wanted = request["arguments"]["breakpoints"]
        moved = 0 if QUIRK in ("refuses-resume", "ignores-resume", "slow-condition") else 1
        self.reply(request, breakpoints=[{"verified": True, "line": each["line"] + moved} for each in wanted])

    def on_configurationDone(self, request):
        self.reply(request)
        if self.held:
            self.reply(self.held)
        if QUIRK in ("children", "slow-condition") and self.name == "root":
            self.start_children()
        elif QUIRK == "foreign-host":
            configuration = {"connect": {"host": "127.0.0.2", "port": int(os.environ["OTHER_PORT"])}}
            self.send(type="request", command="startDebugging", arguments={"configuration": configuration})
        elif QUIRK == "flood":
            for number in range(20_000):
                self.event("output", category="stdout", output=f"{number}\n")
            self.event("exited", exitCode=3)
            self.event("terminated")
        else:
            self.event("process", name=self.name, systemProcessId=os.getpid())
            if QUIRK == "slow-condition" and self.name == "right":
                EVALUATING.wait()
                self.line = 1
            self.stop("signal" if QUIRK == "overflows" else "breakpoint")

    def start_children(self):
        for name in ("left", "right"):
            listener = socket.create_server(("127.0.0.1", 0))
            threading.Thread(target=serve_child, args=(listener, name), daemon=True).start()
            configuration = {"program": self.program, "connect": {"port": listener.getsockname()[1]}}
            arguments = {"request": "launch", "configuration": configuration}
            self.send(type="request", command="startDebugging", arguments=arguments)

    def on_continue(self, request, reason="breakpoint"):
        if QUIRK == "dies":
            print("heap corrupted", file=sys.stderr, flush=True)
            os._exit(9)
        elif QUIRK == "hangs":
            threading.Event().wait()
        elif QUIRK == "garbage":
            self.write(b"Segmentation fault\n")
        elif QUIRK == "giant":
            self.write(b"Content-Length: 99999999999\r\n\r\n")
        elif QUIRK == "refuses-resume":
            self.refuse(request, "a core file cannot run")
        elif QUIRK == "ignores-resume":
            pass
        elif QUIRK in ("children", "overflows"):
            self.reply(request)
            self.event("terminated")
        elif QUIRK == "stop-first":
            self.stop(reason)
            self.reply(request)
            self.event("continued", threadId=1)
        else:
            self.reply(request)
            self.stop(reason)

    def on_next(self, request):
        self.on_continue(request, "step")

    def on_threads(self, request):
        self.reply(request, threads=[{"id": 1, "name": self.name}])

    def on_stackTrace(self, request):
        frame = {"id": 1, "name": self.name, "line": self.line, "source": {"path": self.program}}
        depth = min(request["arguments"].get("levels") or 20_000, 20_000) if QUIRK == "overflows" else 1
        self.reply(request, stackFrames=[{**frame, "id": 1 + level} for level in range(depth)])

    def on_scopes(self, request):
        self.reply(request, scopes=[{"name": "Locals", "variablesReference": 1}])

    def on_variables(self, request):
        if QUIRK == "dies-of-locals":
            print("bad debug information", file=sys.stderr, flush=True)
            os._exit(9)
        if QUIRK == "keeps-locals":
            return
        values = {"n": str(self.line), "who": self.name}
        self.reply(request, variables=[{"name": name, "value": value} for name, value in values.items()])

    def on_evaluate(self, request):
        if request["arguments"]["expression"] == "forever":
            EVALUATING.set()
            threading.Event().wait()
        self.reply(request, result=str(self.line))


def serve_child(listener, name):
    stream = listener.accept()[0].makefile("rwb")
    Connection(stream, stream, name).serve()


Connection(sys.stdin.buffer, sys.stdout.buffer, "root").serve()
