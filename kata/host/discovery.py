"""List a project's plugins in registration order, without importing any."""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Literal, NamedTuple

from kata.host.entry_points import PLUGINS, entry_points
from kata.store.files import read_bytes
from kata.store.state import Store

Origin = Literal["built-in", "package", "project", "script"]


class Untrusted(Exception):
    """The user has not agreed to run this file as it now is."""


class Candidate(NamedTuple):
    name: str
    origin: Origin
    #: The package or the file that it comes from.
    source: str
    load: Callable[[], object]
    version: str | None = None
    #: Its hooks, when they are known without importing it.
    hooks: tuple[str, ...] = ()


def discover(store: Store, given: Mapping[str, object]) -> Iterator[Candidate]:
    """Built-ins, packages, project files, then objects handed to `Project`: the later, the more local.

    Such an object takes the place of an installed plugin of its name.
    """
    for entry in (entry for entry in entry_points(PLUGINS) if entry.name not in given):
        origin: Origin = "built-in" if entry.built_in else "package"
        yield Candidate(entry.name, origin, entry.package, entry.load, entry.version, entry.hooks)
    for path in (path for path in project_files(store) if path.stem not in given):
        yield Candidate(path.stem, "project", str(path), partial(_run_if_trusted, store, path))
    for name, plugin in given.items():
        yield Candidate(name, "script", "Project(plugins=...)", partial(lambda it: it, plugin))


def project_files(store: Store) -> list[Path]:
    return [store.plugins_dir / f"{name}.py" for name in store.files.names(store.plugins_dir, ".py")]


def _run_if_trusted(store: Store, path: Path) -> ModuleType:
    from kata.store.trust import digest, is_trusted

    # The file is read once, so the bytes that run are the bytes that were checked.
    source = read_bytes(store.files.safe(path))
    if not is_trusted(path, source):
        raise Untrusted
    name = f"_kata_project_plugin_{digest(bytes(path) + source)[:16]}"
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = str(path)
        # Dataclasses and pydantic look a class's module up by name.
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
