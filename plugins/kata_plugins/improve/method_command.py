"""`kata method`."""

import click

from kata import CommandGroup, Invocation, to_json
from kata_plugins.improve.effects import known_effects
from kata_plugins.improve.upgrade import Upgrade


@click.group(cls=CommandGroup)
def method() -> None:
    """See, try or undo changes to the method, or upgrade it."""


@method.command()
@click.option("--diff", "with_diff", is_flag=True, help="Show what each change did.")
@click.pass_obj
def log(kata: Invocation, with_diff: bool) -> None:
    """List the changes to the method, oldest first, each with its reason and whether it helped."""
    changes = kata.project.method
    entries = changes.log()
    effects = known_effects(kata.project.store, entries)

    def show() -> None:
        for entry in entries:
            reverted = f", reverted {entry.reverted_at.astimezone():%Y-%m-%d}" if entry.reverted_at else ""
            kata.say(f"{entry.id[:8]}  {entry.applied_at.astimezone():%Y-%m-%d}{reverted}")
            kata.say("\n".join(f"    {line}" for line in entry.reason.splitlines()))
            if entry.id in effects:
                kata.say(f"    {effects[entry.id].words(entry)}")
            if with_diff:
                kata.say(changes.diff(entry))
        kata.say(f"{'' if entries else 'No change is logged. '}The method's version is {changes.version()}.")

    kata.reply([{**to_json(entry), "effect": effects.get(entry.id)} for entry in entries], show)


@method.command()
@click.argument("change", metavar="ID")
@click.pass_obj
def revert(kata: Invocation, change: str) -> None:
    """Undo a logged change, unless what it wrote was edited since."""
    entry = kata.project.method.revert(change)
    kata.reply(entry, f"Change {entry.id[:8]} is reverted: {entry.reason.splitlines()[0]}")


@method.command()
@click.pass_obj
def diff(kata: Invocation) -> None:
    """Show what `method upgrade` would do. Changes nothing."""
    plan = kata.project.method.upgrade(dry_run=True)
    diffs = [f"{file.diff}\n" for file in plan.files if file.diff]
    onward = ["To make these changes: kata method upgrade"] if plan.files else []
    kata.reply(plan, "\n".join([*diffs, *_listing(plan), *onward]))


@method.command()
@click.option("--keep", multiple=True, metavar="FILE", help="Leave this file as you have it. May be repeated.")
@click.option("--take", multiple=True, metavar="FILE", help="Use the methodology's version. May be repeated.")
@click.pass_obj
def upgrade(kata: Invocation, keep: tuple[str, ...], take: tuple[str, ...]) -> None:
    """Update the installed prompts, steps and flavors, and keep your edits."""
    done = kata.project.method.upgrade(keep=keep, take=take)
    onward = [f"To undo this: kata method revert {done.change_id[:8]}"] if done.change_id else []
    kata.reply(done, "\n".join([*_listing(done), *onward]))


def _listing(upgrade: Upgrade) -> list[str]:
    remarks = {"deleted": " (it stays deleted)", "retired": " (no longer shipped; it stays as your own)"}
    lines = [f"{file.action:9}{file.path}{remarks.get(file.action, '')}" for file in upgrade.files if not file.conflict]
    lines += [f"{'set':9}config.json: {key}" for key in upgrade.settings]
    conflicts = [f"conflict {file.path}: {file.conflict}" for file in upgrade.files if file.conflict]
    if conflicts:
        conflicts.append(
            "A file in conflict is left as it is. `kata method diff` shows what the methodology changed in it.\n"
            "Copy over what you want and run `kata method upgrade --keep FILE`, or drop your edits with `--take FILE`."
        )
    return [*lines, *conflicts] or [f"The method is up to date with {upgrade.methodology}."]
