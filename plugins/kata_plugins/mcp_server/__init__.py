"""`kata mcp`: serve the project to an agent over the Model Context Protocol."""

import click

from kata import Invocation
from kata_plugins.commands.api import require_extra


@click.command()
@click.pass_obj
def mcp(kata: Invocation) -> None:
    """Serve this project's runs as MCP tools, on stdin and stdout."""
    require_extra("mcp", "mcp")
    from kata_plugins.mcp_server.server import serve

    serve(kata.cwd.resolve())
