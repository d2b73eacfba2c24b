"""`project.plugins`: what is installed, in what order it is called, and what the user trusts."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from kata.errors import unknown
from kata.host.registry import Origin, Plugin, Registry, State, project_files
from kata.host.results import Answer
from kata.host.vetting import hook_arguments
from kata.models.base import Model
from kata.store.files import read_bytes
from kata.store.trust import digest, grant_trust
from kata.workspace import ProjectAPI

T = TypeVar("T")


class PluginInfo(Model):
    """A plugin, and whether it works."""

    __keeps_null__ = ("version",)

    name: str
    version: str | None
    origin: Origin
    #: The package or the file that it comes from.
    source: str
    hooks: list[str]
    state: State
    #: Why it is untrusted or has failed.
    reason: str | None = None
    required: bool
    #: Of a project file, as it now is.
    sha256: str | None = None


class HookInfo(Model):
    """A hook, and the plugins that implement it."""

    name: str
    signature: str
    summary: str
    #: Plugins, in the order in which they are called.
    implementations: list[str]


class TrustedFile(Model):
    """A project plugin that the user has agreed to run."""

    file: str
    sha256: str


class Plugins(ProjectAPI):
    """What is installed, in what order it is called, and what the user trusts."""

    def all(self) -> list[PluginInfo]:
        """Every plugin in registration order. Each that is enabled and trusted is imported, to see if it works."""
        return [self._info(plugin) for plugin in self._registry().plugins]

    def hooks(self) -> list[HookInfo]:
        """Every hook, with its implementations in the order in which they are called."""
        registry = self._registry()
        return [
            HookInfo(
                name=name,
                signature=f"{name}({', '.join(hook_arguments(spec))}) -> {spec.__annotations__.get('return', 'Any')}",
                summary=(spec.__doc__ or "").strip().partition("\n")[0],
                implementations=[plugin.name for plugin, _ in registry.implementations(name)],
            )
            for name, spec in registry.specs.items()
        ]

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

    def trust(self, files: Sequence[str | Path] = ()) -> list[TrustedFile]:
        """Agree to run project plugins, named or by default all, for as long as their bytes stay the same."""
        paths = [self._project_file(file) for file in files] or project_files(self._store)
        contents = {path: read_bytes(self._store.files.safe(path)) for path in paths}
        return [TrustedFile(file=str(path), sha256=grant_trust(path, content)) for path, content in contents.items()]

    def _project_file(self, given: str | Path) -> Path:
        known = project_files(self._store)
        place = (self._workspace.cwd / given).resolve()
        for path in known:
            if str(given) in (path.name, path.stem) or path.resolve() == place:
                return path
        raise unknown("file in .kata/plugins", str(given), (path.name for path in known))

    def _registry(self) -> Registry:
        # Here a problem is part of the answer, even in a required plugin.
        registry = Registry(self._store, self._workspace.config, self._workspace.plugins, lambda *_: None)
        registry.load_all()
        return registry

    def _info(self, plugin: Plugin) -> PluginInfo:
        readable_file = plugin.file if plugin.state in ("active", "untrusted") else None
        return PluginInfo(
            name=plugin.name,
            version=plugin.entry.metadata("Version") if plugin.entry else None,
            origin=plugin.origin,
            source=plugin.source,
            hooks=sorted(plugin.functions or plugin.listed_hooks),
            state=plugin.state or "failed",
            reason=plugin.problem,
            required=plugin.name in self._workspace.config.plugins.required,
            sha256=digest(read_bytes(readable_file)) if readable_file else None,
        )
