"""`kata ui`."""

import os
from importlib.util import find_spec

import click

from kata import Blocked, Invocation, KataError


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.pass_obj
def ui(kata: Invocation, port: int, no_open: bool) -> None:
    """Review, approve and land work in the browser."""
    if os.environ.get("KATA_RUN"):
        raise Blocked("Only a person can open the inbox, and KATA_RUN is set.", "Ask one to.", code="human-required")
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise KataError(
            "`kata ui` needs the ui extra, which is not installed.",
            'Run `pip install "/path/to/kata[ui]"` or `pip install "kata-engine[ui] @ git+URL"`.',
            code="missing-extra",
        )
    from kata_plugins.report.ui.server import serve

    def announce(address: str) -> None:
        kata.reply({"url": address}, address)
        kata.note("Whoever has this address can approve work. Press Ctrl-C to stop.")

    serve(kata.project.work_dir, port, announce, open_browser=not no_open)
