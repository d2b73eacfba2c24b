"""A server's tool as one of the agent's own."""

import asyncio
import json
from typing import Any

from mcp import MCPError, types
from pydantic import RootModel

from kata_agent.loop.control import Cancelled, unless_cancelled
from kata_agent.mcp_client.connection import Connection
from kata_agent.mcp_client.schemas import split_schema
from kata_agent.toolkit.tool import Action, Output, Tool, ToolContext, ToolError


class Arguments(RootModel[dict[str, Any]]):
    """The server checks them against its own schema."""


def as_tool(name: str, listed: types.Tool, connection: Connection, *, is_first: bool) -> Tool[Arguments]:
    """The first tool carries the server's instructions, so they come and go with its tools and have no more weight."""

    async def run(given: Arguments, context: ToolContext) -> Output:
        await context.approve(Action(name, preview=json.dumps(given.root, indent=2, ensure_ascii=False)))
        if context.cancel.is_set():
            raise ToolError("Interrupted.")
        if connection.client is None:
            raise ToolError(f"MCP server {connection.name} is no longer connected.")

        async def report(progress: float, total: float | None, message: str | None) -> None:
            context.progress((message or f"{progress:g}" + (f"/{total:g}" if total else "")) + "\n")

        call = connection.client.call_tool(listed.name, given.root, progress_callback=report)
        try:
            result = await unless_cancelled(asyncio.wait_for(call, connection.timeout), context.cancel)
        except Cancelled:
            raise ToolError("Interrupted.") from None
        except TimeoutError:
            raise ToolError(f"MCP server {connection.name} gave no answer in {connection.timeout:g} s.") from None
        except MCPError as error:
            raise ToolError(f"MCP server {connection.name}: {error}") from None
        return Output(_text(result), is_error=result.is_error)

    schema, rules = split_schema(listed.input_schema)
    description = listed.description or listed.title or listed.name
    if rules:
        description += f"\n\nThe arguments must also fit this schema: {json.dumps(rules, ensure_ascii=False)}"
    if is_first and connection.client and connection.client.instructions:
        description += f"\n\nAbout all tools of the server {connection.name}:\n{connection.client.instructions}"
    return Tool(name, description, Arguments, run, schema=schema)


def _text(result: types.CallToolResult) -> str:
    parts = [_block(block) for block in result.content]
    if result.structured_content is not None and not _is_shown(result.structured_content, parts):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or "(no output)"


def _is_shown(data: object, parts: list[str]) -> bool:
    """Most servers repeat their data as text, whole or without a wrapper such as `{"result": ...}`."""
    if not parts:
        return False
    values = [_as_value(part) for part in parts]
    shown = [parts, values, *parts, *values]
    is_wrapped = isinstance(data, dict) and len(data) == 1 and next(iter(data.values())) in shown
    return is_wrapped or data in shown


def _as_value(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _block(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[Resource {block.name}: {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[Resource {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource():
            return f"[Binary resource {block.resource.uri}, not shown]"
        case _:
            return f"[{block.mime_type} content, not shown]"
