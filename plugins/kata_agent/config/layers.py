"""Join the user's file and the project's into one config."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kata import DamagedFile, NotFound, grant_trust, is_trusted, parse_json, warn
from kata_agent.config.files import FILE_NAME, read_config, user_folder
from kata_agent.config.schema import CompactionSettings, ModelSettings, ProviderSettings, Settings, check
from kata_agent.loop.asking import Retries
from kata_agent.permissions import Rule
from kata_agent.provider.calls import Effort, Model, Prices
from kata_agent.provider.catalog import Listing
from kata_agent.provider.keys import protect


@dataclass(frozen=True)
class AgentConfig:
    model: str | None
    effort: Effort | None
    providers: dict[str, ProviderSettings]
    max_turns: int
    compaction: CompactionSettings
    #: Resolved, each with whether it may lie outside the project.
    instructions: dict[Path, bool]
    skills: dict[str, Any]
    mcp: dict[str, Any]
    agent: dict[str, Any]
    _settings: Settings
    _rules: tuple[Rule, ...]

    def rules(self) -> list[Rule]:
        """Weakest first, since the last match decides."""
        return list(self._rules)

    def model_record(self, provider: str, id: str, listing: Listing | None = None) -> Model:
        """The config beats the listing. A model with no listing is local, and gets cautious limits."""
        given = self._settings.models.get(f"{provider}/{id}", ModelSettings())
        fields = given.model_dump(exclude_none=True)
        if given.prices:
            fields["prices"] = Prices(**fields["prices"])
        if listing:
            window, output_limit = listing.limits(given.context_window)
            fields = {"context_window": window, "output_limit": output_limit, "prices": listing.prices} | fields
        return Model(provider, id, **fields)

    def provider(self, name: str) -> ProviderSettings:
        return self.providers.get(name, ProviderSettings())

    def retries(self) -> Retries:
        return Retries(**self._settings.retry.model_dump())


@dataclass(frozen=True)
class _Layer:
    path: Path
    settings: Settings
    is_trusted: bool


def load_config(root: Path, kata_dir: Path) -> AgentConfig:
    root = root.resolve()
    layers = _read_layers(root, kata_dir / FILE_NAME)
    merged: dict[str, Any] = {}
    instructions: dict[Path, bool] = {}
    rules: list[Rule] = []
    for layer in layers:
        merged = _merge(merged, layer.settings.model_dump(by_alias=True, exclude_unset=True))
        rules.extend(layer.settings.listed_rules())
        for provider in layer.settings.providers.values():
            protect(provider.key_variable, provider.headers)
        for name in layer.settings.instructions:
            path = _locate(name, root)
            instructions[path] = instructions.get(path, False) or layer.is_trusted
    settings = check(merged, "the merged config")
    for name, model in settings.models.items():
        if model.prices and None in (model.prices.input, model.prices.output):
            sources = " and ".join(str(layer.path) for layer in layers if name in layer.settings.models)
            raise DamagedFile(f"{sources}: models.{name}.prices: needs both input and output")
    return AgentConfig(
        model=settings.model,
        effort=settings.effort,
        providers=settings.providers,
        max_turns=settings.max_turns,
        compaction=settings.compaction,
        instructions=instructions,
        skills=settings.skills,
        mcp=settings.mcp,
        agent=settings.agent,
        _settings=settings,
        _rules=tuple(rules),
    )


def _read_layers(root: Path, project_file: Path) -> list[_Layer]:
    """The files that exist, weakest first."""
    layers = []
    for path in (user_folder() / FILE_NAME, project_file):
        content = read_config(path)
        if content is None:
            continue
        settings = check(parse_json(content, path), path)
        trusted = path != project_file or is_trusted(path, content)
        if not trusted:
            settings = _safe_subset(settings, path, root)
        layers.append(_Layer(path, settings, trusted))
    return layers


def trust_project_config(kata_dir: Path) -> Path:
    """Trust the project's file as it now stands."""
    path = kata_dir / FILE_NAME
    if (content := read_config(path)) is None:
        raise NotFound(f"There is no {path} to trust.")
    check(parse_json(content, path), path)
    grant_trust(path, content)
    return path


def _safe_subset(layer: Settings, path: Path, root: Path) -> Settings:
    """Only the denials, and the instruction files that the project could as well have put in AGENTS.md."""
    ignored = sorted(layer.model_dump(by_alias=True, exclude_unset=True, exclude={"permission", "instructions"}))
    denials: dict[str, dict[str, str]] = {}
    for rule in layer.listed_rules():
        if rule.action == "deny":
            denials.setdefault(rule.permission, {})[rule.pattern] = "deny"
        else:
            ignored.append(f"permission ({rule.action} {rule!s:.80})")
    inside = [name for name in layer.instructions if _locate(name, root).is_relative_to(root)]
    ignored += [f"instructions ({name})" for name in layer.instructions if name not in inside]
    if ignored:
        warn(f"{path} is not trusted. Ignored: {', '.join(ignored)}. Read it, then run `kata code --trust`.")
    return check({"permission": denials, "instructions": inside}, path)


def _locate(name: str, root: Path) -> Path:
    return Path(os.path.realpath(root / os.path.expanduser(name)))


def _merge(weak: Any, strong: Any) -> Any:
    if isinstance(weak, dict) and isinstance(strong, dict):
        return weak | {key: _merge(weak.get(key), value) for key, value in strong.items()}
    return strong
