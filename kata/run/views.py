"""Show a run as `run list`, `status` and `run status` do."""

from collections import Counter
from typing import Any

from kata.errors import NotFound
from kata.lookup import all_cycles
from kata.models.artifact import Artifact
from kata.models.base import StageName, to_json
from kata.models.decision import Decision, exact_mean
from kata.models.run import FlavorState, Gap, StageState
from kata.models.run_views import FlavorView, Landing, RunRow, RunStatus, StageView
from kata.run.approvals import waiting_gates
from kata.run.branches import landings
from kata.run.rules import changed_nothing
from kata.run.state import RunState
from kata.run.trees import known_tree
from kata.workspace import Workspace


def run_status(workspace: Workspace, state: RunState) -> RunStatus:
    folder = state.folder
    decisions, artifacts, outcomes = list(folder.decisions()), list(folder.artifacts()), folder.outcomes()
    rated: list[dict[str, Any]] = [to_json(decision) for decision in decisions]
    for decision in rated:
        if outcome := outcomes.get(decision["id"]):
            decision["latestOutcome"] = decision["outcome"] = to_json(outcome)
    return RunStatus(
        run=state.run,
        stages=[_stage_view(state, stage, decisions, artifacts) for stage in state.stages.values()],
        total_decisions=len(decisions),
        total_artifacts=len(artifacts),
        decisions=rated,
        bypasses=list(folder.bypasses()),
        for_human=[gate.command for gate in waiting_gates(state)],
        work_dir=_work_dir(workspace, state),
        landing=landings(workspace, [state.run]).get(state.id),
        notices=_notices(workspace, state),
    )


def run_row(workspace: Workspace, state: RunState, landing: Landing | None = None) -> RunRow:
    run = state.run
    return RunRow(
        id=run.id,
        short_id=run.id[:8],
        cycle_id=run.cycle_id,
        bet_id=run.bet_id,
        bet_prompt=run.bet_prompt,
        title=run.title,
        status=run.status,
        current_stage=state.current or run.current_stage,
        stage_sequence=run.stage_sequence,
        stage_statuses={name: stage.status for name, stage in state.stages.items()},
        started_at=run.started_at,
        completed_at=run.completed_at,
        duration_ms=round((run.completed_at - run.started_at).total_seconds() * 1000) if run.completed_at else None,
        round=run.round,
        work_dir=_work_dir(workspace, state),
        branch=run.branch,
        landing=landing,
        bypasses=list(state.folder.bypasses()),
        notices=_notices(workspace, state),
    )


def _work_dir(workspace: Workspace, state: RunState) -> str | None:
    return str(known_tree(workspace, state)) if state.has_begun else None


def _notices(workspace: Workspace, state: RunState) -> list[str]:
    notices = [changed_nothing(name) for name, stage in state.stages.items() if stage.changed_nothing]
    if workspace.store.loan_file(state.id).exists():
        notices.append("It is out with the fleet.")
    for flavor in state.stored_flavors():
        for step in flavor.steps:
            conditions = step.exit_check.conditions if step.exit_check else []
            notices += [f"Step {step.label}: {condition.notice}" for condition in conditions if condition.notice]
            notices += [f"Step {step.label} calls for rework. {one.detail}" for one in conditions if one.send_back]
    if not state.run.is_over:
        notices += [f"It has a high gap: {gap.description}" for gap in _open_high_gaps(workspace, state)][-1:]
    for last_check in [stage.last_check for stage in state.stages.values() if stage.last_check]:
        notices += [f"The last check: {one.notice}" for one in last_check.conditions if one.notice]
        if last_check.failures and not last_check.passed:
            notices.append("The run's last check failed.")
    return notices


def _open_high_gaps(workspace: Workspace, state: RunState) -> list[Gap]:
    stored = [gap for stage in state.stages.values() for gap in stage.gaps if gap.resolved_at is None]
    high = [gap for gap in stored if gap.severity == "high"]
    if not high:
        return []
    index = workspace.host.gap_index(workspace.store, all_cycles(workspace.store))
    return [gap for gap in high if index.current(gap, state.id).resolved_at is None]


def _flavor_state(state: RunState, stage: StageName, name: str) -> FlavorState:
    try:
        return state.flavor(stage, name)
    except NotFound:
        # The status is where one looks to find out what is wrong, so an undefined flavor is shown, without steps.
        return FlavorState(name=name, stage_category=stage)


def _stage_view(state: RunState, stored: StageState, decisions: list[Decision], artifacts: list[Artifact]) -> StageView:
    stage, folder = stored.category, state.folder
    confidences = Counter(decision.confidence for decision in decisions if decision.stage_category == stage)
    own = [artifact for artifact in artifacts if artifact.stage_category == stage]
    flavors = [_flavor_state(state, stage, name) for name in stored.selected_flavors]
    return StageView(
        category=stage,
        status=stored.status,
        execution_mode=stored.execution_mode,
        selected_flavors=stored.selected_flavors,
        gaps=stored.gaps,
        pending_gates=stored.waiting_gates,
        decision_count=confidences.total(),
        avg_confidence=exact_mean(confidences),
        artifact_count=len(own),
        flavors=[
            FlavorView(
                name=flavor.name,
                status=flavor.status,
                step_count=len(flavor.steps),
                completed_steps=sum(step.status == "completed" for step in flavor.steps),
                current_step=flavor.open_step,
                artifact_count=sum(artifact.flavor == flavor.name for artifact in own),
                steps=flavor.steps,
            )
            for flavor in flavors
        ],
        has_synthesis=folder.synthesis(stage) is not None,
    )
