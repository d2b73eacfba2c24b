"""List a project's plugins, import each when one of its hooks is first needed, and keep its state."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Literal

import pluggy
from pydantic import BaseModel

from kata.errors import KataError, nearest, warn
from kata.host import vetting
from kata.host.isolation import isolated
from kata.host.vetting import ADD_HOOKS, SETTINGS_HOOK, Function
from kata.installed import PLUGINS, EntryPoint, entry_points
from kata.models.config import Config
from kata.store.files import read_bytes
from kata.store.state import Store

Origin = Literal["built-in", "package", "project", "script"]
PluginState = Literal["active", "disabled", "untrusted", "failed"]
#: It is told of each problem: the plugin's name, the hook if there is one, the message and the hint.
Reporter = Callable[[str, str | None, str, str], None]
#: A built-in plugin with one of these hooks can't be disabled, or one edit of the config would switch off its guard.
_GUARD_HOOKS = {"kata_before_move", "kata_before_write", "kata_confine"}


@dataclass(eq=False)
class Plugin:
    """A plugin, and what came of loading it."""

    name: str
    origin: Origin
    load: Callable[[], object]
    entry: EntryPoint | None = None
    file: Path | None = None
    #: It is None until the plugin has been needed.
    state: PluginState | None = None
    problem: str | None = None
    module: object = None
    functions: dict[str, list[Function]] = field(default_factory=dict)
    settings: BaseModel | None = None

    @property
    def listed_hooks(self) -> tuple[str, ...]:
        """The hooks in its entry point's brackets."""
        return self.entry.hooks if self.entry else ()

    @property
    def source(self) -> str:
        """The package or the file that it comes from."""
        return self.entry.package if self.entry else str(self.file or "Project(plugins=...)")


class Registry:
    """A project's plugins, and the hooks that they and the core declare."""

    def __init__(self, store: Store, config: Config, given: Mapping[str, object], report: Reporter) -> None:
        self._config = config
        self._report = report
        self.plugins = list(discover(store, given))
        #: The specs of the core's hooks, and of those that the plugins loaded so far declare.
        self.specs = dict(vetting.HOOKS)
        self._lock = RLock()

    def implementations(self, hook: str) -> list[tuple[Plugin, Function]]:
        """Load the plugins that may declare or implement a hook, and return its implementations in call order."""
        self.load([plugin for plugin in self.plugins if hook in plugin.listed_hooks or not plugin.listed_hooks])
        active = {one.name: one for one in self.plugins if one.state == "active" and hook in one.functions}
        if not active or hook not in self.specs:
            return []
        # Pluggy orders by registration, and plugins are loaded in any order, so each hook gets a new manager.
        manager = pluggy.PluginManager("kata")
        for name, plugin in active.items():
            manager.register(plugin.module, name)
        return [(active[one.plugin_name], one.function) for one in getattr(manager.hook, hook).get_hookimpls()][::-1]

    def is_known(self, hook: str) -> bool:
        """Return whether a hook is declared, or would be by a plugin that is disabled or not loaded yet."""
        return hook in self.specs or any({ADD_HOOKS, hook} <= {*plugin.listed_hooks} for plugin in self.plugins)

    def load_all(self, *, built_ins: bool = True) -> None:
        """Load the plugins to find their faults. Without `built_ins`, skip kata's own unless they have settings."""
        configured = self._config.plugins.settings
        self.load([one for one in self.plugins if built_ins or one.origin != "built-in" or one.name in configured])
        names = [plugin.name for plugin in self.plugins]
        for key in ("disabled", "settings"):
            for name in getattr(self._config.plugins, key):
                if name not in names:
                    guess = f" Did you mean '{close}'?" if (close := nearest(name, names)) else ""
                    warn(f"`plugins.{key}` names '{name}', which is not an installed plugin.{guess}")

    def load(self, plugins: list[Plugin]) -> None:
        """Import all the plugins before checking any, since one may implement a hook that a later one declares."""
        with self._lock:
            for plugin in plugins:
                if plugin.state is None:
                    with isolated(partial(self._fail, plugin)):
                        self._import(plugin)
            for plugin in plugins:
                if plugin.state == "active":
                    with isolated(partial(self._fail, plugin)):
                        self._vet_names(plugin)
                        vetting.vet_arguments(plugin.functions, self.specs)

    def _vet_names(self, plugin: Plugin) -> None:
        """Refuse an implementation of a hook that nobody declares, unless it is marked as optional."""
        for hook, (function, *_) in plugin.functions.items():
            if not self.is_known(hook) and not vars(function)["kata_impl"].get("optionalhook"):
                guess = nearest(hook, self.specs) or nearest(f"kata_{hook}", self.specs)
                hint = f"Did you mean `{guess}`?" if guess else "See `kata plugins hooks`."
                raise KataError(f"`{hook}` is not a hook.", hint)

    def _fail(self, plugin: Plugin, message: str, hint: str) -> None:
        if plugin.state != "untrusted":
            plugin.state = "failed"
        plugin.problem = f"{message} {hint}"
        self._report(plugin.name, None, message, hint)

    def _import(self, plugin: Plugin) -> None:
        is_guard = plugin.origin == "built-in" and not _GUARD_HOOKS.isdisjoint(plugin.listed_hooks)
        if plugin.name in self._config.plugins.disabled and not is_guard:
            plugin.state = "disabled"
            return
        first = next(other for other in self.plugins if other.name == plugin.name)
        if first is not plugin:
            raise KataError(f"{first.source} and {plugin.source} both use this name.", "Rename the second.")
        try:
            module = plugin.load()
        except _Untrusted:
            plugin.state = "untrusted"
            raise
        if twin := next((other for other in self.plugins if other.module is module), None):
            raise KataError(f"it is the same code as '{twin.name}'.", "Remove one of the two entry points.")
        functions = vetting.marked_functions(module)
        vetting.vet_arguments(functions, vetting.HOOKS)
        declared = vetting.declared_specs(functions.get(ADD_HOOKS, []), self.specs)
        unlisted = {*functions, *declared} - {*plugin.listed_hooks, SETTINGS_HOOK}
        if plugin.listed_hooks and (unlisted := {hook for hook in unlisted if hook in declared or self.is_known(hook)}):
            raise KataError(f"its entry point does not list `{min(unlisted)}`.", "Add it, or remove the brackets.")
        model = None
        for declare in functions.get(SETTINGS_HOOK, []):
            model = vetting.with_wanted(declare, {"config": self._config})
        plugin.settings = vetting.vet_settings(plugin.name, model, self._config.plugins.settings.get(plugin.name, {}))
        self.specs |= declared
        plugin.module, plugin.functions, plugin.state = module, functions, "active"


def discover(store: Store, given: Mapping[str, object]) -> Iterator[Plugin]:
    """Yield built-ins, packages, project files, then the objects given to `Project`, which replace their namesakes."""
    for entry in entry_points(PLUGINS):
        if entry.name not in given:
            yield Plugin(entry.name, "built-in" if entry.built_in else "package", entry.load, entry=entry)
    for path in project_files(store):
        if path.stem not in given:
            yield Plugin(path.stem, "project", partial(_run_if_trusted, store, path), file=path)
    for name in given:
        yield Plugin(name, "script", partial(given.get, name))


def project_files(store: Store) -> list[Path]:
    """Return the files in `.kata/plugins/`."""
    return [store.plugins_dir / f"{name}.py" for name in store.files.names(store.plugins_dir, ".py")]


class _Untrusted(KataError):
    """The user has not agreed to run this file with its present content."""


def _run_if_trusted(store: Store, path: Path) -> ModuleType:
    from kata.store.trust import digest, is_trusted

    # The file is read once, so the bytes that run are the bytes that were checked.
    source = read_bytes(store.files.safe(path))
    if not is_trusted(path, source):
        message = f"{path} was skipped: it is new or has changed, and is not trusted."
        raise _Untrusted(message, "Read it, then run `kata plugins trust`.")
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
