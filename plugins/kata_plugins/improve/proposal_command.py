"""`kata proposal`."""

from collections import Counter
from typing import Any

import click

from kata import CommandGroup, Invocation, Proposal, to_json
from kata_plugins.commands.api import PERCENT, Word, command_for, show_proposals
from kata_plugins.executors.api import Choice, usual_choice


@click.group(cls=CommandGroup)
def proposal() -> None:
    """Read, apply, accept or dismiss proposals. ID is an id or its start."""


@proposal.command("list")
@click.argument("named", metavar="[CYCLE]", required=False)
@click.option("--cycle", help="Only those of this cycle's cooldown.")
@click.option("--status", type=Word("open", "accepted", "applied", "dismissed"), help="Only those with this status.")
@click.pass_obj
def list_(kata: Invocation, named: str | None, cycle: str | None, status: str | None) -> None:
    """List the last cooldown's proposals and all that are open, the most urgent first."""
    found = [one for one in kata.project.proposals.all(cycle or named) if status in (None, one.status)]
    kata.reply(found, lambda: show_proposals(kata, found))


@proposal.command()
@click.argument("proposal", metavar="ID")
@click.pass_obj
def show(kata: Invocation, proposal: str) -> None:
    """Show a proposal's evidence, and the change to the method that it carries."""
    found, method = kata.project.proposals.get(proposal), kata.project.method
    applied = [entry for entry in method.log() if entry.id == found.change_id]
    change = applied[0] if applied else found.change
    diff = method.diff(change) if change else None
    lines = [f"{found.label} ({found.source}, {found.status})", "", found.rationale]
    for text, count in Counter(evidence.text for evidence in found.evidence).items():
        item = "  - " + text.replace("\n", "\n      ")
        lines.append(f"{item} ({count} times)" if count > 1 else item)
    if found.evidence_total > len(found.evidence):
        lines.append(f"  and {found.evidence_total - len(found.evidence)} more")
    if diff is None:
        lines += ["", *_ways_without_a_change(kata, found)]
    elif applied:
        lines += ["", diff, "", f"To undo it: kata method revert {applied[0].id[:8]}"]
    elif diff:
        trial = [f"To try it first: {command_for(kata.project, found)}"] if found.trial_kata else []
        lines += ["", diff, "", *trial, f"To make it: kata proposal apply {found.id[:8]}"]
    else:
        lines += ["", "The method already has this change."]
    kata.reply({**to_json(found), "diff": diff}, "\n".join(lines))


def _ways_without_a_change(kata: Invocation, found: Proposal) -> list[str]:
    short_id = found.id[:8]
    worker = " --executor NAME" if usual_choice(kata.project) is None else ""
    lines = [f"It carries no change. To have one written: kata proposal draft {short_id}{worker}"]
    if found.status == "open" and found.needs_draft:
        lines.append(f"If you change the method yourself, or leave it: kata proposal dismiss {short_id}")
    elif found.status == "open":
        lines.append(f"To make a bet of it: kata proposal accept {short_id}")
    return lines


@proposal.command()
@click.argument("proposal", metavar="ID")
@click.pass_obj
def apply(kata: Invocation, proposal: str) -> None:
    """Check and make the change to the method that a proposal carries. For a person only."""
    entry = kata.project.method.apply(proposal)
    kata.reply(entry, f"Applied as change {entry.id[:8]}. To undo it: kata method revert {entry.id[:8]}")


@proposal.command()
@click.argument("proposal", metavar="ID")
@click.option("--cycle", help="The cycle that takes the bet. Default: the newest open one, or a new one.")
@click.option("--kata", help="The kata that the bet follows. Default: that of the bet it came from.")
@click.option("-a", "--appetite", type=PERCENT, help="The bet's share of the budget. Default: the one suggested.")
@click.pass_obj
def accept(kata: Invocation, /, **given: Any) -> None:
    """Make a bet of a proposal."""
    result = kata.project.proposals.accept(**given)
    bet = result.bet
    share = "" if kata.project.cycles.get(result.cycle_id).is_unplanned else f", appetite {bet.appetite:g}%"
    lines = [f"Accepted as bet {bet.id[:8]} (kata {bet.kata}{share}): {bet.label}"]
    if bet.run_id:
        # A new run has no worker to recall, so only one that the config names needs no flag.
        worker = "" if usual_choice(kata.project) == Choice() else " --executor NAME"
        lines.append(f"Next: kata next {bet.run_id[:8]}, or kata run drive {bet.run_id[:8]}{worker}")
    kata.reply(result, "\n".join(lines))


@proposal.command()
@click.argument("proposal", metavar="ID")
@click.option("--reason", help="Why. It is kept with the proposal.")
@click.pass_obj
def dismiss(kata: Invocation, proposal: str, reason: str | None) -> None:
    """Turn a proposal down. It comes back only with new evidence."""
    dismissed = kata.project.proposals.dismiss(proposal, reason=reason)
    kata.reply(dismissed, f"Dismissed: {dismissed.label}")
