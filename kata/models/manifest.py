"""The reply of `step next`, which says what a run needs now."""

from shlex import join
from typing import Literal, Self

from pydantic import Field

from kata.models.artifact import Artifact
from kata.models.base import Model, StageName, Text
from kata.models.definitions import Gate, Resources
from kata.models.run import CheckedCondition, PendingGate


class Action(Model):
    """Something that may be done next, for a command line, a server or a page to offer in its own way."""

    #: The command's words, such as `step complete`.
    name: str
    #: First the one that the command takes without a flag. True stands for a flag with no value.
    arguments: dict[str, str | bool]
    #: Whether only a person may do it.
    for_human: bool = False

    @classmethod
    def on_run(cls, name: str, run_id: str, /, **options: str | bool) -> Self:
        """Return an agent's action on a run. It is not validated, which spares `step next` building a validator."""
        return cls.model_construct(name=name, arguments={"run": run_id, **options})

    @property
    def command(self) -> str:
        """The command line, which a shell reads back exactly, whatever its values hold."""
        (_, subject), *options = self.arguments.items()
        flags: list[str] = []
        for name, value in options:
            flags += [f"--{name}", value] if isinstance(value, str) else [f"--{name}"]
        words = [*flags, "--", str(subject)] if str(subject).startswith("-") else [str(subject), *flags]
        return join(["kata", *self.name.split(), *words])


class PromptSection(Model):
    """A titled part of a step's prompt. One with no text is left out."""

    title: Text
    text: str


class Output(Model):
    """An artifact that the work is expected to leave, and a place to write it."""

    name: str
    flavor: str
    path: str
    description: str | None = None
    required: bool
    recorded: bool


class Synthesis(Model):
    """The file that sums up an earlier stage."""

    stage: StageName
    file_path: str


class Manifest(Model):
    """One reply of `step next`. The work, from `prompt` down, is there only when `status` is `ready`."""

    status: Literal["ready", "waiting", "complete", "failed"]
    #: With `complete`: whether it is the stage's work or the whole run that is done.
    scope: Literal["stage", "run"] | None = None
    #: With `waiting`: what for.
    waiting_for: Literal["stage-start", "entry-gate", "approval", "flavor", "prerequisite", "rework"] | None = None
    message: str | None = None
    run_id: str
    #: Where the run's work is done and its gates are checked.
    work_dir: str | None = None
    #: In git, the commit that the run began on.
    base_commit: str | None = None
    stage: StageName | None = None
    flavor: str | None = None
    #: The step's type, and the word that picks out this occurrence of it.
    step: str | None = None
    step_ref: str | None = None
    gate: PendingGate | None = None
    #: Conditions in the way: of the entry gate when waiting, of the last refused completion when ready.
    unmet: list[CheckedCondition] | None = None

    prompt: str | None = None
    bet_prompt: str | None = None
    resources: Resources | None = None
    gates: dict[str, list[Gate]] | None = None
    #: The flavor's newest artifacts. If it has more, `more_artifacts` says how many, and how to list them.
    prior_artifacts: list[Artifact] | None = None
    more_artifacts: str | None = None
    prior_stage_syntheses: list[Synthesis] | None = None
    output_dir: str | None = None
    outputs: list[Output] | None = None

    #: What may be done now, in order. JSON gives them as the commands below.
    actions: list[Action] = Field(default=[], exclude=True)
    #: Commands that an agent may run now, in order.
    next: list[str] = []
    #: Commands that only a person may run.
    for_human: list[str] = []
