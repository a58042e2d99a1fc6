"""Debugs a Python program through the official Python client, and prints what it saw as JSON.

Usage: session.py auto|legacy stdio|http|sse SERVER PROGRAM, where SERVER is the executable or a URL.
"""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack
from typing import Any

from mcp.client import Client
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client


async def debug(mode: str, way: str, server: str, program: str) -> dict[str, Any]:
    transport = {
        "stdio": lambda: stdio_client(StdioServerParameters(command=server, env=dict(os.environ))),
        "http": lambda: server,
        "sse": lambda: sse_client(server),
    }[way]()
    updates: asyncio.Queue[str] = asyncio.Queue()

    async def on_message(message: Any) -> None:
        if getattr(message, "method", None) == "notifications/resources/updated":
            updates.put_nowait(str(message.params.uri))

    async with Client(transport, mode=mode, message_handler=on_message) as client, AsyncExitStack() as stack:

        async def call(name: str, **arguments: Any) -> Any:
            return json.loads((await client.call_tool(name, arguments)).content[0].text)

        tools = (await client.list_tools()).tools
        stop = await call("debug_command", command=f"python {program}", breakpoints=[{"file": program, "line": 3}])
        session = stop["sessionId"]
        doubled = await call("evaluate_expression", sessionId=session, expression="total * 2")
        refusal = await client.call_tool("evaluate_expression", {"sessionId": session, "expression": "nope"})
        uri = f"debug://sessions/{session}/output"
        if mode == "legacy":
            await client.subscribe_resource(uri)
        else:
            subscription = await stack.enter_async_context(client.listen(resource_subscriptions=[uri]))
        end = await call("continue_execution", sessionId=session)
        updated = await updates.get() if mode == "legacy" else (await subscription.__anext__()).uri
        seen = {
            "revision": client.protocol_version,
            "listed": any(tool.name == "debug_command" for tool in tools),
            "line": stop["location"]["line"],
            "total": stop["locals"]["total"],
            "doubled": doubled["result"],
            "refused": refusal.is_error,
            "exitCode": end["exitCode"],
            "updated": updated == uri,
            "transcript": (await client.read_resource(uri)).contents[0].text,
        }
        await call("close_debug_session", sessionId=session)
        return seen


print(json.dumps(asyncio.run(asyncio.wait_for(debug(*sys.argv[1:]), 120))))
