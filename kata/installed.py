"""List the entry points that installed packages offer to kata, without importing the packages."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from kata.errors import warn

if TYPE_CHECKING:
    import importlib_metadata

PLUGINS = "kata.plugins"
COMMANDS = "kata.commands"
API = "kata.api"


class EntryPoint(NamedTuple):
    """One thing that an installed package offers to kata."""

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
    def brackets(self) -> list[str]:
        """The words in its brackets, such as `work` and `2` for `module:command [work, 2]`."""
        return self.target.partition("[")[2].replace("]", " ").replace(",", " ").split()

    @property
    def package(self) -> str:
        """The name of the package that offers it."""
        return self.metadata("Name")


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


def first_answer(hook: str, **arguments: object) -> Any:
    """Return the first result that one of a hook's `implementations` gives, or None."""
    return next(filter(None, (function(**arguments) for function in implementations(hook))), None)


def published(name: str) -> Any:
    """Import what a package publishes under this name in the group `kata.api`. Return None if none does."""
    return next((entry.load() for entry in entry_points(API) if entry.name == name), None)


def published_member(owner: object, name: str, project: object) -> Any:
    """Return what is published on the owner's class: a class made with the project, or a function bound to it."""
    for cls in () if name.startswith("_") else type(owner).__mro__:
        if found := published(f"{cls.__name__}.{name}"):
            return found(project) if isinstance(found, type) else partial(found, project)
    return object.__getattribute__(owner, name)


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
