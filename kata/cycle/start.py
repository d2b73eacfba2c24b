"""Start a cycle: check every bet, then give each one a run."""

from contextlib import suppress

from kata.cycle.bets import require_state, save_cycle, stages_of
from kata.errors import DamagedFile, InvalidInput, KataError
from kata.lookup import find_cycle
from kata.models.base import Model, StageName, new_id, now
from kata.models.cycle import Bet, Cycle
from kata.models.event import Event
from kata.models.run import Run
from kata.run import actions
from kata.run.editor import create_run
from kata.run.events import announce
from kata.store.state import Store
from kata.store.transaction import Transaction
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
    with store.change() as change:
        before = find_cycle(store, ref)
        require_state(before, "be started", "planning", "active")
        if not before.bets:
            raise InvalidInput(f"Cycle {before.label} has no bets.", "Add one with `kata cycle add-bet`.")
        before.check_order()
        runs = _runs_by_bet(store, before)
        linked = [bet.replace(run_id=runs[bet.id].id) if bet.id in runs else bet for bet in before.bets]
        cycle = before.replace(state="active", bets=linked)
        cycle, events = give_runs(workspace, change, cycle, [bet for bet in linked if bet.id not in runs])
        cycle = save_cycle(store, change, cycle, before)
    announce(workspace, events)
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


def give_runs(workspace: Workspace, change: Transaction, cycle: Cycle, bets: list[Bet]) -> tuple[Cycle, list[Event]]:
    """The cycle to save, in which these bets have runs, and the events to announce afterwards."""
    started, events = {}, []
    for bet, stages in zip(bets, _checked_stages(workspace.store, bets), strict=True):
        run = _new_run(cycle, bet, stages)
        events.append(create_run(workspace, change, run))
        started[bet.id] = bet.replace(run_id=run.id)
    return cycle.replace(bets=[started.get(bet.id, bet) for bet in cycle.bets]), events


def _runs_by_bet(store: Store, cycle: Cycle) -> dict[str, Run]:
    """Each bet's run: the one that it points at, else one that points at it."""
    runs = {bet.id: store.run(bet.run_id).run() for bet in cycle.bets if bet.run_id}
    if len(runs) < len(cycle.bets):
        for run_id in store.run_ids():
            with suppress(DamagedFile):  # Another cycle's damage must not stop this one; `kata doctor` reports it.
                if (run := store.run(run_id).run()).cycle_id == cycle.id:
                    runs.setdefault(run.bet_id, run)
    return runs


def _checked_stages(store: Store, bets: list[Bet]) -> list[list[StageName]]:
    sequences, faults = [], []
    for bet in bets:
        try:
            if bet.kata is None:
                raise InvalidInput("It has no kata.", f"Run `kata cycle update-bet {bet.id[:8]} --kata NAME`.")
            sequences.append(stages_of(store, bet.kata))
        except KataError as error:
            faults.append(f"\n  - {bet.label}: {error}")
    if faults:
        raise InvalidInput("The cycle can't start:" + "".join(faults), "No run was made.")
    return sequences


def _new_run(cycle: Cycle, bet: Bet, stages: list[StageName]) -> Run:
    return Run(
        id=new_id(),
        cycle_id=cycle.id,
        bet_id=bet.id,
        bet_prompt=bet.prompt,
        checks=bet.checks,
        kata_pattern=bet.kata.pattern if bet.kata else None,
        stage_sequence=stages,
        status="pending",
        started_at=now(),
    )
