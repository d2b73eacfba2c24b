"""Gather what waits for a person, and how the runs of the active cycles stand."""

from pydantic import AwareDatetime

from kata import Cycle, Model, Project, WaitingGate, all_cycles, waiting_gates, warn
from kata_plugins.knowledge.api import Knowledge, KnowledgeStats
from kata_plugins.overview.drivers import Presence, doing, presence
from kata_plugins.overview.giving_up import give_up, set_outcome
from kata_plugins.overview.goals import GoalProgress, LineProgress, goal_progress
from kata_plugins.overview.models import RunRow, RunStatus, StageView
from kata_plugins.overview.proofs import NO_TEST, PROOF, RunProof, proof_in, proof_of
from kata_plugins.overview.pulls import (
    Feedback,
    PullRecord,
    RunPull,
    has_had_worker,
    pull_record,
    request_of,
    rework_command,
)
from kata_plugins.overview.standing import Standing, clock, in_plain_words, outliving_bets
from kata_plugins.overview.stops import ask_driver, is_stopped, requests_file, requests_to_driver
from kata_plugins.overview.survey import Survey, open_standings, standing_of

__all__ = [
    "NO_TEST",
    "PROOF",
    "Feedback",
    "GoalProgress",
    "LineProgress",
    "Overview",
    "Presence",
    "PullRecord",
    "RunProof",
    "RunPull",
    "RunRow",
    "RunStatus",
    "StageView",
    "Standing",
    "ask_driver",
    "clock",
    "doing",
    "gates_that_wait",
    "give_up",
    "goal_progress",
    "has_had_worker",
    "in_plain_words",
    "is_stopped",
    "open_standings",
    "outliving_bets",
    "overview",
    "presence",
    "proof_in",
    "proof_of",
    "pull_record",
    "request_of",
    "requests_file",
    "requests_to_driver",
    "rework_command",
    "set_outcome",
    "standing_of",
]

_RECENT = 5


class CycleBrief(Model):
    """A cycle, with the number of its bets."""

    id: str
    name: str | None
    state: str
    bets: int
    #: True for one that only `kata begin` has made.
    unplanned: bool | None = None


class RecentArtifact(Model):
    """An artifact of an active cycle."""

    name: str
    timestamp: AwareDatetime
    file: str


class Overview(Model):
    """What `kata status` shows."""

    __keeps_null__ = ("active_cycle",)

    #: How each run that is not over stands, in any cycle.
    standings: list[Standing] = []
    waiting_for_human: list[WaitingGate]
    #: The newest active cycle, else the newest that is being planned.
    active_cycle: CycleBrief | None
    #: The runs of every active cycle, after those of other cycles that are not over.
    runs: list[RunRow]
    #: The goals of the active cycles, if any has one.
    goals: list[GoalProgress] | None = None
    recent_artifacts: list[RecentArtifact]
    knowledge: KnowledgeStats


def overview(project: Project) -> Overview:
    """Return what waits for a person, and how the active cycles' runs stand."""
    from kata_plugins.overview.runs import run_row

    cycles = all_cycles(project.store)  # Importing `project.cycles` would slow `kata status`.
    active = [cycle for cycle in cycles if cycle.state == "active"]
    unfinished = active or [cycle for cycle in cycles if cycle.state != "complete"]
    survey = Survey(project)
    standings = survey.open_standings()
    current = [bet.run_id for cycle in active for bet in cycle.bets if bet.run_id]
    survey.read(current)
    for problem in survey.problems.values():
        warn(problem)
    earlier = [one.run_id for one in standings if one.run_id not in current]
    states = [survey.states[run_id] for run_id in [*earlier, *current] if run_id in survey.states]
    open_ids = {one.run_id for one in standings}
    return Overview(
        standings=standings,
        waiting_for_human=[gate for state in states if state.id in open_ids for gate in waiting_gates(state)],
        active_cycle=_in_brief(unfinished[-1]) if unfinished else None,
        runs=[run_row(project, state, survey.landings.get(state.id)) for state in states],
        goals=list(filter(None, (goal_progress(project, cycle) for cycle in active))) or None,
        recent_artifacts=_recent_artifacts(project, [run_id for run_id in current if run_id in survey.states]),
        knowledge=Knowledge(project).stats(),
    )


def gates_that_wait(project: Project, run: str | None) -> list[WaitingGate]:
    """Return the gates of one run, or else those of every run that is not over."""
    run_ids = [run] if run else [one.run_id for one in open_standings(project) if one.kind != "damaged"]
    return [gate for run_id in run_ids for gate in project.gates.pending(run=run_id)]


def _in_brief(cycle: Cycle) -> CycleBrief:
    unplanned = cycle.is_unplanned or None
    return CycleBrief(id=cycle.id, name=cycle.name, state=cycle.state, bets=len(cycle.bets), unplanned=unplanned)


def _recent_artifacts(project: Project, run_ids: list[str]) -> list[RecentArtifact]:
    artifacts = [
        RecentArtifact(name=found.logical_name, timestamp=found.recorded_at, file=str(folder.path / found.file_path))
        for folder in map(project.runs.folder, run_ids)
        for found in folder.artifacts()
    ]
    return sorted(artifacts, key=lambda artifact: artifact.timestamp, reverse=True)[:_RECENT]
