"""`kata plugins`."""

from collections.abc import Iterator

import click

from kata.cli.groups import Group
from kata.cli.invocation import Invocation
from kata.cli.root import ALIASES, root
from kata.errors import warn
from kata.host.entry_points import COMMANDS, entry_points
from kata.project import Project


@click.group(cls=Group)
def plugins() -> None:
    """List, trust or write plugins."""


@plugins.command("list")
@click.pass_obj
def list_(kata: Invocation) -> None:
    """List the plugins, and say why any is not active."""
    project = Project.around(kata.cwd)
    found = project.plugins.all()
    for conflict in _command_conflicts():
        warn(conflict)
    for name in sorted({*project.config.plugins.required} - {plugin.name for plugin in found}):
        warn(f"`plugins.required` names '{name}', which is not an installed plugin.")

    def show() -> None:
        rows = (
            [p.name, p.version, p.origin, p.state, " ".join(h.removeprefix("kata_") for h in p.hooks)] for p in found
        )
        kata.table(["Plugin", "Version", "Origin", "State", "Hooks"], rows)
        for plugin in found:
            if plugin.reason:
                kata.say(f"\n{plugin.name}: {plugin.reason}")

    kata.reply(found, show)


@plugins.command()
@click.pass_obj
def hooks(kata: Invocation) -> None:
    """List the hooks, each with its implementations in call order."""
    found = Project.around(kata.cwd).plugins.hooks()
    blocks = (f"{h.signature}\n  {h.summary}\n  Called: {', '.join(h.implementations) or 'nobody'}" for h in found)
    kata.reply(found, "\n\n".join(blocks))


@plugins.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.pass_obj
def trust(kata: Invocation, files: tuple[str, ...]) -> None:
    """Let files in .kata/plugins/ run, until they change. Default: all of them.

    They then run with all your rights, so read them first.
    """
    trusted = kata.project.plugins.trust(files)
    lines = [f"Trusted {one.file}\n  sha256 {one.sha256}" for one in trusted]
    kata.reply(trusted, "\n".join(lines) or "There are no files in .kata/plugins/.")


def _command_conflicts() -> Iterator[str]:
    owners: dict[str, str] = {}
    for entry in entry_points(COMMANDS):
        group_name, _, name = entry.name.rpartition(".")
        group = root.own_command(group_name) if group_name else root
        if not isinstance(group, Group):
            yield f"{entry.package} adds the command '{entry.name}', but kata has no group '{group_name}'. Rename it."
        elif name in group.own_names() or entry.name in ALIASES or entry.name in owners:
            owner = owners.get(entry.name, "kata")
            yield f"{entry.package} adds the command '{entry.name}', which {owner} has too. Rename one of them."
        owners.setdefault(entry.name, entry.package)
