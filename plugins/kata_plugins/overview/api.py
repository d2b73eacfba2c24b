"""Gather what waits for a person, and how the runs of the active cycles stand."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import AwareDatetime

from kata import Bet, Cycle, KataError, Model, Project, WaitingGate, all_cycles, warn
from kata_plugins.knowledge.api import Knowledge, KnowledgeStats
from kata_plugins.overview.goals import GoalProgress, LineProgress, goal_progress
from kata_plugins.overview.models import RunRow, RunStatus, StageView
from kata_plugins.overview.proofs import NO_TEST, PROOF, RunProof, proof_in, proof_of
from kata_plugins.overview.pulls import Feedback, PullRecord, RunPull, has_had_worker, pull_record, rework_command
from kata_plugins.overview.stops import ask_driver, is_stopped, requests_file, requests_to_driver
from kata_plugins.single_bet.api import outliving_bets

__all__ = [
    "NO_TEST",
    "PROOF",
    "Feedback",
    "GoalProgress",
    "LineProgress",
    "Overview",
    "PullRecord",
    "RunProof",
    "RunPull",
    "RunRow",
    "RunStatus",
    "StageView",
    "ask_driver",
    "goal_progress",
    "has_had_worker",
    "is_stopped",
    "overview",
    "proof_in",
    "proof_of",
    "pull_record",
    "requests_file",
    "requests_to_driver",
    "rework_command",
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

    waiting_for_human: list[WaitingGate]
    #: The newest active cycle, else the newest that is being planned.
    active_cycle: CycleBrief | None
    #: The runs of every active cycle, after those of `begin` that are open although a cooldown has come since.
    runs: list[RunRow]
    #: The goals of the active cycles, if any has one.
    goals: list[GoalProgress] | None = None
    recent_artifacts: list[RecentArtifact]
    knowledge: KnowledgeStats


def overview(project: Project) -> Overview:
    """Return what waits for a person, and how the active cycles' runs stand."""
    cycles = all_cycles(project.store)  # Importing `project.cycles` would slow `kata status`.
    active = [cycle for cycle in cycles if cycle.state == "active"]
    unfinished = active or [cycle for cycle in cycles if cycle.state != "complete"]
    runs = [run for cycle in active for run in project.runs.all(cycle=cycle.id)]
    run_ids = [run.id for run in runs]
    return Overview(
        waiting_for_human=list(_waiting_gates(project, [*run_ids, *_runs_of_closed_cycles(cycles)])),
        active_cycle=_in_brief(unfinished[-1]) if unfinished else None,
        runs=[*_outliving_runs(project, cycles), *runs],
        goals=list(filter(None, (goal_progress(project, cycle) for cycle in active))) or None,
        recent_artifacts=_recent_artifacts(project, run_ids),
        knowledge=Knowledge(project).stats(),
    )


def _outliving_runs(project: Project, cycles: list[Cycle]) -> Iterator[RunRow]:
    """Yield the runs of `begin` that a cooldown has looked back on, and that are unfinished or wait to be merged."""
    for age, cycle in enumerate(reversed(cycles)):
        if not (cycle.is_unplanned and cycle.state == "complete"):
            continue
        bets = cycle.bets if age < _RECENT else outliving_bets(cycle)
        wanted = {bet.run_id for bet in bets if bet.outcome != "abandoned" and _may_be_open(project, bet)}
        for run in project.runs.all(cycle=cycle.id) if wanted else ():
            is_in_review = run.pull_request is not None and run.pull_request.state == "open"
            if run.id in wanted and (run.status != "completed" or run.waits_to_land or is_in_review):
                yield run


def _may_be_open(project: Project, bet: Bet) -> bool:
    """Read only the run's record, which is much quicker than asking git whether it has landed."""
    with suppress(KataError):
        run = project.store.run(bet.run_id or "").run()
        return not run.is_over or (run.status == "completed" and run.branch is not None and run.landed_in is None)
    return False


def _in_brief(cycle: Cycle) -> CycleBrief:
    unplanned = cycle.is_unplanned or None
    return CycleBrief(id=cycle.id, name=cycle.name, state=cycle.state, bets=len(cycle.bets), unplanned=unplanned)


def _waiting_gates(project: Project, run_ids: list[str]) -> Iterator[WaitingGate]:
    for run_id in filter(project.store.may_have_gate, run_ids):
        try:
            yield from project.gates.pending(run=run_id)
        except KataError as error:
            warn(error.message)


def _runs_of_closed_cycles(cycles: list[Cycle]) -> Iterator[str]:
    """Yield the ids of the runs that have outlived their cycle and may still wait for a person."""
    recent = {cycle.id for cycle in cycles[-_RECENT:]}
    for cycle in cycles:
        if cycle.state != "active":
            yield from (bet.run_id for bet in cycle.bets if bet.run_id and _may_wait(bet, is_recent=cycle.id in recent))


def _may_wait(bet: Bet, *, is_recent: bool) -> bool:
    """A rework or a merge can give a complete bet a gate. Looking at every such bet would slow a long history."""
    return bet.outcome in ("pending", "partial") or (is_recent and bet.outcome == "complete")


def _recent_artifacts(project: Project, run_ids: list[str]) -> list[RecentArtifact]:
    artifacts = [
        RecentArtifact(name=found.logical_name, timestamp=found.recorded_at, file=str(folder.path / found.file_path))
        for folder in map(project.runs.folder, run_ids)
        for found in folder.artifacts()
    ]
    return sorted(artifacts, key=lambda artifact: artifact.timestamp, reverse=True)[:_RECENT]
