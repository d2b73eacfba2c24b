"""The top-level commands. `--help` is written from this table, so it imports none of them."""

from importlib import import_module

import click

from kata.cli.groups import Group, with_global_options
from kata.version import __version__

#: Each command is the function of that name in the module of that name in `kata.cli.commands`.
_BY_SECTION = {
    "start": {"init": "Set up kata in this folder."},
    "work": {
        "next": "Print a run's work, and what has happened so far.",
        "done": "Record a step's files, check its gates and print the next work.",
        "ask": "Stop a run to ask a person something.",
    },
    "review": {
        "status": "Show what waits for a person, and how the runs stand.",
        "approve": "Clear a gate that waits.",
        "reject": "Say no to a gate that waits, and send the work back.",
        "run": "Look at a bet's run; drive, rework or land it.",
    },
    "improve": {
        "cycle": "Plan a cycle of bets; start, drive or land it.",
        "cooldown": "Close a cycle and propose work for the next.",
        "proposal": "Read, apply, accept or dismiss proposals.",
        "method": "See, try or undo changes to the method, or upgrade it.",
        "knowledge": "Add to and search what the project has learned.",
    },
    "moves": {
        "stage": "Start, complete or skip a stage of a run.",
        "step": "Get the next step, pass its gates, or define one.",
        "flavor": "Look at, check, define or skip a flavor.",
        "artifact": "Record the files that steps produce.",
        "decision": "Record decisions and how they turned out.",
        "gap": "Record what the method did not cover.",
        "usage": "Record tokens and cost.",
        "gate": "Set a gate, or list those that wait.",
    },
    "more": {
        "doctor": "Check every file, and make safe repairs.",
        "plugins": "List, trust or write plugins.",
        "schema": "Print the JSON Schema of a hand-written file.",
    },
}
_HEADINGS = {
    "start": "Start",
    "work": "Do the work",
    "review": "Review and land",
    "improve": "Plan and improve",
    "moves": "One move at a time",
    "more": "More",
}
COMMANDS = {name: summary for section in _BY_SECTION.values() for name, summary in section.items()}
ALIASES = {
    "rei": "init",
    "keiko": "cycle",
    "gyo": "stage",
    "waza": "step",
    "ryu": "flavor",
    "maki": "artifact",
    "kime": "decision",
    "mon": "gate",
    "hai": "approve",
    "ma": "cooldown",
    "bunkai": "knowledge",
}


class _Root(Group):
    def own_names(self) -> list[str]:
        return list(COMMANDS)

    def own_summary(self, name: str) -> str:
        return COMMANDS[name]

    def own_command(self, name: str) -> click.Command | None:
        name = ALIASES.get(name, name)
        return getattr(import_module(f"kata.cli.commands.{name}"), name) if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """A package's entry point may name its command's section in brackets."""
        summaries = self.summaries()
        sections = {section: list(commands) for section, commands in _BY_SECTION.items()}
        for name, (entry, *_) in self.offered().items():
            if name not in COMMANDS:
                sections[next((word for word in sections if f"[{word}]" in entry.target), "more")].append(name)
        width = max(map(len, summaries))
        for section, names in sections.items():
            with formatter.section(_HEADINGS[section]):
                formatter.write_dl([(name.ljust(width), summaries[name]) for name in names])


@click.group("kata", cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "-V", "--version", message="kata %(version)s")
def root() -> None:
    """Make coding agents follow a method, and improve the method from the record."""


with_global_options(root)
