"""Start a cycle: check every bet, then give each one a run."""

from contextlib import suppress

from kata.cycle.editor import edit_cycles
from kata.errors import DamagedFile, InvalidInput
from kata.lookup import find_cycle
from kata.models.base import Model, StageName
from kata.models.cycle import Cycle
from kata.models.run import Run
from kata.run import actions
from kata.store.state import Store
from kata.workspace import Workspace


class StartedRun(Model):
    """A bet's run, as `cycle start` gives it."""

    run_id: str
    bet_id: str
    bet_prompt: str
    #: The bet's title.
    title: str = ""
    kata_pattern: str
    stage_sequence: list[StageName]
    run_dir: str


class CycleStart(Model):
    """A cycle that has been started."""

    cycle_id: str
    cycle_name: str | None = None
    status: str
    runs: list[StartedRun]
    next: list[str]


def start_cycle(workspace: Workspace, ref: str) -> CycleStart:
    store = workspace.store
    with edit_cycles(workspace) as editor:
        before = find_cycle(store, ref)
        before.require_state("be started", "planning", "active")
        if not before.bets:
            raise InvalidInput(f"Cycle {before.label} has no bets.", "Add one with `kata cycle add-bet`.")
        before.check_order()
        runs = _runs_by_bet(store, before)
        linked = [bet.replace(run_id=runs[bet.id].id) if bet.id in runs else bet for bet in before.bets]
        cycle = before.replace(state="active", bets=linked)
        cycle = editor.give_runs(cycle, [bet for bet in linked if bet.id not in runs])
    started = [runs.get(bet.id) or store.run(bet.run_id or "").run() for bet in cycle.bets]
    return CycleStart(
        cycle_id=cycle.id,
        cycle_name=cycle.name,
        status=cycle.state,
        runs=[
            StartedRun(
                run_id=run.id,
                bet_id=run.bet_id,
                bet_prompt=run.bet_prompt,
                title=run.title,
                kata_pattern=run.kata_pattern or ",".join(run.stage_sequence),
                stage_sequence=run.stage_sequence,
                run_dir=str(store.run(run.id).path),
            )
            for run in started
        ],
        next=[actions.on_run("step next", run.id).command for run in started],
    )


def _runs_by_bet(store: Store, cycle: Cycle) -> dict[str, Run]:
    """Find each bet's run: the one that the bet names, or else one that names the bet."""
    runs = {bet.id: store.run(bet.run_id).run() for bet in cycle.bets if bet.run_id}
    if len(runs) < len(cycle.bets):
        for run_id in store.run_ids():
            with suppress(DamagedFile):  # Another cycle's damage must not stop this one; `kata doctor` reports it.
                if (run := store.run(run_id).run()).cycle_id == cycle.id:
                    runs.setdefault(run.bet_id, run)
    return runs
