"""Answers the requests that look at the program: its threads, stacks, scopes, expressions and exception."""

from __future__ import annotations

import sys

from . import stacks, threads, tracebacks
from .evaluation import Evaluations
from .files import Files
from .previews import message
from .protocol import Json
from .stops import Stops
from .threads import Thread
from .variables import Scope, Variables


class Inspection:
    def __init__(self, stops: Stops, files: Files, variables: Variables, evaluations: Evaluations) -> None:
        self._stops = stops
        self._files = files
        self._variables = variables
        self._evaluations = evaluations

    def find_thread(self, arguments: Json) -> Thread:
        for thread in threads.of_program():
            if self._stops.number(thread) == arguments.get("threadId"):
                return thread
        raise LookupError("that thread has ended")

    def threads(self, _: Json) -> Json:
        return {"threads": [{"id": self._stops.number(it), "name": it.name} for it in threads.of_program()]}

    def stack(self, arguments: Json) -> Json:
        thread = self.find_thread(arguments)
        places = stacks.places(thread, self._stops.held(thread))
        page = places[arguments.get("startFrame") or 0 :][: arguments.get("levels") or None]
        frames = [{"id": self._variables.remember(thread, at[0]), **stacks.describe(at, self._files)} for at in page]
        return {"stackFrames": frames, "totalFrames": len(places)}

    def scopes(self, arguments: Json) -> Json:
        thread, frame = self._variables.recall(arguments["frameId"])
        stop = self._stops.held(thread)
        result = [stop.result[1:]] if stop and stop.result and stop.result[0] is frame else []
        scopes = {"Locals": Scope(frame, local=True, extra=result), "Globals": Scope(frame, local=False, extra=[])}
        return {
            "scopes": [
                {"name": name, "variablesReference": self._variables.remember(thread, scope), "expensive": False}
                for name, scope in scopes.items()
            ]
        }

    def evaluate(self, arguments: Json) -> Json:
        if not arguments.get("frameId"):
            # Without a frame, the expression gets one whose names are those of the main module.
            frame = eval("__import__('sys')._getframe()", vars(sys.modules["__main__"]))
            arguments["frameId"] = self._variables.remember(threads.main(), frame)
        return self._evaluations.run(lambda: self._variables.evaluate(arguments), arguments.get("mcpTimeoutMs"))

    def exception(self, arguments: Json) -> Json:
        stop = self._stops.held(self.find_thread(arguments))
        if stop is None or stop.error is None:
            raise LookupError("the thread has not stopped on an exception")
        error = stop.error
        details = {"message": message(error), "typeName": type(error).__name__}
        details["stackTrace"] = tracebacks.text(error)[-4000:]
        mode = "unhandled" if stop.unwound else "always"
        return {
            "exceptionId": details["typeName"],
            "description": message(error),
            "breakMode": mode,
            "details": details,
        }
