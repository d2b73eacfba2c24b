"""The method as people write it: steps, their gates and resources, flavors and katas."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from kata.models.base import Confidence, Keyword, Model, Seconds, StageName, Text
from kata.models.keys import unknown_keys

Side = Literal["entry", "exit"]
HUMAN_APPROVED = "human-approved"
_CONDITION_EXAMPLES = [
    "artifact-exists",
    "command-passes",
    "command-fails",
    "verdict",
    "schema-valid",
    "predecessor-complete",
    HUMAN_APPROVED,
]


class Tool(Model):
    """A program that a step's prompt suggests, and what it is for."""

    name: Text
    purpose: str = ""
    command: str | None = None


class Suggestion(Model):
    """An agent or a skill, and when to reach for it."""

    name: Text
    when: str | None = None


class Resources(Model):
    """The tools, agents and skills that a step or a flavor suggests to whoever does the work."""

    tools: list[Tool] = []
    agents: list[Suggestion] = []
    skills: list[Suggestion] = []


class Contribution(Model):
    """Resources on offer for a step, tagged with where they come from."""

    resources: Resources
    origin: Literal["current-step", "step", "flavor", "plugin"] = "plugin"
    #: The step, flavor or plugin. The host fills in the plugin's name when it is left empty.
    name: str = ""


class Condition(Model):
    """One thing that a gate checks. A plugin's own keys are attributes too, under their JSON names."""

    __foreign_keys__ = ("*",)

    type: Keyword = Field(examples=_CONDITION_EXAMPLES)
    description: str | None = None
    artifact_name: Text | None = None
    not_blank: bool | None = Field(default=None, description="True refuses an artifact that is only white space.")
    predecessor_type: Text | None = None
    command: Text | None = None
    timeout: Seconds | None = Field(default=None, description="Seconds that the command may take.")
    verify: bool | None = Field(
        default=None, description="False keeps the command out of `run verify` and a run's last check."
    )
    json_schema: dict[str, Any] | str | None = Field(default=None, alias="schema")
    source_stage: StageName | None = None
    advisory: bool | None = Field(default=None, description="True has it checked and shown, but never block.")

    def __str__(self) -> str:
        subject = self.command or self.artifact_name or self.predecessor_type or self.description
        return f"{self.type}: {subject}" if subject else self.type


class Gate(Model):
    """Conditions to meet before a step starts or before it completes."""

    __guarded_keys__ = ("conditions",)

    type: Side | None = None
    conditions: list[Condition] = []
    required: bool = Field(default=True, description="An optional gate is checked and stored but never blocks.")

    @model_validator(mode="after")
    def _is_not_empty_by_mistake(self) -> Self:
        """Refuse a gate that has unknown keys and no `conditions`, since it would always pass."""
        if "conditions" not in self.model_fields_set and (strays := unknown_keys(self)):
            raise ValueError(f"it has `{strays[0]}` but no `conditions`, so it would check nothing")
        return self


class DeclaredArtifact(Model):
    """A file that a step says it will make."""

    name: Text
    description: str | None = None
    json_schema: dict[str, Any] | str | None = Field(default=None, alias="schema")
    required: bool = True
    extension: str | None = None


class Step(Model):
    """One piece of work: a prompt, the artifacts that it makes, and the gates around it."""

    __guarded_keys__ = ("entryGate", "exitGate")

    type: Text
    flavor: Text | None = None
    stage_category: StageName | None = None
    description: str | None = None
    entry_gate: Gate | None = None
    exit_gate: Gate | None = None
    artifacts: list[DeclaredArtifact] = []
    prompt_template: Text | None = Field(default=None, description="A file, relative to .kata/stages/.")
    learning_hooks: list[Text] = Field(default=[], description="Categories of learning to show in the prompt.")
    config: dict[str, Any] = {}
    resources: Resources | None = None

    def gate(self, side: Side) -> Gate | None:
        """The entry gate or the exit gate, if the step has it."""
        return self.entry_gate if side == "entry" else self.exit_gate


class FlavorStep(Model):
    """A flavor's use of the step `step_type`, under a name that is unique in the flavor."""

    step_name: Text
    step_type: Text


class Override(Model):
    """What a flavor changes about one of its steps."""

    __guarded_keys__ = ("humanApproval", "confidenceThreshold")

    human_approval: bool | None = Field(default=None, description="Adds or removes the step's human approval.")
    confidence_threshold: Confidence | None = None
    timeout: Seconds | None = Field(default=None, description="Seconds that each gate command may take.")


class Flavor(Model):
    """One way to do a stage: an ordered list of steps."""

    __foreign_keys__ = ("isolation", "agentId", "kataka")
    __guarded_keys__ = ("overrides",)

    name: Text
    description: str | None = None
    stage_category: StageName
    steps: list[FlavorStep] = Field(min_length=1)
    overrides: dict[Text, Override] | None = None
    resources: Resources | None = Field(
        default=None, description="Additions to the steps' resources. On a shared name the step's entry wins."
    )
    synthesis_artifact: Text
    synthesis_required: bool | None = Field(default=None, description="False lets the stage end without it.")

    @field_validator("steps")
    @classmethod
    def _names_are_unique(cls, steps: list[FlavorStep]) -> list[FlavorStep]:
        names = [step.step_name for step in steps]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two steps are named '{twice}'")
        return steps


class FlavorHint(Model):
    """The flavors that a kata prefers for a stage, or restricts it to."""

    recommended: list[Text] = []
    strategy: Literal["prefer", "restrict"] = "prefer"


class Kata(Model):
    """A named sequence of stages."""

    name: Text
    description: str | None = None
    stages: list[StageName] = Field(min_length=1)
    flavor_hints: dict[StageName, FlavorHint] | None = None

    @field_validator("stages")
    @classmethod
    def _stages_are_unique(cls, stages: list[StageName]) -> list[StageName]:
        if len(set(stages)) < len(stages):
            raise ValueError("a stage may appear only once")
        return stages


class Validation(Model):
    """What is wrong with a flavor. An error makes it invalid; a warning does not."""

    #: Kata works this out from `errors`.
    valid: bool = True
    errors: list[str] = []
    warnings: list[str] = []
