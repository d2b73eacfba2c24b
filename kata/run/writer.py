"""The writes that a run's transitions are made of. `RunEditor` adds the transitions."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kata.models.artifact import Artifact
from kata.models.base import StageName, now, to_json
from kata.models.run import NOTHING_DONE, FlavorState, Gap, Run, StageState, gap_with_id, with_step
from kata.run.events import new_event
from kata.run.state import RunState, StepRef
from kata.store.runs import ARTIFACT_INDEX, STATE, RunFolder
from kata.store.transaction import Transaction
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.models.decision import Decision, DecisionOutcome
    from kata.models.event import Event
    from kata.models.usage import Usage

T = TypeVar("T")


class RunWriter(RunState):
    """A run's state, kept in step with the writes of one transaction."""

    def __init__(self, workspace: Workspace, folder: RunFolder, change: Transaction) -> None:
        super().__init__(workspace.store, folder)
        self._workspace = workspace
        self.change = change
        self.events: list[Event] = []

    def reply(self, answer: T) -> T:
        """What a repeat of this request answers, should this process be killed in the middle of its writes."""
        return self.change.reply(answer)

    # Records. Each has a log or a list of its own, and is no event.

    def add_decision(self, decision: Decision) -> None:
        state = self.stages[decision.stage_category]
        self._save_stage(state.replace(decisions=[*state.decisions, decision.id]))
        self.change.append(self.folder.decision_log, decision)

    def rate_decision(self, outcome: DecisionOutcome) -> None:
        self.change.append(self.folder.outcome_log, outcome)

    def add_usage(self, usage: Usage) -> None:
        self.change.append(self.folder.usage_log, usage)

    def add_gap(self, stage: StageName, gap: Gap) -> None:
        self._save_stage(self.stages[stage].replace(gaps=[*self.stages[stage].gaps, gap]))

    def change_gap(self, gap_id: str | None, **changes: Any) -> None:
        for state in list(self.stages.values()):
            gaps = [gap.replace(**changes) if gap_with_id(gap, self.id).id == gap_id else gap for gap in state.gaps]
            if gaps != state.gaps:
                self._save_stage(state.replace(gaps=gaps))

    def add_artifact(self, artifact: Artifact, home: Path, ref: StepRef | None) -> None:
        """`home` is the folder of its stage or flavor, and `ref` the step that lists it."""
        if ref and artifact.file_path not in ref.step.artifacts:
            listed = ref.step.replace(artifacts=[*ref.step.artifacts, artifact.file_path])
            self._save_flavor(with_step(ref.flavor, ref.index, listed))
        self.change.append(home / ARTIFACT_INDEX, artifact)
        # Gates read the run's index, so it comes last.
        self.change.append(self.folder.artifact_log, artifact)

    # State and events

    def write_events(self) -> None:
        for event in self.events:
            self.change.append(self.folder.event_log, event)

    def _emit(self, name: str, /, **fields: Any) -> None:
        event = new_event(self._workspace, self.id, name, round=self._stored_run.round, **fields)
        self.events.append(event)
        self.ledger.take(to_json(event))

    def _begin(self, stage: StageName) -> None:
        state = self.stages[stage]
        if state.status != "running":
            self._save_stage(state.replace(status="running", started_at=state.started_at or now()))
            self._emit("stage-started", stage=stage)

    def _change_step(self, ref: StepRef, **changes: Any) -> None:
        ref = self.reread(ref)
        flavor = with_step(ref.flavor, ref.index, ref.step.replace(**changes))
        status = "completed" if flavor.open_step is None else "running"
        self._save_flavor(flavor.replace(status=status, current_step=flavor.open_step))
        self.follow_stages()

    def follow_stages(self, tree: str | None = None) -> None:
        """Bring `run.json` into line with the stages. `tree` is the id of the files, should the run end here."""
        run = self.run
        if run.is_over and not self._stored_run.is_over:
            if run.status == "failed" or not any(map(self.has_work, self.stages)):
                run = run.replace(status="failed", failure_reason=NOTHING_DONE, completed_at=now())
                self._emit("run-failed", reason=NOTHING_DONE)
            else:
                run = run.replace(completed_at=now())
                self._emit("run-completed", tree=tree)
        if run != self._stored_run:
            self._save_run(run)

    def _save_run(self, run: Run) -> None:
        self.change.write(self.folder.run_file, run)
        self._stored_run = run

    def _save_stage(self, state: StageState) -> None:
        self.change.write(self.folder.folder(state.category) / STATE, state)
        self.stages[state.category] = state

    def _save_flavor(self, state: FlavorState) -> None:
        self.change.write(self.folder.folder(state.stage_category, state.name) / STATE, state)
        self._flavors[state.stage_category, state.name] = state
