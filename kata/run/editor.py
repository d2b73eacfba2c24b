"""The one object that changes a run. Each transition writes the state and its event in one transaction.

Readers take no lock and see the writes one at a time. So a transition first writes what closes a gate
or records a bypass, and the events come last of all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from kata.errors import Blocked
from kata.lookup import find_run
from kata.models.artifact import Artifact
from kata.models.base import StageName, new_id, now
from kata.models.definitions import Side
from kata.models.run import (
    CHANGE_GATE,
    FINISHED,
    LANDING_GATE,
    NOT_BLOCKING,
    ROUNDS_GATE,
    ApprovedGate,
    CheckedCondition,
    FlavorState,
    GateCheck,
    PendingGate,
    Run,
    StageState,
    StepState,
    belongs_to_a_step,
)
from kata.run.events import announce, new_event, place_of
from kata.run.state import StepRef
from kata.run.writer import RunWriter
from kata.store.runs import STATE, SYNTHESIS
from kata.store.state import Store
from kata.store.transaction import Transaction
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.models.bypass import Bypass
    from kata.models.event import Event

_LONGEST_FACT = 16_000


@contextmanager
def edit_run(workspace: Workspace, run: str, request: object = None) -> Iterator[RunEditor]:
    """Lock the run, finish an interrupted change and read it afresh. Listeners are told once the lock is released.

    `request` identifies a command that would not be harmless to do twice; see `replayable`.
    """
    folder = find_run(workspace.store, run)
    if workspace.is_rehearsal:
        never_committed = Transaction(workspace.store.files, folder.path / "rehearsal", request)
        yield RunEditor(workspace, folder, never_committed)
        return
    with workspace.store.change(folder.id, request) as change:
        require_not_lent(workspace.store, folder.id)
        editor = RunEditor(workspace, folder, change)
        yield editor
        editor.write_events()
    announce(workspace, editor.events)


def require_not_lent(store: Store, run_id: str) -> None:
    if store.loan_file(run_id).exists():
        raise Blocked(
            f"Run {run_id[:8]} is out with the fleet, so nothing was written.",
            f"Wait until its drive brings it back, or take it back: kata fleet cancel {run_id[:8]}",
            code="lent",
        )


def create_run(workspace: Workspace, change: Transaction, run: Run) -> Event:
    """Write a new run as part of its cycle's change. Returns the event to announce afterwards."""
    folder = workspace.store.run(run.id)
    for stage in run.stage_sequence:
        kind = workspace.config.stage_kind(stage)
        change.write(folder.folder(stage) / STATE, StageState(category=stage, kind=None if kind == stage else kind))
    event = new_event(workspace, run.id, "run-started", checks=run.checks)
    change.append(folder.event_log, event)
    # A run exists once `run.json` does, so that comes last.
    change.write(folder.run_file, run)
    return event


class RunEditor(RunWriter):
    """A locked run. Its callers check the rules; it makes the change, and says what happened."""

    # The run

    def fail(self, reason: str) -> None:
        stage = self.stage(None)
        self._save_run(self.run.replace(status="failed", failure_reason=reason, completed_at=now()))
        if stage.status == "running":
            self._save_stage(stage.replace(status="failed"))
        self._emit("run-failed", stage=stage.category, reason=reason)

    def record_stop(self, event: str, reason: str) -> None:
        from kata.masking import mask_secrets

        self._emit(event, reason=mask_secrets(reason)[:_LONGEST_FACT])

    def place(self, work_dir: str, *, branch: str | None, base_commit: str | None, tree: str | None) -> None:
        """`tree` is the id of the files before any work, when that is known."""
        self._save_run(self.run.replace(work_dir=work_dir, branch=branch, base_commit=base_commit))
        self._emit("run-placed", workDir=work_dir, branch=branch, baseCommit=base_commit, tree=tree)

    def keep(self, *, steps: dict[str, Any] | None = None, settings: dict[str, Any] | None = None) -> None:
        """Keep these gates and settings. The first time, note what is done already: from now on, events tell."""
        start: dict[str, Any] = {}
        if not self.ledger.is_binding:
            start = {"stageSequence": self.run.stage_sequence, "stage": self.current, "finished": self._finished()}
        if steps or settings:
            self._emit("gates-kept", steps=steps or None, settings=settings, **start)

    def note_method(self, version: str) -> None:
        self._save_run(self.run.replace(method_version=version))

    def _finished(self) -> list[tuple[list[str | int], str]]:
        places: list[tuple[list[str | int], str]] = [([], self.run.status)]
        places += [([name], stage.status) for name, stage in self.stages.items()]
        for flavor in self.stored_flavors():
            own: list[str | int] = [flavor.stage_category, flavor.name]
            places += [(own, flavor.status), *(([*own, n], step.status) for n, step in enumerate(flavor.steps, 1))]
        return [(place, status) for place, status in places if status in FINISHED]

    # Going back

    def send_back(self, stage: StageName, reason: str, tree: str | None) -> None:
        """Open a new round in which this stage and all after it are redone, with the flavors that they had."""
        sequence = self.run.stage_sequence
        stages = sequence[sequence.index(stage) :]
        artifacts = [artifact for artifact in self.folder.current_artifacts() if artifact.stage_category in stages]
        flavors = [flavor for flavor in self.stored_flavors() if flavor.stage_category in stages]
        self._open_round(stages, flavors, artifacts)
        self.withdraw(lambda gate: gate.gate_type == LANDING_GATE)
        for name in stages:
            self._void_approvals(name, lambda gate: True)
            self._withdraw(name, lambda gate: belongs_to_a_step(gate) or gate.gate_type == ROUNDS_GATE)
            unset = dict.fromkeys(("started_at", "completed_at", "synthesis_artifact", "last_check", "changed_nothing"))
            self._save_stage(self.stages[name].replace(status="pending", **unset))
        for flavor in flavors:
            steps = [StepState(type=step.type, name=step.name) for step in flavor.steps]
            self._save_flavor(flavor.replace(status="pending", steps=steps, current_step=None))
        self._begin(stage)
        self._reworked(artifacts, stage=stage, stages=stages, reason=reason, tree=tree)

    def redo_step(self, ref: StepRef, reason: str, tree: str | None) -> None:
        """Open a new round in which only this step is redone. It stays past its entry gate."""
        artifacts = [
            artifact for artifact in self.folder.current_artifacts() if artifact.file_path in ref.step.artifacts
        ]
        self._open_round([ref.stage], [ref.flavor], artifacts)
        self._void_approvals(ref.stage, lambda gate: gate.gate_id == ref.approval_id("exit"))
        self._withdraw(ref.stage, lambda gate: gate.gate_id == ref.approval_id("exit"))
        self._save_stage(self.stages[ref.stage].replace(last_check=None, synthesis_artifact=None))
        status = "running" if ref.step.has_entered else "pending"
        self._change_step(ref, status=status, exit_check=None, completed_at=None, artifacts=[])
        self._reworked(artifacts, reason=reason, tree=tree, **place_of(ref))

    def _open_round(self, stages: list[StageName], flavors: list[FlavorState], artifacts: list[Artifact]) -> None:
        from kata.store.rounds import clear_drafts, keep_round

        run = self.run
        for stage in (stage for stage in stages if self.stages[stage].has_begun):
            own = [flavor for flavor in flavors if flavor.stage_category == stage]
            keep_round(self.store, self.change, self.folder, run.round, self.stages[stage], own)
        clear_drafts(self.store, self.change, self.folder, artifacts)
        reopened = {"status": "running", "completed_at": None, "failure_reason": None}
        self._save_run(run.replace(round=run.round + 1, current_stage=stages[0], **reopened))

    def _reworked(self, artifacts: list[Artifact], **fields: Any) -> None:
        """The round's first event, though what follows from it is already among the events."""
        self._emit("run-reworked", superseded=[artifact.id for artifact in artifacts], **fields)
        first = next(index for index, event in enumerate(self.events) if event.round == self.run.round)
        self.events.insert(first, self.events.pop())

    # Stages and flavors

    def start_stage(self, stage: StageName, added: Sequence[FlavorState], mode: str | None) -> None:
        """Start a stage, or add flavors to one that is running."""
        self._begin(stage)
        state = self.stages[stage]
        for flavor in added:
            self._save_flavor(flavor)
            steps = [(step.name, step.type) for step in flavor.steps]
            self._emit("flavor-selected", stage=stage, flavor=flavor.name, steps=steps)
        selected = [*state.selected_flavors, *(flavor.name for flavor in added)]
        mode = mode or state.execution_mode or "parallel"
        self._save_stage(state.replace(selected_flavors=selected, execution_mode=mode))
        self.follow_stages()

    def note_synthesis(self, stage: StageName) -> None:
        """Point a stage's state at its synthesis, if the file is there."""
        if self.folder.synthesis(stage):
            path = self.folder.stored_path(self.folder.folder(stage) / SYNTHESIS)
            self._save_stage(self.stages[stage].replace(synthesis_artifact=path))

    def complete_stage(self, stage: StageName, tree: str | None) -> None:
        is_unchanged = self.kind(stage) == "build" and tree is not None and tree == self.ledger.starting_tree
        self._end_stage(stage, status="completed", changed_nothing=is_unchanged or None)
        self._emit("stage-completed", stage=stage, tree=tree)
        self.follow_stages(tree)

    def skip_stage(self, stage: StageName, reason: str, tree: str | None) -> None:
        self.record_bypass(self.permitted_bypass(kind="stage-skip", stage_category=stage, reason=reason))
        self._end_stage(stage, status="skipped")
        self.follow_stages(tree)

    def _end_stage(self, stage: StageName, **changes: Any) -> None:
        self._withdraw(stage, lambda gate: gate.gate_type == CHANGE_GATE)
        self._save_stage(self.stages[stage].replace(completed_at=now(), **changes))

    def record_last_check(self, stage: StageName, check: GateCheck) -> None:
        self._save_stage(self.stages[stage].replace(last_check=check))
        self._checked(check, "exit", stage=stage)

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

    def record_check(self, ref: StepRef, side: Side, check: GateCheck) -> None:
        self._begin(ref.stage)
        self._change_step(ref, **{f"{side}_check": check})
        if check.conditions or side == "exit":
            self._checked(check, side, **place_of(ref))

    def _checked(self, check: GateCheck, side: Side, **place: Any) -> None:
        conditions = [_brief(condition) for condition in check.conditions]
        found = {"passed": check.passed, "forced": check.forced, "conditions": conditions, "tree": check.tree}
        self._emit("gate-checked", side=side, **found, **place)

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

    # Gates

    def raise_gate(self, stage: StageName, gate: PendingGate, ref: StepRef | None = None) -> None:
        """Make a stage wait for an approval. `ref` is the step whose own gate it is."""
        if self.run.status == "completed" and gate.gate_type not in NOT_BLOCKING:
            self._save_run(self.run.replace(status="running", completed_at=None))
        state = self.stages[stage]
        self._save_stage(state.with_waiting([*state.waiting_gates, gate]))
        self._emit("gate-raised", gate=gate, **(place_of(ref) if ref else {"stage": stage}))

    def raise_once(self, gate: PendingGate) -> None:
        """Raise a gate on the current stage, unless it waits already."""
        if not self.is_waiting(gate.gate_id):
            self.raise_gate(self.stage(None).category, gate)

    def approve(self, stage: StageName, gate: ApprovedGate) -> None:
        [waiting, *_] = self._take_off(stage, lambda other: other.gate_id == gate.gate_id)
        self._save_stage(self.stages[stage].replace(approved_gates=[*self.stages[stage].approved_gates, gate]))
        actor = gate.approver if self._workspace.actor == "human" else self._workspace.actor
        answer = {"actor": actor, "by": gate.approved_by, "reason": gate.note, "tree": gate.tree}
        self._emit("gate-approved", stage=stage, gate=waiting, **answer)
        if self.stages[stage].status in FINISHED:
            self.follow_stages(gate.tree)

    def reject(self, stage: StageName, gate: PendingGate, reason: str, by: str | None) -> None:
        self._take_off(stage, lambda other: other.gate_id == gate.gate_id)
        self._emit("gate-rejected", stage=stage, gate=gate, reason=reason, by=by)

    def withdraw(self, is_moot: Callable[[PendingGate], bool]) -> None:
        """Take back the waiting gates whose question no longer stands."""
        for stage in self.stages:
            self._withdraw(stage, is_moot)

    def _withdraw(self, stage: StageName, is_moot: Callable[[PendingGate], bool]) -> None:
        for gate in self._take_off(stage, is_moot):
            self._emit("gate-withdrawn", stage=stage, gate=gate)

    def _take_off(self, stage: StageName, is_meant: Callable[[PendingGate], bool]) -> list[PendingGate]:
        waiting = self.stages[stage].waiting_gates
        meant = [gate for gate in waiting if is_meant(gate)]
        if meant:
            self._save_stage(self.stages[stage].with_waiting([gate for gate in waiting if gate not in meant]))
        return meant

    def _void_approvals(self, stage: StageName, is_void: Callable[[PendingGate], bool]) -> None:
        state = self.stages[stage]
        void = [gate for gate in state.approved_gates if is_void(gate)]
        # The original kata's approval leaves no event, so without one its gate would seem to wait again.
        unlogged = self.ledger.approvals_without_event(state) - {gate.gate_id for gate in state.waiting_gates}
        for gate in (gate for gate in void if gate.gate_id in unlogged):
            self._emit("gate-withdrawn", stage=stage, gate=gate)
        self._save_stage(state.replace(approved_gates=[gate for gate in state.approved_gates if gate not in void]))

    def new_bypass(self, **fields: Any) -> Bypass:
        from kata.models.bypass import Bypass

        return Bypass.build(id=new_id(), recorded_at=now(), **fields)

    def permitted_bypass(self, **fields: Any) -> Bypass:
        """A bypass to record. Raises `Blocked` if a plugin refuses it."""
        bypass = self.new_bypass(**fields)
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


def _brief(condition: CheckedCondition) -> CheckedCondition:
    """A verdict without its bulky parts, which the step's state keeps but a line of the log has no room for."""
    facts = {key: value for key, value in (condition.facts or {}).items() if len(repr(value)) <= _LONGEST_FACT}
    return condition.replace(detail=condition.detail[:_LONGEST_FACT], facts=facts or None)
