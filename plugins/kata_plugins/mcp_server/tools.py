"""The tools. A class's docstring and fields are what the model is shown, so each word costs its user tokens."""

from abc import abstractmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from kata import Action, InvalidInput, Manifest, Project, to_json
from kata_plugins.briefs.api import Brief, next_work, only_run, submit_step
from kata_plugins.overview.api import overview
from kata_plugins.single_bet.api import begin_bet


class Call(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    read_only: ClassVar[bool] = False

    @abstractmethod
    def answer(self, project: Project) -> object:
        """Do the work, and return what the matching command prints under `--json`."""


class _AtStage(Call):
    run: str
    stage: str | None = None


class _AtStep(_AtStage):
    flavor: str | None = None
    step: str | None = None


class Begin(Call):
    """Start work on a new task. The reply is its first step: do `prompt`, write `outputs`, then call `next`'s tool."""

    text: str
    kata: str = Field("quick", description="Such as bug-fix or full-feature. Omit for a small change.")

    def answer(self, project: Project) -> object:
        return _with_tool_calls(next_work(project, begin_bet(project, self.text, kata=self.kata).run_id))


class Next(Call):
    """Take up a run, or get its work again, with what has happened so far. Omit `run` if only one is open."""

    run: str | None = None
    to: str | None = Field(None, description="A stage to send the work back to first, when a reply offers that.")
    reason: str = ""

    def answer(self, project: Project) -> object:
        if self.to is not None:
            project.runs.rework(only_run(project, self.run), to=self.to, reason=self.reason)
        return _with_tool_calls(next_work(project, self.run))


class _Decision(BaseModel):
    model_config = Call.model_config
    type: str = Field(description="Such as library.")
    selection: str
    confidence: float = Field(ge=0, le=1)
    reasoning: str = ""


class _Gap(BaseModel):
    model_config = Call.model_config
    description: str
    severity: Literal["low", "medium", "high"]
    kind: Literal["method", "defect"] = "method"


class Done(Call):
    """Finish a step: record its `outputs`, check its gates and get the next work. Safe to repeat. If the status is
    `blocked`, fix what it says and call again. Commands in `forHuman` are for a person: never run them."""

    run: str | None = None
    step: str | None = None
    summary: str = Field("", description="One line on what was done.")
    no_test: str | None = Field(None, description="Why no test can show the change, if you are asked for one.")
    decisions: list[_Decision] = []
    gaps: list[_Gap] = Field([], description="What the method did not cover, or a defect left in the product.")

    def answer(self, project: Project) -> object:
        decisions = [{"decision_type": one.type, **one.model_dump(exclude={"type"})} for one in self.decisions]
        gaps = [gap.model_dump() for gap in self.gaps]
        brief = submit_step(
            project,
            self.run,
            step=self.step,
            summary=self.summary,
            no_test=self.no_test,
            decisions=decisions,
            gaps=gaps,
        )
        return _with_tool_calls(brief)


class Status(Call):
    """List how each open run stands, and the gates that wait for a human. With `run`, show that run in detail."""

    read_only = True
    run: str | None = None

    def answer(self, project: Project) -> object:
        return overview(project) if self.run is None else project.runs.status(self.run)


class StepNext(Call):
    """What a run needs now. Do the work in `prompt`, if any, make the calls in `next` in order, then ask again.
    Commands in `forHuman` are for a person: pass them on, and never run them yourself."""

    read_only = True
    run: str
    flavor: str | None = None

    def answer(self, project: Project) -> object:
        return _with_tool_calls(project.steps.next(self.run, flavor=self.flavor))


class StageStart(_AtStage):
    """Start a run's next stage, or add flavors to it."""

    flavors: list[str] = Field([], description="Omit to let kata choose.")
    mode: Literal["sequential", "parallel"] | None = None

    def answer(self, project: Project) -> object:
        return project.stages.start(self.run, stage=self.stage, flavors=self.flavors, mode=self.mode)


class StageComplete(_AtStage):
    """Finish a stage whose steps are done. Give a synthesis for later stages as `file` or `text`, if you have one."""

    file: str | None = None
    text: str | None = None

    def answer(self, project: Project) -> object:
        if self.text is None:
            return project.stages.complete(self.run, stage=self.stage, synthesis=self.file)
        if self.file is not None:
            raise InvalidInput("The synthesis is given twice.", "Give `file` or `text`, not both.")
        with TemporaryDirectory() as folder:
            synthesis = _written(folder, "synthesis", self.text)
            return project.stages.complete(self.run, stage=self.stage, synthesis=synthesis)


class StepStart(_AtStep):
    """Check a step's entry gate, running its commands."""

    def answer(self, project: Project) -> object:
        return project.steps.start(self.run, stage=self.stage, flavor=self.flavor, step=self.step)


class StepComplete(_AtStep):
    """Check a step's gates, running their commands, and finish it. If the status is `blocked`, fix what
    `unmet` lists and call again, or pass `forHuman` on to a person."""

    def answer(self, project: Project) -> object:
        return project.steps.complete(self.run, stage=self.stage, flavor=self.flavor, step=self.step)


class ArtifactRecord(_AtStep):
    """Keep a copy of a step's output, given as either `file` or `text`."""

    name: str | None = Field(None, description="What gates know it by. Required with text.")
    file: str | None = Field(None, description="Absolute, or relative to the server's folder.")
    text: str | None = None
    summary: str = ""

    def answer(self, project: Project) -> object:
        if self.file is not None and self.text is None:
            return self._record(project, self.file)
        if self.file is not None or self.text is None:
            raise InvalidInput("An artifact needs exactly one of `file` and `text`.", "Give one of them.")
        if not self.name:
            raise InvalidInput("An artifact given as text needs a `name`.", "Use a name from step_next's `outputs`.")
        with TemporaryDirectory() as folder:
            return self._record(project, _written(folder, self.name, self.text))

    def _record(self, project: Project, file: Path | str) -> object:
        return project.artifacts.record(
            self.run, file, name=self.name, summary=self.summary, stage=self.stage, flavor=self.flavor, step=self.step
        )


class DecisionRecord(_AtStep):
    """Record a choice that you made. Low confidence makes the run wait for a human."""

    type: str = Field(description="Such as flavor-selection.")
    selection: str
    confidence: float = Field(ge=0, le=1)
    reasoning: str = ""
    options: list[str] = []

    def answer(self, project: Project) -> object:
        return project.decisions.record(self.run, decision_type=self.type, **self.model_dump(exclude={"run", "type"}))


class GapRecord(_AtStage):
    """Record what the method did not cover, or a defect left in the product. The reply lists `similar` gaps."""

    description: str
    severity: Literal["low", "medium", "high"]
    kind: Literal["method", "defect"] = "method"
    same_as: str | None = Field(None, description="The id of an earlier gap that is the same problem.")

    def answer(self, project: Project) -> object:
        # With a link, a gap that was just recorded in these words is linked and not stored twice.
        recorded = project.gaps.record(**self.model_dump(), once=self.same_as is not None)
        return project.gaps.with_similar(recorded)


class Ask(Call):
    """Stop the run to ask a person something, or to say that the task can't be done honestly. Then stop working."""

    run: str
    question: str

    def answer(self, project: Project) -> object:
        return project.gates.ask(self.run, self.question)


class CooldownPreview(Call):
    """Show the report and proposals that closing a cycle would give. Nothing is stored."""

    read_only = True
    cycle: str = Field("latest", description="An id or a name. The default is the latest.")

    def answer(self, project: Project) -> object:
        return project.cooldowns.run(self.cycle, dry_run=True)


TOOLS: dict[str, type[Call]] = {
    "begin": Begin,
    "next": Next,
    "done": Done,
    "status": Status,
    "step_next": StepNext,
    "stage_start": StageStart,
    "stage_complete": StageComplete,
    "step_start": StepStart,
    "step_complete": StepComplete,
    "artifact_record": ArtifactRecord,
    "decision_record": DecisionRecord,
    "gap_record": GapRecord,
    "ask": Ask,
    "cooldown_preview": CooldownPreview,
}
#: Tools are named as commands are, apart from these. Closing a cycle is left to a person.
_OTHER_NAMES = {"cooldown": "cooldown_preview", "run rework": "next"}


def input_schema(tool: type[BaseModel]) -> dict[str, Any]:
    """Return the schema of a tool's arguments, without the titles, defaults and nulls that tell a model nothing."""
    schema = tool.model_json_schema()
    for name, field in schema["properties"].items():
        field.update(field.pop("anyOf", [{}])[0])
        field.pop("title", None)
        field.pop("default", None)
        if "$ref" in field.get("items", ()):
            field["items"] = input_schema(get_args(tool.model_fields[name].annotation)[0])
    return {key: value for key, value in schema.items() if key not in ("title", "description", "$defs")}


def _with_tool_calls(reply: Manifest | Brief) -> dict[str, Any]:
    return {**to_json(reply), "next": [_tool_call(one) for one in reply.actions if not one.for_human]}


def _tool_call(action: Action) -> dict[str, Any]:
    return {"tool": _OTHER_NAMES.get(action.name, action.name.replace(" ", "_")), "arguments": action.arguments}


def _written(folder: str, name: str, text: str) -> Path:
    # The name is the caller's, so it must not choose the folder.
    stem = "".join(letter if letter.isalnum() or letter in "-_." else "-" for letter in name).strip(".") or "artifact"
    path = Path(folder, stem if Path(stem).suffix else f"{stem}.md")
    path.write_bytes(text.encode())
    return path
