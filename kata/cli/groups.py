"""Command groups that take the global options anywhere, and import a command only when it is called."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kata.errors import KataError
from kata.host.entry_points import COMMANDS, EntryPoint, entry_points

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value and context.obj is not None and option.name in ("json", "verbose", "cwd"):
        setattr(context.obj, option.name, value)


def with_global_options(command: click.Command) -> click.Command:
    taken = {flag for parameter in command.params for flag in parameter.opts}
    settings: dict[str, dict[str, Any]] = {
        "--json": {"is_flag": True, "help": "Print one JSON document."},
        "--cwd": {"type": click.Path(file_okay=False, path_type=Path), "help": "Work as if started in this folder."},
        "--verbose": {"is_flag": True, "help": "Show tracebacks."},
        # The original kata's. Ours never prompts unasked and always speaks plainly.
        "--skip-prompts": {"is_flag": True, "hidden": True},
        "--plain": {"is_flag": True, "hidden": True},
    }
    command.params += [
        click.Option([flag], expose_value=False, callback=_remember, **options)
        for flag, options in settings.items()
        if flag not in taken
    ]
    if isinstance(command, click.Group) and not isinstance(command, Group):
        for inner in command.commands.values():
            with_global_options(inner)
    return command


class Group(click.Group):
    """Packages add to a group by an entry point named `<group>.<command>`, or to `kata` itself by a bare name."""

    def own_names(self) -> list[str]:
        return list(self.commands)

    def own_command(self, name: str) -> click.Command | None:
        return self.commands.get("delete" if name == "wasure" else name)  # The original kata's word for it.

    def own_summary(self, name: str) -> str:
        return self.commands[name].get_short_help_str(100)

    def offered(self) -> dict[str, list[EntryPoint]]:
        found: dict[str, list[EntryPoint]] = {}
        for entry in entry_points(COMMANDS):
            group, _, name = entry.name.rpartition(".")
            if (group or "kata") == self.name:
                found.setdefault(name, []).append(entry)
        return found

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*self.own_names(), *self.offered()]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = self.own_command(cmd_name) or _load(self.offered().get(cmd_name, []))
        return with_global_options(command) if command else None

    def summaries(self) -> dict[str, str]:
        rows = {name: self.own_summary(name) for name in self.own_names()}
        for name, (entry, *_) in self.offered().items():
            if name not in rows:
                rows[name] = click.Command(name, help=entry.docstring() or entry.summary).get_short_help_str(100)
        return rows

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries().items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Click's own imports every command it offers, so one broken package would leave nothing to complete."""
        from click.shell_completion import CompletionItem

        names = [
            CompletionItem(name, help=text) for name, text in self.summaries().items() if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)


def _load(offered: list[EntryPoint]) -> click.Command | None:
    if not offered:
        return None
    entry = offered[0]
    if len(offered) > 1 and not entry.built_in:
        packages = " and ".join(other.package for other in offered)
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
