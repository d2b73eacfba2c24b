"""List commands for `--help` and for completion without importing them, and find those whose names clash."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from inspect import cleandoc
from pathlib import Path
from typing import cast

import click

from kata import CommandGroup, EntryPoint, KataError, entry_points

_SECTIONS = {
    "daily": "Every day",
    "start": "Start",
    "work": "Do the work",
    "review": "Review",
    "improve": "Plan and improve",
    "moves": "One move at a time",
    "more": "More",
}
_DOCSTRING = re.compile(r"""\s*([rR]?("{3}|'{3}|"|')(?:\\.|[^\\])*?\2)""", re.DOTALL)


def summaries(group: CommandGroup) -> dict[str, dict[str, str]]:
    """Return each command's summary by its name, under its heading. Only `kata` itself has several headings."""
    described = dict(group.commands)
    for name, entry in group.listed().items():
        described[name] = click.Command(name, help=_docstring(entry) or entry.metadata("Summary"))
    sections = _by_section(group.listed()) if group.name == "kata" else {"Commands": list(described)}
    return {
        heading: {name: described[name].get_short_help_str(100) for name in names}
        for heading, names in sections.items()
    }


def command_conflicts(ctx: click.Context) -> Iterator[str]:
    """Yield a message for each installed command whose name is taken, or whose group does not exist."""
    entries, root = entry_points("kata.commands"), cast(CommandGroup, ctx.find_root().command)
    owners = {entry.name: "kata" for entry in entries if entry.built_in}
    for entry in sorted((entry for entry in entries if not entry.built_in), key=lambda entry: entry.package):
        group_name, _, name = entry.name.rpartition(".")
        try:
            group = root.get_command(ctx, group_name) if group_name else root
        except KataError as error:
            yield error.message
            continue
        if not isinstance(group, CommandGroup):
            yield f"{entry.package} adds the command '{entry.name}', but kata has no group '{group_name}'. Rename it."
        elif name in group.commands or entry.name in owners:
            owner = owners.get(entry.name, "kata")
            yield f"{entry.package} adds the command '{entry.name}', which {owner} has too. Rename one of them."
        owners.setdefault(entry.name, entry.package)


def _by_section(entries: dict[str, EntryPoint]) -> dict[str, list[str]]:
    """Return the commands' names under each heading. Those with no position come last in their section."""

    def position(name: str) -> float:
        return next((int(word) for word in entries[name].brackets if word.isdecimal()), float("inf"))

    sections: dict[str, list[str]] = {}
    for name in sorted(entries, key=position):
        section = next((word for word in entries[name].brackets if word in _SECTIONS), "more")
        sections.setdefault(section, []).append(name)
    return {heading: sections[section] for section, heading in _SECTIONS.items() if section in sections}


def _docstring(entry: EntryPoint) -> str:
    """Return the docstring of the function that the entry points at, read from its source without importing it."""
    module, _, name = entry.target.partition("[")[0].strip().partition(":")
    with suppress(OSError, SyntaxError, ValueError):
        # Only the function's header and docstring are parsed, since `kata --help` reads every command's module.
        source = _source_of(module).decode()
        header = re.search(rf"(?ms)^def {re.escape(name)}\(.*?:[ \t]*(?:#[^\n]*)?\r?\n", source)
        literal = header and _DOCSTRING.match(source, header.end())
        if literal:
            return cleandoc(ast.literal_eval(literal[1]))
    return ""


def _source_of(module: str) -> bytes:
    # Given a dotted name, `find_spec` would import the packages on the way.
    top, *inner = module.split(".")
    spec = find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    return Path(spec.origin).read_bytes() if spec and spec.origin else b""
