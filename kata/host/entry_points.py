"""What installed packages offer to kata. Listing it imports none of them."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from kata.errors import KataError

PLUGINS = "kata.plugins"
COMMANDS = "kata.commands"
DISTRIBUTION = "kata-engine"
_DOCSTRING = re.compile(r"""\s*([rR]?("{3}|'{3}|"|')(?:\\.|[^\\])*?\2)""", re.DOTALL)


class EntryPoint(NamedTuple):
    group: str
    name: str
    package: str
    version: str
    summary: str
    #: The hooks that the entry point lists in brackets; empty when it doesn't say.
    hooks: tuple[str, ...]
    load: Callable[[], Any]
    #: What it points at, as `module:object`, with any brackets.
    target: str = ""

    @property
    def built_in(self) -> bool:
        return self.package == DISTRIBUTION

    def docstring(self) -> str:
        """That of the function that it points at, read from the source so that nothing is imported. Or nothing."""
        import ast
        from inspect import cleandoc

        module, _, name = self.target.partition("[")[0].strip().partition(":")
        with suppress(OSError, SyntaxError, ValueError):
            # Only the function's header and docstring are parsed, since `kata --help` reads every command's module.
            source = _source_of(module).decode()
            header = re.search(
                rf"^def {re.escape(name)}\(.*?:[ \t]*(?:#[^\n]*)?\r?\n", source, re.DOTALL | re.MULTILINE
            )
            literal = header and _DOCSTRING.match(source, header.end())
            if literal:
                return cleandoc(ast.literal_eval(literal[1]))
        return ""


def _source_of(module: str) -> bytes:
    from importlib.machinery import PathFinder
    from importlib.util import find_spec

    # Given a dotted name, `find_spec` would import the packages on the way.
    top, *inner = module.split(".")
    spec = find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    return Path(spec.origin).read_bytes() if spec and spec.origin else b""


def entry_points(group: str) -> list[EntryPoint]:
    """Kata's own first, then other packages', each by name."""
    return [entry for entry in _installed() if entry.group == group]


@cache
def _installed() -> list[EntryPoint]:
    from importlib.metadata import distributions

    found: dict[str, list[EntryPoint]] = {}
    for distribution in distributions():
        try:
            # Looking at the text first is quicker, and most packages have nothing for kata.
            if "[kata." not in (distribution.read_text("entry_points.txt") or ""):
                continue
            package, version, summary = _describe(
                distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
            )
        except (OSError, ValueError):
            continue
        try:
            offered = [
                EntryPoint(
                    entry.group, entry.name, package, version, summary, _hooks(entry.extras), entry.load, entry.value
                )
                for entry in distribution.entry_points
            ]
        except (AssertionError, AttributeError, TypeError, ValueError):
            # Its plugins' names are unknown, so the package stands in as one plugin that fails.
            offered = [EntryPoint(PLUGINS, package, package, version, summary, (), _malformed)]
        found.setdefault(package, offered)
    every = (entry for offered in found.values() for entry in offered)
    return sorted(every, key=lambda entry: (not entry.built_in, entry.name, entry.package))


def _describe(metadata: str) -> tuple[str, ...]:
    """A package's name, version and summary. A real mail parser would take longer than the rest of a command."""
    headers = dict(line.partition(": ")[::2] for line in metadata.partition("\n\n")[0].splitlines())
    return tuple(headers.get(key, "").strip() for key in ("Name", "Version", "Summary"))


def _hooks(extras: list[str]) -> tuple[str, ...]:
    return tuple(extra for extra in extras if extra.startswith("kata_"))


def _malformed() -> NoReturn:
    raise KataError("its entry points can't be read.", "Write each as `name = module` or `name = module:object`.")
