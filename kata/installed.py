"""List the entry points that installed packages offer to kata, without importing the packages."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kata.errors import warn

if TYPE_CHECKING:
    import importlib_metadata

PLUGINS = "kata.plugins"
COMMANDS = "kata.commands"
API = "kata.api"
_DOCSTRING = re.compile(r"""\s*([rR]?("{3}|'{3}|"|')(?:\\.|[^\\])*?\2)""", re.DOTALL)


class EntryPoint(NamedTuple):
    group: str
    name: str
    #: What it points at, as `module:object`, with any brackets.
    target: str
    #: The hooks that it lists in brackets. It is empty when there are no brackets.
    hooks: tuple[str, ...]
    load: Callable[[], Any]
    built_in: bool
    distribution: "importlib_metadata.IDistribution"

    def metadata(self, field: str) -> str:
        """Return a field of the package's metadata, such as `Version`. The first call in a process is slow."""
        with suppress(OSError, ValueError):
            return str(self.distribution.metadata.get(field, ""))
        return ""

    @property
    def package(self) -> str:
        return self.metadata("Name")

    def docstring(self) -> str:
        """Return the docstring of the function that this points at, read from its source without importing it."""
        import ast
        from inspect import cleandoc

        module, _, name = self.target.partition("[")[0].strip().partition(":")
        with suppress(OSError, SyntaxError, ValueError):
            # Only the function's header and docstring are parsed, since `kata --help` reads every command's module.
            source = _source_of(module).decode()
            header = re.search(rf"(?ms)^def {re.escape(name)}\(.*?:[ \t]*(?:#[^\n]*)?\r?\n", source)
            literal = header and _DOCSTRING.match(source, header.end())
            if literal:
                return cleandoc(ast.literal_eval(literal[1]))
        return ""


def entry_points(group: str) -> list[EntryPoint]:
    """Return a group's entry points: kata's own first, then those of other packages, each sorted by name."""
    return [entry for entry in _installed() if entry.group == group]


@cache
def implementations(hook: str) -> list[Callable[..., Any]]:
    """Return the functions for a hook that is needed before the config is known, other packages' before kata's own.

    Only plugins whose entry point lists the hook are imported. `plugins.disabled` does not apply.
    """
    functions = []
    for entry in reversed(entry_points(PLUGINS)):
        if hook in entry.hooks:
            try:
                functions.append(getattr(entry.load(), hook))
            except Exception as error:
                warn(f"Plugin '{entry.name}' in {hook}: {error!r}. Fix or uninstall {entry.package}.")
    return functions


def published(name: str) -> Any:
    """Import what a package publishes under this name in the group `kata.api`. Return None if none does."""
    return next((entry.load() for entry in entry_points(API) if entry.name == name), None)


@cache
def _installed() -> list[EntryPoint]:
    from importlib_metadata import distributions

    found: dict[tuple[str, str], list[EntryPoint]] = {}
    for distribution in distributions():
        for entry in _offered_by(distribution):
            namesakes = found.setdefault((entry.group, entry.name), [])
            # A package can be on the path twice, and Python imports the first copy.
            if all(other.package != entry.package for other in namesakes):
                namesakes.append(entry)
            if len(namesakes) > 1:
                namesakes.sort(key=lambda namesake: namesake.package)
    return sorted(chain(*found.values()), key=lambda entry: (not entry.built_in, entry.name))


def _offered_by(distribution: "importlib_metadata.IDistribution") -> list[EntryPoint]:
    try:
        # Most packages offer nothing to kata, and searching the text is quicker than parsing it.
        if "[kata." not in (distribution.read_text("entry_points.txt") or ""):
            return []
        entries = distribution.entry_points
    except (OSError, TypeError, ValueError):
        warn(f"The entry points of {distribution.name} can't be read, so kata loads nothing from that package.")
        return []
    # Kata's own package is recognised by its program, since reading the package's name is slow.
    built_in = any(entry.value == "kata.cli.main:main" for entry in entries)
    offered = []
    for entry in entries:
        if entry.group in (PLUGINS, COMMANDS, API):
            hooks: tuple[str, ...] = ()
            with suppress(ValueError):  # A malformed target is reported when it is loaded.
                hooks = tuple(extra for extra in entry.extras if extra.startswith("kata_"))
            offered.append(EntryPoint(entry.group, entry.name, entry.value, hooks, entry.load, built_in, distribution))
    return offered


def _source_of(module: str) -> bytes:
    from importlib.machinery import PathFinder
    from importlib.util import find_spec

    # Given a dotted name, `find_spec` would import the packages on the way.
    top, *inner = module.split(".")
    spec = find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    return Path(spec.origin).read_bytes() if spec and spec.origin else b""
