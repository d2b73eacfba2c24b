"""The one object that changes a run. Each transition writes the state and its event in one transaction.

Readers take no lock and see the writes one at a time. So a transition first writes what closes a gate
or records a bypass, and the events come last of all.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from kata.engine.lookup import find_run
from kata.engine.run.events import announce, new_event, place_of
from kata.engine.run.state import RunState, StepRef, fresh_state
from kata.engine.workspace import Workspace
from kata.errors import Blocked
from kata.models.artifact import Artifact
from kata.models.base import StageName, new_id, now
from kata.models.decision import Decision, DecisionOutcome
from kata.models.definitions import Flavor, Side
from kata.models.run import (
    FINISHED,
    ApprovedGate,
    CheckedCondition,
    FlavorState,
    Gap,
    GateCheck,
    PendingGate,
    Run,
    StageState,
)
from kata.store.runs import ARTIFACT_INDEX, STATE, SYNTHESIS, RunFolder
from kata.store.transaction import Transaction

if TYPE_CHECKING:
    from kata.models.bypass import Bypass
    from kata.models.event import Event
    from kata.models.usage import Usage

T = TypeVar("T")
_LONGEST_FACT = 16_000


@contextmanager
def edit_run(workspace: Workspace, run: str, request: object = None) -> Iterator[RunEditor]:
    """Lock the run, finish an interrupted change and read it afresh. Listeners are told once the lock is released.

    `request` identifies a command that would not be harmless to do twice; see `replayable`.
    """
    folder = find_run(workspace.store, run)
    with workspace.store.change(folder.id, request) as change:
        editor = RunEditor(workspace, folder, change)
        yield editor
        editor.write_events()
    announce(workspace, editor.events)


def create_run(workspace: Workspace, change: Transaction, run: Run) -> Event:
    """Write a new run as part of its cycle's change. Returns the event to announce afterwards."""
    folder = workspace.store.run(run.id)
    for stage in run.stage_sequence:
        kind = workspace.config.stage_kind(stage)
        change.write(folder.folder(stage) / STATE, StageState(category=stage, kind=None if kind == stage else kind))
    event = new_event(workspace, run.id, "run-started")
    change.append(folder.event_log, event)
    # A run exists once `run.json` does, so that comes last.
    change.write(folder.run_file, run)
    return event


class RunEditor(RunState):
    """A locked run. Its callers check the rules; it makes the change, and says what happened."""

    def __init__(self, workspace: Workspace, folder: RunFolder, change: Transaction) -> None:
        super().__init__(workspace.store, folder)
        self._workspace = workspace
        self.change = change
        self.events: list[Event] = []

    def reply(self, answer: T) -> T:
        """What a repeat of this request answers, should this process be killed in the middle of its writes."""
        return self.change.reply(answer)

    # The run

    def fail(self, reason: str) -> None:
        stage = self.stage(None)
        self._save_run(self.run.replace(status="failed", failure_reason=reason, completed_at=now()))
        if stage.status == "running":
            self._save_stage(stage.replace(status="failed"))
        self._emit("run-failed", stage=stage.category, reason=reason)

    # Stages and flavors

    def start_stage(self, stage: StageName, flavors: Sequence[Flavor], mode: str | None) -> None:
        """Start a stage, or add flavors to one that is running."""
        self._begin(stage)
        state = self.stages[stage]
        added = [flavor for flavor in flavors if flavor.name not in state.selected_flavors]
        for flavor in added:
            self._save_flavor(self.folder.flavor(stage, flavor.name) or fresh_state(flavor))
            self._emit("flavor-selected", stage=stage, flavor=flavor.name)
        selected = [*state.selected_flavors, *(flavor.name for flavor in added)]
        mode = mode or state.execution_mode or "parallel"
        self._save_stage(state.replace(selected_flavors=selected, execution_mode=mode))
        self.follow_stages()

    def note_synthesis(self, stage: StageName) -> None:
        """Point a stage's state at its synthesis, if the file is there."""
        if self.folder.synthesis(stage):
            path = self.folder.stored_path(self.folder.folder(stage) / SYNTHESIS)
            self._save_stage(self.stages[stage].replace(synthesis_artifact=path))

    def complete_stage(self, stage: StageName) -> None:
        self._save_stage(self.stages[stage].replace(status="completed", completed_at=now()))
        self._emit("stage-completed", stage=stage)
        self.follow_stages()

    def skip_stage(self, stage: StageName, reason: str) -> None:
        self.record_bypass(self.permitted_bypass(kind="stage-skip", stage_category=stage, reason=reason))
        self._save_stage(self.stages[stage].replace(status="skipped", completed_at=now()))
        self.follow_stages()

    def skip_flavor(self, flavor: FlavorState, reason: str) -> FlavorState:
        left = [f"step {step.label}" for step in flavor.steps if step.status not in FINISHED]
        place = {"stage_category": flavor.stage_category, "flavor": flavor.name}
        self.record_bypass(self.permitted_bypass(kind="flavor-skip", reason=reason, unmet=left, **place))
        skipped = flavor.replace(status="skipped", current_step=None)
        self._save_flavor(skipped)
        return skipped

    def restore_stage(self, state: StageState) -> None:
        """Store a stage's repaired state, raising any gate that it had lost."""
        waiting = self.stages[state.category].waiting_gates
        self._save_stage(state.with_waiting(waiting))
        for gate in state.waiting_gates:
            if gate not in waiting:
                self.raise_gate(state.category, gate)

    # Steps

    def record_check(self, ref: StepRef, side: Side, check: GateCheck, tree: str | None) -> None:
        self._begin(ref.stage)
        self._change_step(ref, **{f"{side}_check": check})
        if check.conditions or side == "exit":
            conditions = [_brief(condition) for condition in check.conditions]
            found = {"passed": check.passed, "forced": check.forced, "conditions": conditions, "tree": tree}
            self._emit("gate-checked", side=side, **found, **place_of(ref))

    def start_step(self, ref: StepRef) -> None:
        self._begin(ref.stage)
        if self.reread(ref).step.status != "running":
            self._change_step(ref, status="running", started_at=ref.step.started_at or now())
            self._emit("step-started", **place_of(ref))

    def complete_step(self, ref: StepRef) -> None:
        self._change_step(ref, status="completed", completed_at=now())
        self._emit("step-completed", **place_of(ref))

    def end_attempt(self, ref: StepRef, *, executor: str, attempt: int, seconds: float, problem: str | None) -> None:
        found = {"executor": executor, "attempt": attempt, "duration_ms": round(seconds * 1000)}
        self._emit("attempt-ended", ok=problem is None, reason=problem, **found, **place_of(ref))

    def reread(self, ref: StepRef) -> StepRef:
        """The same step, as it now is."""
        return StepRef(self.flavor(ref.stage, ref.flavor.name), ref.index)

    # Gates

    def raise_gate(self, stage: StageName, gate: PendingGate, ref: StepRef | None = None) -> None:
        """Make a stage wait for an approval. `ref` is the step whose own gate it is."""
        state = self.stages[stage]
        self._save_stage(state.with_waiting([*state.waiting_gates, gate]))
        self._emit("gate-raised", gate=gate, **(place_of(ref) if ref else {"stage": stage}))

    def approve(self, stage: StageName, gate: PendingGate, *, is_agent: bool) -> None:
        approver: Literal["human", "agent"] = "agent" if is_agent else "human"
        approved = ApprovedGate(**dict(gate), approved_at=now(), approver=approver)
        state = self.stages[stage]
        state = state.with_waiting([other for other in state.waiting_gates if other is not gate])
        self._save_stage(state.replace(approved_gates=[*state.approved_gates, approved]))
        actor = approver if self._workspace.actor == "human" else self._workspace.actor
        self._emit("gate-approved", stage=stage, gate=gate, actor=actor)

    def permitted_bypass(self, **fields: Any) -> Bypass:
        """A bypass to record. Raises `Blocked` if a plugin refuses it."""
        from kata.models.bypass import Bypass

        bypass = Bypass.build(id=new_id(), recorded_at=now(), **fields)
        if refusal := self._workspace.host.refuse_bypass(bypass, self.run):
            raise Blocked(
                f"Plugin '{refusal.plugin}' refuses this {bypass.kind}: {refusal.value}",
                "Go through the gate instead.",
                code="bypass-refused",
                plugin=refusal.plugin,
            )
        return bypass

    def record_bypass(self, bypass: Bypass) -> None:
        self.change.append(self.folder.bypass_log, bypass)
        place = {"stage": bypass.stage_category, "flavor": bypass.flavor, "step": bypass.step}
        self._emit("bypass", bypass=bypass, reason=bypass.reason, **place)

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

    def add_artifact(self, artifact: Artifact, home: Path, ref: StepRef | None) -> None:
        """`home` is the folder of its stage or flavor, and `ref` the step that lists it."""
        if ref and artifact.file_path not in ref.step.artifacts:
            listed = ref.step.replace(artifacts=[*ref.step.artifacts, artifact.file_path])
            self._save_flavor(ref.flavor.with_step(ref.index, listed))
        self.change.append(home / ARTIFACT_INDEX, artifact)
        # Gates read the run's index, so it comes last.
        self.change.append(self.folder.artifact_log, artifact)

    # Writing

    def write_events(self) -> None:
        for event in self.events:
            self.change.append(self.folder.event_log, event)

    def _emit(self, name: str, /, **fields: Any) -> None:
        self.events.append(new_event(self._workspace, self.id, name, **fields))

    def _begin(self, stage: StageName) -> None:
        state = self.stages[stage]
        if state.status != "running":
            self._save_stage(state.replace(status="running", started_at=state.started_at or now()))
            self._emit("stage-started", stage=stage)

    def _change_step(self, ref: StepRef, **changes: Any) -> None:
        ref = self.reread(ref)
        flavor = ref.flavor.with_step(ref.index, ref.step.replace(**changes))
        status = "completed" if flavor.open_step is None else "running"
        self._save_flavor(flavor.replace(status=status, current_step=flavor.open_step))
        self.follow_stages()

    def follow_stages(self) -> None:
        """Bring `run.json` into line with the stages."""
        run = self.run
        if run.status == "completed" and not self._stored_run.is_over:
            run = run.replace(completed_at=now())
            self._emit("run-completed")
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


def _brief(condition: CheckedCondition) -> CheckedCondition:
    """A verdict without its bulky parts, which the step's state keeps but a line of the log has no room for."""
    facts = {key: value for key, value in (condition.facts or {}).items() if len(repr(value)) <= _LONGEST_FACT}
    return condition.replace(detail=condition.detail[:_LONGEST_FACT], facts=facts or None)
