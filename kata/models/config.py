"""`.kata/config.json`."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar, Literal, Self, cast

from pydantic import Field, create_model, field_validator, model_validator

from kata.errors import warn
from kata.installed import implementations
from kata.models.base import STAGES, Keyword, Model, Seconds, Severity, StageCategory, StageName, Text, to_camel


class StageDefinition(Model):
    """A stage of a team's own."""

    name: Keyword
    kind: StageCategory = Field(description="Which of the four it is most like, for analyzers.")

    @field_validator("name")
    @classmethod
    def _is_a_plain_word(cls, name: str) -> str:
        # It becomes a folder's name, the start of a flavor's file name, and an item of `--stages`.
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
            raise ValueError("a stage's name is a letter and up to 39 more letters, digits, hyphens or underscores")
        if re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name):
            raise ValueError("a stage's name can't be one that Windows keeps from folders")
        return name


class ProjectConfig(Model):
    """What the project is called, where it lives and how it is tested."""

    __guarded_keys__ = ("checks",)

    name: str | None = None
    repository: str | None = None
    test_command: Text | None = Field(default=None, description="What {{testCommand}} stands for in a gate.")
    checks: dict[Text, Text] = Field(default={}, description="Commands by name, such as lint, that {{checks}} runs.")


class GatesConfig(Model):
    """Which ways round a gate are allowed, and how long its commands may take."""

    __foreign_keys__ = ("onChange",)
    __guarded_keys__ = ("allowForce", "allowSkip", "agentBypass", "onTestChange", "testFiles")

    allow_force: bool = Field(default=True, description="Whether --force may pass an unmet condition.")
    allow_skip: bool = Field(default=True, description="Whether a flavor or a stage may be skipped.")
    agent_bypass: bool = Field(default=False, description="Whether a process with KATA_RUN set may force or skip.")
    on_test_change: Literal["flag", "ask"] = Field(
        default="flag", description="When a run on a branch changes a test: ask a person at its landing, or at once."
    )
    test_files: list[Text] = Field(default=[], description="More patterns, as in .gitignore, of files that test.")
    command_timeout: Seconds = Field(default=600, description="Seconds that a gate command may take.")


class FlavorsConfig(Model):
    """Which flavor a stage gets when none is named."""

    __stage_keys__ = ("default",)

    default: dict[StageName, Text] = Field(default={}, description="The flavor that each stage starts with.")


class ResourcesConfig(Model):
    """How a step's tools, agents and skills are merged with its flavor's."""

    on_conflict: Literal["step", "flavor"] = Field(default="step", description="Who wins a name that both give.")


class ProposalsConfig(Model):
    """How a cooldown ranks its proposals and merges duplicates."""

    source_order: list[Text] = Field(default=[], description="Sources to rank first within a priority.")
    priority_by_source: dict[Text, Severity] = Field(default={}, description="A fixed priority for a source.")
    dedupe_by: Literal["description", "source-and-bet", "none"] = "description"


class PluginsConfig(Model):
    """Which plugins are off, which must work, and the settings of each."""

    __guarded_keys__ = ("required",)

    disabled: list[Text] = Field(default=[], description="Plugins that are never imported.")
    required: list[Text] = Field(default=[], description="Plugins whose absence or failure is an error.")
    settings: dict[Text, dict[str, Any]] = Field(default={}, description="Each plugin's own settings, by name.")

    @field_validator("required")
    @classmethod
    def _has_present_names(cls, names: list[str]) -> list[str]:
        return ["kata-run-proof" if name == "kata-old-tests" else name for name in names]


class Config(Model):
    """A project's settings. Every key is optional."""

    __foreign_keys__ = ("customStagePaths", "outputMode", "user", "cooldown")
    __guarded_keys__: ClassVar[tuple[str, ...]] = ("gates", "plugins")

    methodology: Text = "shape-up"
    stages: list[StageDefinition] = Field(default=[], description="Stages to have beside the usual four.")
    project: ProjectConfig = Field(default_factory=ProjectConfig.model_construct)
    gates: GatesConfig = Field(default_factory=GatesConfig.model_construct)
    flavors: FlavorsConfig = Field(default_factory=FlavorsConfig.model_construct)
    resources: ResourcesConfig = Field(default_factory=ResourcesConfig.model_construct)
    proposals: ProposalsConfig = Field(default_factory=ProposalsConfig.model_construct)
    plugins: PluginsConfig = Field(default_factory=PluginsConfig.model_construct)

    @classmethod
    def model_validate(cls, obj: Any, **options: Any) -> Self:
        """Validate the sections that plugins own too, so that every config that is read has them."""
        if cls is Config:
            return cast(Self, config_model().model_validate(obj, **options))
        return super().model_validate(obj, **options)

    @property
    def stage_names(self) -> list[str]:
        """Every stage of the project: the four, each followed by the team's own of its kind."""
        names: list[str] = []
        for kind in STAGES:
            names += [kind, *(stage.name for stage in self.stages if stage.kind == kind)]
        return names

    def in_stage_order(self, stages: Iterable[str]) -> list[str]:
        """The stages, each once, in the order of `stage_names`. Any that the project no longer has come last."""
        given = dict.fromkeys(stages)
        return [stage for stage in dict.fromkeys([*self.stage_names, *given]) if stage in given]

    def stage_kind(self, stage: str) -> StageCategory | None:
        """Which of the four a stage is, or is like. None for a stage that the project does not have."""
        kinds: dict[str, StageCategory] = {kind: kind for kind in STAGES}
        return (kinds | {own.name: own.kind for own in self.stages}).get(stage)

    @model_validator(mode="after")
    def _stages_are_known_and_unique(self) -> Self:
        names = self.stage_names
        for stage in self.stages:
            if names.count(stage.name) > 1:
                raise ValueError(f"`stages` adds '{stage.name}', but the project already has a stage of that name")
        for section, settings in self:
            for key in getattr(settings, "__stage_keys__", ()):
                for name in getattr(settings, key):
                    if name not in names:
                        raise ValueError(not_a_stage(f"{section}.{key}", name, names))
        return self


@cache
def config_model() -> type[Config]:
    """Return `Config` with a field for each section that an installed plugin adds through `kata_config_sections`."""
    fields: dict[str, Any] = {}
    for sections in reversed(implementations("kata_config_sections")):
        for name, model in (sections() or {}).items():
            if name in Config.model_fields or name in fields:
                warn(f"A plugin adds the config section `{name}`, which already exists. Its own is ignored.")
            else:
                fields[name] = (model, Field(default_factory=model.model_construct))
    complete = create_model("Config", __base__=Config, __doc__=Config.__doc__, **fields)
    guarded = [to_camel(name) for name, (model, _) in fields.items() if getattr(model, "__guarded_keys__", ())]
    complete.__guarded_keys__ = (*Config.__guarded_keys__, *guarded)
    return complete


def not_a_stage(key: str, name: str, known: list[str]) -> str:
    """Return the message for a key that names a stage which the project does not have."""
    return f"`{key}`: '{name}' is not one of the stages {', '.join(known)}; add it to `stages` in the config"
