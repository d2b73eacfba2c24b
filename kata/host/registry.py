"""Load plugins when their hooks are first needed, and keep each one's state."""

from collections.abc import Callable, Mapping
from threading import RLock
from typing import Any, Literal

import pluggy
from pydantic import BaseModel

from kata import hookspecs
from kata.errors import KataError, nearest, warn
from kata.host.discovery import Candidate, Untrusted, discover
from kata.host.isolation import isolated
from kata.host.vetting import HOOKS, SETTINGS_HOOK, vet_hooks, vet_settings, wanted_arguments
from kata.models.config import Config
from kata.store.state import Store

State = Literal["active", "disabled", "untrusted", "failed"]
#: Told of each problem: the plugin, the hook if there is one, the message and the hint.
Reporter = Callable[[str, str | None, str, str], None]


class Plugin:
    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.name = candidate.name
        #: None until it has been needed.
        self.state: State | None = None
        self.problem: str | None = None
        self.module: object = None
        self.hooks: Mapping[str, Callable[..., Any]] = {}
        self.settings: BaseModel | None = None


class Registry:
    def __init__(self, store: Store, config: Config, given: Mapping[str, object], report: Reporter) -> None:
        self._config = config
        self._report = report
        self.plugins = [Plugin(candidate) for candidate in discover(store, given)]
        self._manager = pluggy.PluginManager(hookspecs.hookspec.project_name)
        self._manager.add_hookspecs(hookspecs)
        #: A drive's threads share the registry, and loading one plugin unregisters others for a moment.
        self._lock = RLock()

    def is_first_result(self, hook: str) -> bool:
        """Whether the hook's spec says that calling stops at the first answer."""
        spec = getattr(self._manager.hook, hook).spec
        return bool(spec.opts["firstresult"])

    def implementations(self, hook: str) -> list[tuple[Plugin, Callable[..., Any]]]:
        """In the order in which they are called."""
        with self._lock:
            for plugin in self.plugins:
                declared = plugin.candidate.hooks
                if not declared or hook in declared:
                    self.load(plugin)
            active = {plugin.name: plugin for plugin in self.plugins if plugin.state == "active"}
            ordered = reversed(getattr(self._manager.hook, hook).get_hookimpls())
        # One that pluggy refused halfway may have left an implementation behind.
        return [(active[impl.plugin_name], impl.function) for impl in ordered if impl.plugin_name in active]

    def load_all(self) -> None:
        for plugin in self.plugins:
            self.load(plugin)
        names = [plugin.name for plugin in self.plugins]
        for key in ("disabled", "settings"):
            for name in getattr(self._config.plugins, key):
                if name not in names:
                    guess = f" Did you mean '{slip}'?" if (slip := nearest(name, names)) else ""
                    warn(f"`plugins.{key}` names '{name}', which is not an installed plugin.{guess}")

    def load(self, plugin: Plugin) -> None:
        with self._lock:
            if plugin.state is None:
                self._load(plugin)

    def _load(self, plugin: Plugin) -> None:
        if plugin.name in self._config.plugins.disabled:
            plugin.state = "disabled"
            return
        failures: list[tuple[str, str]] = []
        with isolated(lambda *failure: failures.append(failure)):
            self._activate(plugin)
        if failures:
            plugin.state = plugin.state or "failed"
            plugin.problem = " ".join(failures[0])
            self._report(plugin.name, None, *failures[0])

    def _activate(self, plugin: Plugin) -> None:
        candidate = plugin.candidate
        first = next(other.candidate for other in self.plugins if other.name == plugin.name)
        if first is not candidate:
            raise KataError(f"{first.source} and {candidate.source} both use this name.", "Rename the second.")
        try:
            module = candidate.load()
        except Untrusted:
            plugin.state = "untrusted"
            raise KataError(
                f"{candidate.source} was skipped: it is new or has changed, and is not trusted.",
                "Read it, then run `kata plugins trust`.",
            ) from None
        if twin := next((other for other in self.plugins if other.module is module), None):
            raise KataError(f"it is the same code as '{twin.name}'.", "Remove one of the two entry points.")
        hooks = {hook: function for hook, function in vet_hooks(module).items() if hook in HOOKS}
        if candidate.hooks and (unlisted := hooks.keys() - {*candidate.hooks, SETTINGS_HOOK}):
            raise KataError(f"its entry point does not list `{min(unlisted)}`.", "Add it, or remove the brackets.")
        model = None
        if declare := hooks.get(SETTINGS_HOOK):
            model = declare(**dict.fromkeys(wanted_arguments(declare, SETTINGS_HOOK), self._config))
        plugin.settings = vet_settings(plugin.name, model, self._config.plugins.settings.get(plugin.name, {}))
        self._register(plugin, module)
        plugin.module, plugin.hooks, plugin.state = module, hooks, "active"

    def _register(self, plugin: Plugin, module: object) -> None:
        """Pluggy orders by registration, so the later plugins that were imported sooner must register again."""
        later = [other for other in self.plugins[self.plugins.index(plugin) + 1 :] if other.state == "active"]
        for other in later:
            self._manager.unregister(name=other.name)
        try:
            self._manager.register(module, plugin.name)
        finally:
            for other in later:
                self._manager.register(other.module, other.name)
