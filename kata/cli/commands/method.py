"""`kata method`."""

import click

from kata.cli.groups import Group
from kata.cli.invocation import Invocation


@click.group(cls=Group)
def method() -> None:
    """See how the method has changed, undo a change, or upgrade it."""


@method.command()
@click.option("--diff", "with_diff", is_flag=True, help="Show what each change did.")
@click.pass_obj
def log(kata: Invocation, with_diff: bool) -> None:
    """List the changes to the method, oldest first, each with its reason."""
    changes = kata.project.method
    entries = changes.log()

    def show() -> None:
        for entry in entries:
            reverted = f", reverted {entry.reverted_at.astimezone():%Y-%m-%d}" if entry.reverted_at else ""
            kata.say(f"{entry.id[:8]}  {entry.applied_at.astimezone():%Y-%m-%d}{reverted}")
            kata.say("\n".join(f"    {line}" for line in entry.reason.splitlines()))
            if with_diff:
                kata.say(changes.diff(entry))
        kata.say(f"{'' if entries else 'No change is logged. '}The method's version is {changes.version()}.")

    kata.reply(entries, show)


@method.command()
@click.argument("change", metavar="ID")
@click.pass_obj
def revert(kata: Invocation, change: str) -> None:
    """Undo a logged change, unless what it wrote was edited since."""
    entry = kata.project.method.revert(change)
    kata.reply(entry, f"Change {entry.id[:8]} is reverted: {entry.reason.splitlines()[0]}")
