"""Check cycles against their runs and cooldowns, and the records beside them."""

from contextlib import suppress
from functools import partial

from kata.engine.cycle.bets import save_cycle, stages_of
from kata.engine.doctor.findings import Problems
from kata.engine.run.prerequisites import check_order
from kata.errors import KataError
from kata.models.cycle import Bet, Cycle
from kata.models.learning import Learning
from kata.models.run import Run
from kata.store.state import Store
from kata.store.transaction import Transaction


def check_cycles(store: Store, problems: Problems) -> None:
    cycles: dict[str, Cycle] = {}
    for cycle_id in store.cycle_ids():
        with problems.reading(store.cycles_dir / f"{cycle_id}.json"):
            cycles[cycle_id] = store.cycle(cycle_id)
    runs: dict[tuple[str, str], list[Run]] = {}
    for run_id in store.run_ids():
        with suppress(KataError):  # The run's own check reports it.
            run = store.run(run_id).run()
            runs.setdefault((run.cycle_id, run.bet_id), []).append(run)

    for cycle in cycles.values():
        file = store.cycle_file(cycle.id)
        if cycle.free_appetite < 0:
            problems.fault(file, f"Appetites and the reserve come to {100 - cycle.free_appetite:g}%.", "Lower one.")
        if len({bet.id for bet in cycle.bets}) < len(cycle.bets):
            problems.fault(file, "Two of its bets have the same id.", "Remove one, or give it a new id.")
        with problems.reading(file):
            check_order(cycle)
        for bet in cycle.bets:
            with problems.reading(file):
                _check_bet(store, problems, cycle, bet, runs.pop((cycle.id, bet.id), []))
        with problems.reading(store.cooldown_file(cycle.id)):
            _check_cooldown(store, problems, cycle, cycles)
    for run in (run for orphans in runs.values() for run in orphans):
        if run.cycle_id in cycles or run.cycle_id not in store.cycle_ids():
            text = f"Its bet {run.bet_id} is not in cycle {run.cycle_id}, or that cycle is gone."
            problems.fault(store.run(run.id).run_file, text, "Restore the cycle's file, or remove the run's folder.")

    for name in store.files.names(store.learnings_dir, ".json"):
        with problems.reading(path := store.learnings_dir / f"{name}.json"):
            store.files.record(path, Learning)
    with problems.reading(store.history_dir):
        list(store.history())


def _check_bet(store: Store, problems: Problems, cycle: Cycle, bet: Bet, runs: list[Run]) -> None:
    file, who = store.cycle_file(cycle.id), f"Bet '{bet.description}'"
    if len(runs) > 1:
        problems.fault(
            file, f"{who} has {len(runs)} runs: {', '.join(run.id for run in runs)}.", "Remove the spare ones."
        )
    if bet.run_id is not None:
        folder = store.run(bet.run_id)
        if not store.files.exists(folder.run_file):
            problems.fault(file, f"{who} points at run {bet.run_id}, which is missing.", "Restore its folder.")
        elif folder.run() not in runs:
            problems.fault(file, f"{who} points at run {bet.run_id}, which is another bet's.", "Correct `runId`.")
    elif len(runs) == 1:
        repair = partial(_link, store, cycle, bet.replace(run_id=runs[0].id))
        problems.fault(file, f"{who} has no `runId`, but run {runs[0].id} is its run.", repair=repair)
    elif cycle.state == "active" and not runs:
        problems.note(file, f"{who} has no run.", f"`kata cycle start {cycle.id}` makes one.")
    elif cycle.state == "planning" and bet.kata:
        stages_of(store, bet.kata)


def _link(store: Store, cycle: Cycle, bet: Bet, change: Transaction) -> None:
    save_cycle(store, change, cycle.with_bet(bet), cycle)


def _check_cooldown(store: Store, problems: Problems, cycle: Cycle, cycles: dict[str, Cycle]) -> None:
    cooldown, file = store.cooldown(cycle.id), store.cooldown_file(cycle.id)
    if cooldown and cooldown.report.cycle_id != cycle.id:
        problems.fault(file, f"It reports on cycle {cooldown.report.cycle_id}.", "Delete it and repeat the cooldown.")
    for proposal in cooldown.proposals if cooldown else ():
        target = cycles.get(proposal.accepted_into or "")
        if proposal.status == "accepted" and (target is None or all(bet.id != proposal.bet_id for bet in target.bets)):
            text = f"Proposal {proposal.id} was accepted as bet {proposal.bet_id}, which can't be found."
            problems.fault(file, text, "Restore that bet's cycle, or set the proposal's `status` to open.")
