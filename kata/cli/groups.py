"""The group of commands. It finds them by their entry points, and imports one only when it is called."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kata.errors import KataError
from kata.installed import COMMANDS, EntryPoint, entry_points
from kata.version import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_SECTIONS = {
    "start": "Start",
    "work": "Do the work",
    "review": "Review and land",
    "improve": "Plan and improve",
    "moves": "One move at a time",
    "more": "More",
}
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

    def _listed(self) -> dict[str, EntryPoint]:
        offered = {name: entries[0] for name, entries in self._offered().items() if name not in self.commands}
        return {name: entry for name, entry in offered.items() if "alias" not in _brackets(entry)}

    def _summaries(self) -> dict[str, str]:
        described = dict(self.commands)
        for name, entry in self._listed().items():
            described[name] = click.Command(name, help=entry.docstring() or entry.metadata("Summary"))
        return {name: command.get_short_help_str(100) for name, command in described.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of the commands, without aliases."""
        return [*self.commands, *self._listed()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return the command, with the global options added. This imports its module."""
        command = self.commands.get(cmd_name) or _load(self._offered().get(cmd_name, []))
        return _with_global_options(command) if command else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands without importing them. Those of `kata` itself are put in sections."""
        summaries = self._summaries()
        sections = _by_section(self._listed()) if self is root else {"Commands": list(summaries)}
        width = max(map(len, summaries), default=0)
        for heading, names in sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summaries[name]) for name in names])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Complete a name without importing any command, so that one broken package does not stop completion."""
        from click.shell_completion import CompletionItem

        names = [
            CompletionItem(name, help=text) for name, text in self._summaries().items() if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)


def command_conflicts() -> Iterator[str]:
    """Yield a message for each installed command whose name is taken, or whose group does not exist."""
    entries = entry_points(COMMANDS)
    owners = {entry.name: "kata" for entry in entries if entry.built_in}
    for entry in sorted((entry for entry in entries if not entry.built_in), key=lambda entry: entry.package):
        group_name, _, name = entry.name.rpartition(".")
        try:
            group = _load(root._offered().get(group_name, [])) if group_name else root
        except KataError as error:
            yield error.message
            continue
        if not isinstance(group, CommandGroup):
            yield f"{entry.package} adds the command '{entry.name}', but kata has no group '{group_name}'. Rename it."
        elif name in group.commands or entry.name in owners:
            owner = owners.get(entry.name, "kata")
            yield f"{entry.package} adds the command '{entry.name}', which {owner} has too. Rename one of them."
        owners.setdefault(entry.name, entry.package)


def _brackets(entry: EntryPoint) -> list[str]:
    """Return the words in brackets after an entry point, such as `work` and `2` for `module:command [work, 2]`."""
    return entry.target.partition("[")[2].replace("]", " ").replace(",", " ").split()


def _by_section(entries: dict[str, EntryPoint]) -> dict[str, list[str]]:
    """Return the commands' names under each heading. Those with no position come last in their section."""

    def position(name: str) -> float:
        return next((int(word) for word in _brackets(entries[name]) if word.isdecimal()), float("inf"))

    sections: dict[str, list[str]] = {}
    for name in sorted(entries, key=position):
        section = next((word for word in _brackets(entries[name]) if word in _SECTIONS), "more")
        sections.setdefault(section, []).append(name)
    return {heading: sections[section] for section, heading in _SECTIONS.items() if section in sections}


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
    """Make coding agents follow a method, and improve the method from the record."""


_with_global_options(root)
