"""What installed packages offer to kata. Listing it imports none of them."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, NoReturn

from kata.errors import KataError

PLUGINS = "kata.plugins"
COMMANDS = "kata.commands"
DISTRIBUTION = "kata-engine"


class EntryPoint(NamedTuple):
    group: str
    name: str
    package: str
    version: str
    summary: str
    #: The hooks that the entry point lists in brackets; empty when it doesn't say.
    hooks: tuple[str, ...]
    load: Callable[[], Any]

    @property
    def built_in(self) -> bool:
        return self.package == DISTRIBUTION


def offers(group: str) -> list[EntryPoint]:
    """Kata's own first, then other packages', each by name."""
    return [offer for offer in _installed() if offer.group == group]


@cache
def _installed() -> list[EntryPoint]:
    # The backport starts in half the time of the standard library's.
    from importlib_metadata import distributions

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
                EntryPoint(entry.group, entry.name, package, version, summary, _hooks(entry.extras), entry.load)
                for entry in distribution.entry_points
            ]
        except (AssertionError, AttributeError, TypeError, ValueError):
            # Its plugins' names are unknown, so the package stands in as one plugin that fails.
            offered = [EntryPoint(PLUGINS, package, package, version, summary, (), _malformed)]
        found.setdefault(package, offered)
    every = (offer for offered in found.values() for offer in offered)
    return sorted(every, key=lambda offer: (not offer.built_in, offer.name, offer.package))


def _describe(metadata: str) -> tuple[str, ...]:
    """A package's name, version and summary. A real mail parser would take longer than the rest of a command."""
    headers = dict(line.partition(": ")[::2] for line in metadata.partition("\n\n")[0].splitlines())
    return tuple(headers.get(key, "").strip() for key in ("Name", "Version", "Summary"))


def _hooks(extras: list[str]) -> tuple[str, ...]:
    return tuple(extra for extra in extras if extra.startswith("kata_"))


def _malformed() -> NoReturn:
    raise KataError("its entry points can't be read.", "Write each as `name = module` or `name = module:object`.")
