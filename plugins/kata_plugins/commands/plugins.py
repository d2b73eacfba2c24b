"""`kata plugins`."""

import click

from kata import CommandGroup, Invocation, Project, warn
from kata_plugins.commands.listing import command_conflicts


@click.group(cls=CommandGroup)
def plugins() -> None:
    """List, trust or write plugins."""


@plugins.command("list")
@click.pass_obj
def list_(kata: Invocation) -> None:
    """List the plugins, and say why any is not active."""
    project = Project.around(kata.cwd)
    found = project.plugins.all()
    for conflict in command_conflicts(click.get_current_context()):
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
