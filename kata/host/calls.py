"""Call a hook's implementations one at a time, so that a failure costs only that implementation's result."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from kata.errors import KataError, unknown, warn
from kata.host.isolation import isolated
from kata.host.registry import Plugin, Registry
from kata.host.results import Answer, each
from kata.host.vetting import Function, with_wanted
from kata.models.config import Config
from kata.models.frozen import frozen
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.models.cooldown import Diagnostic

T = TypeVar("T")
#: `warn` still raises for a required plugin. `keep` only keeps the diagnostic.
OnProblem = Literal["warn", "raise", "keep"]


class Host:
    """Calls a project's plugins. A problem becomes a diagnostic, and is then dealt with as `on_problem` says."""

    def __init__(
        self, project: object, store: Store, config: Config, given: Mapping[str, object], on_problem: OnProblem
    ) -> None:
        self._project = project
        self._config = config
        self._on_problem = on_problem
        self._implementations: dict[str | Function, list[tuple[Plugin, Function]]] = {}
        self.diagnostics: list[Diagnostic] = []
        self.registry = Registry(store, config, given, self.report)

    def report(self, plugin: str, hook: str | None, message: str, hint: str) -> None:
        from kata.models.cooldown import Diagnostic

        # An exception's text can hold anything, and a diagnostic must always be storable.
        message = message[:2000].encode(errors="replace").decode()
        diagnostic = Diagnostic(plugin=plugin, hook=hook, message=message, hint=hint)
        is_required = plugin in self._config.plugins.required
        if self._on_problem == "raise" or (self._on_problem == "warn" and is_required):
            why = "--strict was given" if self._on_problem == "raise" else "it is in `plugins.required`"
            raise KataError(str(diagnostic), f"This is an error because {why}.", code="plugin-failed", plugin=plugin)
        if diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)
            if self._on_problem == "warn":
                warn(str(diagnostic))

    def check_required(self) -> None:
        for name in self._config.plugins.required:
            plugin = next((plugin for plugin in self.registry.plugins if plugin.name == name), None)
            if plugin is None:
                self.report(name, None, "it is not installed.", "Install it.")
                continue
            # A plugin that lists no hooks might declare one that the required plugin implements.
            self.registry.load([one for one in self.registry.plugins if one is plugin or not one.listed_hooks])
            if plugin.state != "active":
                self.report(name, None, plugin.problem or "it is disabled.", "")

    def implementations(self, hook: str | Function) -> list[tuple[Plugin, Function]]:
        """Return a hook's implementations. Given as its spec, it needs no active plugin to declare it."""
        if hook not in self._implementations:
            self.check_required()
            name = hook if isinstance(hook, str) else hook.__name__
            if not isinstance(hook, str):
                self.registry.specs.setdefault(name, hook)
            found = self.registry.implementations(name)
            if not self.registry.is_known(name):
                raise unknown("hook", name, self.registry.specs)
            self._implementations[hook] = found
        return self._implementations[hook]

    def call(
        self,
        hook: str | Function,
        check: Callable[[object], T | None],
        /,
        *,
        on_failure: Callable[[str], T] | None = None,
        strict: bool = False,
        **arguments: object,
    ) -> list[Answer[T]]:
        """Return the hook's checked results: all of them, or at most one if its spec says `firstresult`."""
        name = hook if isinstance(hook, str) else hook.__name__
        answers: list[Answer[T]] = []
        for plugin, function in self.implementations(hook):
            answers += self.ask(name, plugin, function, check, arguments, on_failure, strict)
            if answers and self._is_first_result(name):
                break
        return answers

    def first(
        self, hook: str, check: Callable[[object], T | None], failed: Callable[[str], T] | None = None, **arguments: Any
    ) -> T | None:
        """Return the hook's first result, if it has one. `failed` turns a plugin's failure into its result."""
        answers = self.call(hook, check, on_failure=failed, **arguments)
        return answers[0].value if answers else None

    def ask(
        self,
        hook: str,
        plugin: Plugin,
        function: Function,
        check: Callable[[object], T | None],
        arguments: Mapping[str, object],
        on_failure: Callable[[str], T] | None = None,
        strict: bool = False,
    ) -> list[Answer[T]]:
        """Return one implementation's valid results, including those that a generator gave before it failed."""
        items: list[object] = []
        values: list[T | None] = []

        def fail(message: str, hint: str) -> None:
            if strict:
                message = f"Plugin '{plugin.name}' in {hook}: {message}"
                raise KataError(message, hint, code="plugin-failed", plugin=plugin.name)
            self.report(plugin.name, hook, message, hint)
            values.append(on_failure(message) if on_failure else None)

        available = {"settings": plugin.settings, "config": self._config, "project": self._project}
        available |= {name: frozen(value) for name, value in arguments.items()}
        with isolated(fail, let_through=(KataError,) if strict else ()):
            result = with_wanted(function, available)
            if result is not None:
                for item in [result] if self._is_first_result(hook) else each(result):
                    items.append(item)
        for item in items:
            with isolated(fail):
                values.append(check(item))
        return [Answer(plugin.name, value) for value in values if value is not None]

    def _is_first_result(self, hook: str) -> bool:
        return bool(vars(self.registry.specs[hook])["kata_spec"]["firstresult"])
