"""The group of commands. It finds them by their entry points, and imports one only when it is called."""

from collections import ChainMap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kata.errors import KataError
from kata.installed import COMMANDS, EntryPoint, entry_points, published
from kata.version import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_GLOBAL_OPTIONS: dict[str, dict[str, Any]] = {
    "--json": {"is_flag": True, "help": "Print one JSON document."},
    "--cwd": {"type": click.Path(file_okay=False, path_type=Path), "help": "Work as if started in this folder."},
    "--verbose": {"is_flag": True, "help": "Show tracebacks."},
    # Scripts for the TypeScript kata pass these two. They have no effect.
    "--skip-prompts": {"is_flag": True, "hidden": True},
    "--plain": {"is_flag": True, "hidden": True},
}


class CommandGroup(click.Group):
    """A click group to which any package can add, by a `kata.commands` entry point named `<group>.<command>`."""

    def _offered(self) -> dict[str, list[EntryPoint]]:
        """Return this group's entry points by command name. A name with no dot belongs to `kata` itself."""
        found: dict[str, list[EntryPoint]] = {}
        for entry in entry_points(COMMANDS):
            group, _, name = entry.name.rpartition(".")
            if (group or "kata") == self.name:
                found.setdefault(name, []).append(entry)
        return found

    def listed(self) -> dict[str, EntryPoint]:
        """Return the entry point of each command that a package adds to this group, without aliases."""
        offered = {name: entries[0] for name, entries in self._offered().items() if name not in self.commands}
        return {name: entry for name, entry in offered.items() if "alias" not in entry.brackets}

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of the commands, without aliases."""
        return [*self.commands, *self.listed()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return the command, with the global options added. This imports its module."""
        command = self.commands.get(cmd_name) or _load(self._offered().get(cmd_name, []))
        return _with_global_options(command) if command else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands without importing them. Those of `kata` itself are put in sections."""
        sections = published("CommandGroup.summaries")(self)
        width = max(map(len, self.list_commands(ctx)), default=0)
        for heading, summaries in sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in summaries.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Complete a name without importing any command, so that one broken package does not stop completion."""
        from click.shell_completion import CompletionItem

        summaries = ChainMap(*published("CommandGroup.summaries")(self).values())
        matching = [name for name in self.list_commands(ctx) if name.startswith(incomplete)]
        names = [CompletionItem(name, help=summaries[name]) for name in matching]
        return names + click.Command.shell_complete(self, ctx, incomplete)


def _load(offered: list[EntryPoint]) -> click.Command | None:
    """Import the command. Kata's own wins over another package's, but two other packages are an error."""
    if not offered:
        return None
    entry = offered[0]
    if len(offered) > 1 and not entry.built_in:
        packages = " and ".join(sorted(other.package for other in offered))
        raise KataError(
            f"{packages} both add a command '{entry.name}'.", "Uninstall or rename one.", code="plugin-failed"
        )
    from kata.host.isolation import isolated

    def fail(problem: str, _: str) -> None:
        message = f"The command '{entry.name}' of {entry.package} can't be loaded: {problem}"
        raise KataError(message, "Fix or uninstall that package.", code="plugin-failed")

    with isolated(fail):
        command = entry.load()
        if not isinstance(command, click.Command):
            raise KataError("its entry point is not a click command.")
    return command


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value and context.obj is not None and option.name in ("json", "verbose", "cwd"):
        setattr(context.obj, option.name, value)


def _with_global_options(command: click.Command) -> click.Command:
    taken = {flag for parameter in command.params for flag in parameter.opts}
    command.params += [
        click.Option([flag], expose_value=False, callback=_remember, **options)
        for flag, options in _GLOBAL_OPTIONS.items()
        if flag not in taken
    ]
    if isinstance(command, click.Group) and not isinstance(command, CommandGroup):
        for inner in command.commands.values():
            _with_global_options(inner)
    return command


@click.group(
    "kata", cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, "-V", "--version", message="kata %(version)s")
def root() -> None:
    """Prove what a change does, and hold coding agents to that proof.

    A run is one piece of work, from `begin` to `land`. Name one by the start of its id, or as `latest`.
    """


_with_global_options(root)
