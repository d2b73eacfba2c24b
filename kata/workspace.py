"""What every part of the engine works with: the store, the config and the plugins."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kata.errors import Blocked, KataError
from kata.host.results import instance_of
from kata.installed import published_member
from kata.models.config import Config
from kata.models.frozen import frozen
from kata.store.locate import Location
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.host.calls import Host, OnProblem
    from kata.models.event import Actor

T = TypeVar("T")


class Workspace:
    def __init__(
        self, project: object, location: Location, cwd: Path, plugins: Mapping[str, object], actor: "Actor" = "human"
    ) -> None:
        #: The `Project` that this stands behind, to hand to hooks.
        self.project = project
        self.store = Store(location.kata_dir, lambda: self.config, self._masked)
        self.work_dir = location.work_dir
        self.cwd = cwd
        self.plugins = plugins
        self.stated_actor = actor
        #: True when the caller named `work_dir` on purpose, so that it outranks a run's own tree.
        self.is_tree_chosen = False
        #: True when a change to a run is checked and answered, but not stored.
        self.is_rehearsal = False

    @property
    def actor(self) -> "Actor":
        """Who is calling. Kata sets `KATA_RUN` for the workers and commands that it starts."""
        return "agent" if self.stated_actor == "human" and os.environ.get("KATA_RUN") else self.stated_actor

    @property
    def is_agent(self) -> bool:
        """Whether the caller is barred from what only a person may do."""
        return self.actor != "human"

    def require_a_person(self, to: str, hint: str = "Ask one to.") -> None:
        if self.is_agent:
            raise Blocked(f"Only a person can {to}, and KATA_RUN is set.", hint, code="human-required")

    @cached_property
    def config(self) -> Config:
        return frozen(self.store.config())

    @cached_property
    def host(self) -> "Host":
        return self.new_host()

    def new_host(self, on_problem: "OnProblem" = "warn", config: Config | None = None) -> "Host":
        """Return a new host, which loads the plugins afresh and has no diagnostics yet."""
        from kata.host.calls import Host

        return Host(self.project, self.store, config or self.config, self.plugins, on_problem)

    def ask(self, hook: str, kind: type[T], /, **arguments: Any) -> T | None:
        """Return the first answer to a hook that a run's safety rests on. A plugin's failure is the caller's error."""
        answers = self.host.call(hook, instance_of(kind), strict=True, project=self.project, **arguments)
        for plugin in self.host.registry.plugins:
            if plugin.state == "failed" and hook in plugin.listed_hooks:
                message = f"Plugin '{plugin.name}' is needed for {hook}, and could not be loaded."
                raise KataError(message, plugin.problem or "", code="plugin-failed", plugin=plugin.name)
        return answers[0].value if answers else None

    def _masked(self, text: str) -> str:
        """Return a text as it may be stored. A plugin's failure is the caller's error."""
        for masker in self.host.implementations("kata_mask_secrets"):
            for answer in self.host.ask("kata_mask_secrets", *masker, instance_of(str), {"text": text}, strict=True):
                text = answer.value
        return text


class ProjectAPI:
    """One group of `Project`'s operations. A package adds to it through the entry-point group `kata.api`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = workspace.store

    if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute.

        def __getattr__(self, name: str) -> Any:
            return published_member(self, name, None if name.startswith("_") else self._workspace.project)
