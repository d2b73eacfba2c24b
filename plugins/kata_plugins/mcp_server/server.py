"""Speak the Model Context Protocol on stdin and stdout."""

import json
import os
import signal
import sys
import threading
from functools import partial
from pathlib import Path
from typing import NoReturn

import anyio
from anyio import to_thread
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from kata import __version__
from kata_plugins.mcp_server.replies import reply, route_warnings
from kata_plugins.mcp_server.tools import TOOLS, input_schema

_INSTRUCTIONS = (
    "Start a task with begin, or take up a run with next. Do the step, then call done, until the run is complete. "
    "The step_ and stage_ tools are for parallel flavors. "
    "Omitted stage, flavor and step arguments mean the current ones. "
    "Never approve a gate or trust a plugin yourself, by any means: ask a person."
)


def serve(folder: Path) -> NoReturn:
    """Serve until the client hangs up, then end the process.

    An orderly exit would wait for every call's thread. Ending at once is safe:
    kata's writes survive a crash, and a gate command is killed when the process that started it is gone.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    route_warnings()
    anyio.run(_converse, folder)
    sys.stderr.flush()
    os._exit(0)


async def _converse(folder: Path) -> None:
    # Apart from the default pool, which the transport needs for reading and writing.
    threads = anyio.CapacityLimiter(64)

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        abandoned = threading.Event()
        work = partial(reply, folder, params.name, params.arguments or {}, abandoned.is_set)
        try:
            document, failed = await to_thread.run_sync(work, abandon_on_cancel=True, limiter=threads)
        finally:
            abandoned.set()  # If the call was cancelled, its thread is still at work.
        text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
        # A hand-written file can hold half of a surrogate pair, which the transport could not encode.
        if (safe := text.encode(errors="replace").decode()) != text:
            document = json.loads(safe)
        content = types.TextContent(type="text", text=safe)
        return types.CallToolResult(content=[content], structured_content=document, is_error=failed)

    server = Server(
        "kata", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=_list_tools, on_call_tool=call_tool
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _list_tools(_: object, __: object) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=name,
            description=" ".join((tool.__doc__ or "").split()),
            input_schema=input_schema(tool),
            # No tool deletes a record, and none lets its caller name a command or an address.
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False
            ),
        )
        for name, tool in TOOLS.items()
    ]
    return types.ListToolsResult(tools=tools)
