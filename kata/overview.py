"""`kata status`: what waits for a human, and how the current cycle stands."""

from kata.lookup import all_cycles
from kata.models.base import Model, Timestamp
from kata.models.cycle import Bet, Cycle
from kata.models.run_views import RunRow
from kata.run.approvals import WaitingGate, waiting_gates
from kata.run.branches import landings
from kata.run.state import readable
from kata.run.views import run_row
from kata.workspace import Workspace

_RECENT = 5


class CycleBrief(Model):
    """A cycle, with the number of its bets."""

    id: str
    name: str | None
    state: str
    bets: int


class RecentArtifact(Model):
    """An artifact of an active cycle."""

    name: str
    timestamp: Timestamp
    file: str


class Overview(Model):
    """What `kata status` shows."""

    __keeps_null__ = ("active_cycle",)

    waiting_for_human: list[WaitingGate]
    #: The newest active cycle, else the newest that is being planned.
    active_cycle: CycleBrief | None
    #: The runs of every active cycle.
    runs: list[RunRow]
    recent_artifacts: list[RecentArtifact]


def overview(workspace: Workspace) -> Overview:
    store = workspace.store
    cycles = all_cycles(store)
    active = [cycle for cycle in cycles if cycle.state == "active"]
    unfinished = active or [cycle for cycle in cycles if cycle.state != "complete"]
    current = list(readable(store, (store.run(bet.run_id) for cycle in active for bet in cycle.bets if bet.run_id)))
    recent = {cycle.id for cycle in cycles[-_RECENT:]}
    # A run can outlive its cycle, and still wait for someone.
    left_over = (
        store.run(bet.run_id)
        for cycle in cycles
        if cycle.state != "active"
        for bet in cycle.bets
        if bet.run_id and _may_wait(bet, is_recent=cycle.id in recent) and store.may_have_gate(bet.run_id)
    )
    artifacts = [
        RecentArtifact(name=a.logical_name, timestamp=a.recorded_at, file=str(state.folder.path / a.file_path))
        for state in current
        for a in state.folder.artifacts()
    ]
    branches = landings(workspace, (state.run for state in current))
    return Overview(
        waiting_for_human=[gate for state in (*current, *readable(store, left_over)) for gate in waiting_gates(state)],
        active_cycle=_in_brief(unfinished[-1]) if unfinished else None,
        runs=[run_row(workspace, state, branches.get(state.id)) for state in current],
        recent_artifacts=sorted(artifacts, key=lambda artifact: artifact.timestamp, reverse=True)[:_RECENT],
    )


def _in_brief(cycle: Cycle) -> CycleBrief:
    return CycleBrief(id=cycle.id, name=cycle.name, state=cycle.state, bets=len(cycle.bets))


def _may_wait(bet: Bet, *, is_recent: bool) -> bool:
    """A rework or a merge can give a complete bet a gate. Looking at every such bet would slow a long history."""
    return bet.outcome in ("pending", "partial") or (is_recent and bet.outcome == "complete")
