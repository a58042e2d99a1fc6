"""Learns from Flask, Django and Starlette, which FastAPI is built on, when an exception fails a request.

That is an exception which nothing handles, or whose handler answers with a status from 500 on.
"""

from __future__ import annotations

import collections
import contextvars
import functools
import sys
from collections.abc import Callable
from typing import Any

from .imports import Imports
from .patches import Patches
from .unseen import Unseen

SERVER_ERROR = 500
REMEMBERED = 16


class Web:
    def __init__(self, on_failed_request: Callable[[BaseException], None], patches: Patches) -> None:
        self._on_failed_request = on_failed_request
        self._patches = patches
        # One application may be mounted in another, and then both see the exception.
        self._reported: collections.deque[BaseException] = collections.deque(maxlen=REMEMBERED)

    def watch(self, imports: Imports) -> None:
        imports.when("flask.app", lambda module: self._watch_flask(module.Flask))
        imports.when("django.core.handlers.exception", self._watch_django)
        imports.when("django.core.handlers.base", lambda module: self._watch_django_middleware(module.BaseHandler))
        imports.when("starlette.middleware.errors", lambda module: self._watch_asgi(module.ServerErrorMiddleware))

    def _report(self, error: BaseException | None) -> None:
        if error is not None and not any(error is other for other in list(self._reported)):
            self._reported.append(error)
            self._on_failed_request(error)

    def _report_answered(self, error: BaseException | None, response: object) -> None:
        if getattr(response, "status_code", 0) >= SERVER_ERROR:
            self._report(error)

    def _watch_flask(self, flask: type) -> None:
        # What a handler returns has no status until `finalize_request` has made a response of it.
        handled: contextvars.ContextVar[BaseException | None] = contextvars.ContextVar("handled", default=None)

        def on_handled(*_: object) -> None:
            handled.set(sys.exc_info()[1])

        def on_response(response: object) -> None:
            if (error := handled.get()) is not None:
                handled.set(None)
                self._report_answered(error, response)

        def on_unhandled(*_: object, **__: object) -> None:
            handled.set(None)
            self._report(sys.exc_info()[1])

        self._patches.before(flask, "handle_exception", on_unhandled)
        self._patches.after(flask, "handle_user_exception", on_handled)
        self._patches.after(flask, "finalize_request", on_response)

    def _watch_django(self, module: object) -> None:
        self._patches.before(module, "handle_uncaught_exception", lambda *_, **__: self._report(sys.exc_info()[1]))

    def _watch_django_middleware(self, handler: type) -> None:
        name = "process_exception_by_middleware"
        self._patches.after(handler, name, lambda response: self._report_answered(sys.exc_info()[1], response))

    def _watch_asgi(self, application: Any) -> None:
        original = application.__call__

        @functools.wraps(original)
        async def call(instance: object, scope: Any, receive: object, send: Callable[[Any], Any]) -> None:
            # An exception that the caller is handling is not this request's.
            callers = sys.exc_info()[1]

            def checked_send(message: Any) -> Any:
                """Starlette sends a handler's response from inside its `except` clause."""
                if message.get("status", 0) >= SERVER_ERROR and sys.exc_info()[1] is not callers:
                    self._report(sys.exc_info()[1])
                return send(message)

            with Unseen():
                try:
                    await original(instance, scope, receive, checked_send)
                except Exception as error:
                    if scope["type"] != "lifespan":
                        self._report(error)
                    raise

        self._patches.set(application, "__call__", call)
