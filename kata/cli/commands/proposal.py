"""`kata proposal`."""

from typing import Any

import click

from kata.cli.groups import Group
from kata.cli.invocation import Invocation
from kata.cli.options import PERCENT, Word
from kata.cli.views import show_proposals


@click.group(cls=Group)
def proposal() -> None:
    """List, accept or dismiss proposals. ID is an id or its start."""


@proposal.command("list")
@click.argument("named", metavar="[CYCLE]", required=False)
@click.option("--cycle", help="Default: the newest cycle that has had a cooldown.")
@click.option("--status", type=Word("open", "accepted", "dismissed"))
@click.pass_obj
def list_(kata: Invocation, named: str | None, cycle: str | None, status: str | None) -> None:
    """List a cycle's proposals in rank order."""
    found = [one for one in kata.project.proposals.all(cycle or named) if status in (None, one.status)]
    kata.reply(found, lambda: show_proposals(kata, found))


@proposal.command()
@click.argument("proposal", metavar="ID")
@click.option("--cycle", required=True, help="The cycle that takes the bet. In an active one it gets its run at once.")
@click.option("--kata", help="Default: that of the bet it came from.")
@click.option("-a", "--appetite", type=PERCENT, help="Default: the one it suggests.")
@click.pass_obj
def accept(kata: Invocation, /, **given: Any) -> None:
    """Make a bet of a proposal."""
    result = kata.project.proposals.accept(**given)
    bet = result.bet
    kata.reply(result, f"Accepted as bet {bet.id[:8]} (kata {bet.kata}, appetite {bet.appetite:g}%): {bet.label}")


@proposal.command()
@click.argument("proposal", metavar="ID")
@click.option("--reason")
@click.pass_obj
def dismiss(kata: Invocation, proposal: str, reason: str | None) -> None:
    """Set a proposal aside."""
    dismissed = kata.project.proposals.dismiss(proposal, reason=reason)
    kata.reply(dismissed, f"Dismissed: {dismissed.label}")
