"""`kata next`."""

import click

from kata import Invocation
from kata_plugins.briefs.api import next_work


@click.command()
@click.argument("run", required=False)
@click.pass_obj
def next(kata: Invocation, run: str | None) -> None:
    """Print a run's work, and what has happened so far.

    RUN is an id, its start or `latest`. Leave it out if only one run can be meant.
    """
    brief = next_work(kata.project, run)
    kata.reply(brief, str(brief))
