"""`.kata/config.json`."""

from typing import Any, Literal

from pydantic import Field

from kata.models.base import Confidence, Count, Model, Seconds, Severity, StageCategory, Text


class ProjectConfig(Model):
    name: str | None = None
    repository: str | None = None
    test_command: Text | None = Field(default=None, description="What {{testCommand}} stands for in a gate.")


class ExecutionConfig(Model):
    __foreign_keys__ = ("adapter", "config")
    __guarded_keys__ = ("confidenceThreshold",)

    confidence_threshold: Confidence = Field(default=0.7, description="A decision under this raises a gate.")
    executor: Text | None = Field(default=None, description="Who does the steps that kata drives.")
    command: Text | None = Field(default=None, description="What --exec would give that executor.")
    model: Text | None = Field(default=None, description="What --model would give it.")
    attempts: Count = Field(default=3, ge=1, description="Tries at each step.")
    step_timeout: Seconds = Field(default=3600, description="Seconds that one try may take.")


class GatesConfig(Model):
    __guarded_keys__ = ("allowForce", "allowSkip")

    allow_force: bool = Field(default=True, description="Whether --force may pass an unmet condition.")
    allow_skip: bool = Field(default=True, description="Whether a flavor or a stage may be skipped.")
    command_timeout: Seconds = Field(default=600, description="Seconds that a gate command may take.")


class FlavorsConfig(Model):
    default: dict[StageCategory, Text] = Field(default={}, description="The flavor that each stage starts with.")


class ResourcesConfig(Model):
    on_conflict: Literal["step", "flavor"] = Field(default="step", description="Who wins a name that both give.")


class ProposalsConfig(Model):
    source_order: list[Text] = Field(default=[], description="Sources to rank first within a priority.")
    priority_by_source: dict[Text, Severity] = Field(default={}, description="A fixed priority for a source.")
    dedupe_by: Literal["description", "source-and-bet", "none"] = "description"


class PluginsConfig(Model):
    __guarded_keys__ = ("required",)

    disabled: list[Text] = Field(default=[], description="Plugins that are never imported.")
    required: list[Text] = Field(default=[], description="Plugins whose absence or failure is an error.")
    settings: dict[Text, dict[str, Any]] = Field(default={}, description="Each plugin's own settings, by name.")


class Config(Model):
    """A project's settings. Every key is optional."""

    __foreign_keys__ = ("customStagePaths", "outputMode", "user", "cooldown")
    __guarded_keys__ = ("execution", "gates", "plugins")

    methodology: Text = "shape-up"
    project: ProjectConfig = Field(default_factory=ProjectConfig.model_construct)
    execution: ExecutionConfig = Field(default_factory=ExecutionConfig.model_construct)
    gates: GatesConfig = Field(default_factory=GatesConfig.model_construct)
    flavors: FlavorsConfig = Field(default_factory=FlavorsConfig.model_construct)
    resources: ResourcesConfig = Field(default_factory=ResourcesConfig.model_construct)
    proposals: ProposalsConfig = Field(default_factory=ProposalsConfig.model_construct)
    plugins: PluginsConfig = Field(default_factory=PluginsConfig.model_construct)
