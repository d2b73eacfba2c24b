"""Show a run as `run list`, `status` and `run status` do."""

from collections import Counter
from typing import Any

from kata import (
    Artifact,
    CheckedCondition,
    Decision,
    Gap,
    Landing,
    Project,
    RunState,
    StageState,
    exact_mean,
    instance_of,
    to_json,
    waiting_gates,
)
from kata_plugins.overview.models import FlavorView, RunRow, RunStatus, StageView
from kata_plugins.overview.proofs import proof_in, proof_of
from kata_plugins.overview.pulls import request_of
from kata_plugins.overview.standing import in_plain_words


def run_rows(project: Project, *, cycle: str | None = None) -> list[RunRow]:
    """Return a cycle's runs in the order of its bets, each with its `landing`; or else every run, oldest first."""
    states = list(project.runs.states(cycle=cycle))
    branches = project.runs.landings([state.run for state in states]) if cycle else {}
    rows = [run_row(project, state, branches.get(state.id)) for state in states]
    return rows if cycle else sorted(rows, key=lambda row: row.started_at)


def run_status(project: Project, run: str) -> RunStatus:
    """Return the run's stages, flavors and steps, with its decisions and bypasses."""
    state = project.runs.state(run)
    work_dir = project.runs.recorded_dir(state)
    folder = state.folder
    decisions, artifacts, outcomes = list(folder.decisions()), list(folder.artifacts()), folder.outcomes()
    rated: list[dict[str, Any]] = [to_json(decision) for decision in decisions]
    for decision in rated:
        if outcome := outcomes.get(decision["id"]):
            decision["latestOutcome"] = decision["outcome"] = to_json(outcome)
    return RunStatus(
        run=state.run,
        proof=proof_of(folder),
        stages=[_stage_view(state, stage, decisions, artifacts) for stage in state.stages.values()],
        total_decisions=len(decisions),
        total_artifacts=len(artifacts),
        decisions=rated,
        bypasses=list(folder.bypasses()),
        for_human=[gate.command for gate in waiting_gates(state)],
        work_dir=str(work_dir) if work_dir else None,
        landing=project.runs.landings([state.run]).get(state.id),
        pull_request=request_of(state.folder),
        notices=_notices(project, state),
    )


def run_row(project: Project, state: RunState, landing: Landing | None) -> RunRow:
    """Return the run as a list shows it."""
    run, work_dir = state.run, project.runs.recorded_dir(state)
    return RunRow(
        id=run.id,
        short_id=run.id[:8],
        cycle_id=run.cycle_id,
        bet_id=run.bet_id,
        bet_prompt=run.bet_prompt,
        title=run.title,
        status=run.status,
        proof=proof_of(state.folder),
        current_stage=state.current or run.current_stage,
        stage_sequence=run.stage_sequence,
        stage_statuses={name: stage.status for name, stage in state.stages.items()},
        started_at=run.started_at,
        completed_at=run.completed_at,
        duration_ms=round((run.completed_at - run.started_at).total_seconds() * 1000) if run.completed_at else None,
        round=run.round,
        work_dir=str(work_dir) if work_dir else None,
        branch=run.branch,
        landing=landing,
        pull_request=request_of(state.folder),
        bypasses=list(state.folder.bypasses()),
        notices=_notices(project, state),
    )


def _notices(project: Project, state: RunState) -> list[str]:
    notices = []
    for flavor in state.flavors():
        for step in flavor.steps:
            conditions = step.exit_check.conditions if step.exit_check else []
            notices += [f"Step {step.label}: {notice}" for notice in _notices_in(conditions)]
            notices += [f"Step {step.label} calls for rework. {one.detail}" for one in conditions if one.send_back]
    for last_check in [stage.last_check for stage in state.stages.values() if stage.last_check]:
        notices += [f"The last check: {notice}" for notice in _notices_in(last_check.conditions)]
        if last_check.failures and not last_check.passed:
            notices.append("The run's last check failed.")
    if not state.run.is_over:
        notices += [f"It has a high gap: {gap.description}" for gap in _open_high_gaps(project, state)][-1:]
        added = project.plugins.call("kata_run_notices", instance_of(str), state=state)
        notices += [answer.value for answer in added]
    return [in_plain_words(state, notice) for notice in notices]


def _notices_in(verdicts: list[CheckedCondition]) -> list[str]:
    """Leave out the proofs, since only the newest counts, and it is shown first."""
    return [verdict.notice for verdict in verdicts if verdict.notice and not proof_in([verdict])]


def _open_high_gaps(project: Project, state: RunState) -> list[Gap]:
    stored = [gap for stage in state.stages.values() for gap in stage.gaps if gap.resolved_at is None]
    high = [gap for gap in stored if gap.severity == "high"]
    if not high:
        return []
    index = project.gaps.index()
    return [gap for gap in high if index.current(gap, state.id).resolved_at is None]


def _stage_view(state: RunState, stored: StageState, decisions: list[Decision], artifacts: list[Artifact]) -> StageView:
    stage, folder = stored.category, state.folder
    confidences = Counter(decision.confidence for decision in decisions if decision.stage_category == stage)
    own = [artifact for artifact in artifacts if artifact.stage_category == stage]
    flavors = state.flavors(stage)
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
