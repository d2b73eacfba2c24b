"""`project.plugins`: call hooks, and load the plugins."""

from collections.abc import Callable
from typing import Any, TypeVar

from kata.host.registry import Registry
from kata.host.results import Answer
from kata.workspace import ProjectAPI

T = TypeVar("T")


class Plugins(ProjectAPI):
    """The project's plugins and their hooks."""

    def call(
        self,
        hook: str | Callable[..., Any],
        check: Callable[[object], T | None],
        /,
        *,
        on_failure: Callable[[str], T] | None = None,
        strict: bool = False,
        **arguments: object,
    ) -> list[Answer[T]]:
        """Call a hook, and return its results: all of them, or at most one if its spec says `firstresult`.

        `hook` is its name or its spec. By name, it has no results while the plugin that declares it is disabled.
        Lists, dicts and records among the `arguments` are passed read-only.
        `check` returns the value to keep for a result, returns None to drop it, or raises.
        An implementation that fails causes a warning, and `on_failure` may turn the message into its result.
        With `strict`, a `KataError` that it raises reaches you unchanged, and any other failure is `plugin-failed`.
        """
        return self._workspace.host.call(hook, check, on_failure=on_failure, strict=strict, **arguments)

    def implementers(self, hook: str | Callable[..., Any]) -> list[str]:
        """Return the names of the active plugins that implement a hook, in call order."""
        return [plugin.name for plugin, _ in self._workspace.host.implementations(hook)]

    def registry(self) -> Registry:
        """Load every plugin that is enabled and trusted. A problem is kept with its plugin, and never raised."""
        registry = Registry(self._store, self._workspace.config, self._workspace.plugins, lambda *_: None)
        registry.load_all()
        return registry
