"""`kata ui`."""

import click

from kata import Invocation, Project
from kata_plugins.commands.api import require_a_person, require_extra


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.pass_obj
def ui(kata: Invocation, port: int, no_open: bool) -> None:
    """Start, review and land work in the browser."""
    require_a_person("open the inbox")
    require_extra("ui", "starlette", "uvicorn")
    from kata_plugins.ui.server import serve

    def announce(address: str) -> None:
        kata.reply({"url": address}, address)
        kata.note("Whoever has this address can start and approve work. Press Ctrl-C to stop.")

    serve(Project.around(kata.cwd).work_dir, port, announce, open_browser=not no_open)
