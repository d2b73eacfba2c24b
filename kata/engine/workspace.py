"""What every part of the engine works with: the store, the config and the plugins."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kata.models.config import Config
from kata.models.frozen import frozen
from kata.store.locate import Location
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.host.calls import Host


class Workspace:
    def __init__(self, location: Location, cwd: Path, plugins: Mapping[str, object]) -> None:
        self.store = Store(location.kata_dir)
        self.work_dir = location.work_dir
        self.cwd = cwd
        self.plugins = plugins

    @cached_property
    def config(self) -> Config:
        return frozen(self.store.config())

    @cached_property
    def host(self) -> "Host":
        return self.new_host()

    def new_host(self, *, strict: bool = False) -> "Host":
        """A host whose diagnostics are its own."""
        from kata.host.calls import Host

        return Host(self.store, self.config, self.plugins, strict=strict)

    def forget_config(self) -> None:
        for name in ("config", "host"):
            self.__dict__.pop(name, None)


class ProjectAPI:
    """One group of `Project`'s operations."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = workspace.store
