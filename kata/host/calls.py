"""Call hooks by their rules, one implementation at a time, so that a failure costs only its own result."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from kata.errors import KataError, warn
from kata.host.isolation import isolated
from kata.host.registry import Plugin, Registry
from kata.host.results import each
from kata.host.vetting import wanted_arguments
from kata.models.config import Config
from kata.store.state import Store

if TYPE_CHECKING:
    from kata.models.diagnostic import Diagnostic

T = TypeVar("T")
#: `warn` still raises for a required plugin. `keep` only keeps the diagnostic.
OnProblem = Literal["warn", "raise", "keep"]


class Answer(NamedTuple, Generic[T]):
    plugin: str
    value: T


class Implementation(NamedTuple):
    plugin: Plugin
    hook: str
    function: Callable[..., Any]
    arguments: list[str]


class Caller:
    """Calls a project's plugins. A problem becomes a diagnostic, and is then dealt with as `on_problem` says."""

    def __init__(self, store: Store, config: Config, given: Mapping[str, object], on_problem: OnProblem) -> None:
        self._config = config
        self._on_problem = on_problem
        self._implementations: dict[str, list[Implementation]] = {}
        self.diagnostics: list[Diagnostic] = []
        self.registry = Registry(store, config, given, self.report)

    def report(self, plugin: str, hook: str | None, message: str, hint: str) -> None:
        from kata.models.diagnostic import Diagnostic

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
            self.registry.load(plugin)
            if plugin.state != "active":
                self.report(name, None, plugin.problem or "it is disabled.", "")

    def implementations(self, hook: str) -> list[Implementation]:
        if hook not in self._implementations:
            self.check_required()
            self._implementations[hook] = [
                Implementation(plugin, hook, function, wanted_arguments(function, hook))
                for plugin, function in self.registry.implementations(hook)
            ]
        return self._implementations[hook]

    def call(
        self,
        hook: str,
        check: Callable[[object], T | None],
        *,
        on_failure: Callable[[str], T] | None = None,
        **arguments: object,
    ) -> list[Answer[T]]:
        """The hook's checked results, by the rule of its spec: all of them, or at most the first.

        `on_failure` makes an answer of an implementation's problem. Without it, only the others answer.
        """
        answers = []
        for implementation in self.implementations(hook):
            name = implementation.plugin.name
            if not self.registry.is_first_result(hook):
                values = self.ask_for_all(implementation, check, arguments, on_failure)
                answers += [Answer(name, value) for value in values]
            elif (value := self.ask(implementation, check, arguments, on_failure)) is not None:
                return [Answer(name, value)]
        return answers

    def ask(
        self,
        implementation: Implementation,
        check: Callable[[object], T | None],
        arguments: Mapping[str, object],
        on_failure: Callable[[str], T] | None = None,
    ) -> T | None:
        """One implementation's checked result. None when it has none, or fails and there is no `on_failure`."""
        failures: list[tuple[str, str]] = []
        with isolated(lambda *failure: failures.append(failure)):
            result = self._run(implementation, arguments)
            return None if result is None else check(result)
        message, hint = failures[0]
        self.report(implementation.plugin.name, implementation.hook, message, hint)
        return on_failure(message) if on_failure else None

    def ask_for_all(
        self,
        implementation: Implementation,
        check: Callable[[object], T | None],
        arguments: Mapping[str, object],
        on_failure: Callable[[str], T] | None = None,
    ) -> list[T]:
        """Each valid item that one implementation gives, those given before a generator failed included."""
        items: list[object] = []
        values: list[T | None] = []

        def report(message: str, hint: str) -> None:
            self.report(implementation.plugin.name, implementation.hook, message, hint)
            values.append(on_failure(message) if on_failure else None)

        with isolated(report):
            for item in each(self._run(implementation, arguments)):
                items.append(item)
        for item in items:
            with isolated(report):
                values.append(check(item))
        return [value for value in values if value is not None]

    def _run(self, implementation: Implementation, arguments: Mapping[str, object]) -> object:
        available = {**arguments, "settings": implementation.plugin.settings, "config": self._config}
        return implementation.function(**{name: available[name] for name in implementation.arguments})
