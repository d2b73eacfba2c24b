"""Check cycles against their runs and cooldowns, and the records beside them."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

from kata import Bet, Cycle, KataError, Learning, NotFound, Project, Run, read_record
from kata_plugins.doctor.problems import Problems
from kata_plugins.imported_usage.api import history_entries


def check_cycles(project: Project, problems: Problems) -> None:
    cycle_files = {file.stem: file for file in _json_files(project.store.cycles_dir)}
    cycles: dict[str, Cycle] = {}
    for cycle_id, file in cycle_files.items():
        with problems.reading(file):
            cycles[cycle_id] = project.cycles.get(cycle_id)
    unclaimed = _runs_by_bet(project)

    for cycle in cycles.values():
        file = cycle_files[cycle.id]
        if cycle.free_appetite < 0:
            problems.note(file, f"Appetites and the reserve come to {100 - cycle.free_appetite:g}%.", "Lower one.")
        if len({bet.id for bet in cycle.bets}) < len(cycle.bets):
            problems.fault(file, "Two of its bets have the same id.", "Remove one, or give it a new id.")
        with problems.reading(file):
            cycle.check_order()
        for bet in cycle.bets:
            with problems.reading(file):
                _check_bet(project, problems, file, cycle, bet, unclaimed.pop((cycle.id, bet.id), []))
        _check_cooldown(project, problems, cycle, cycles)

    for (cycle_id, bet_id), runs in unclaimed.items():
        is_cycle_unreadable = cycle_id in cycle_files and cycle_id not in cycles
        for run in () if is_cycle_unreadable else runs:
            text = f"Its bet {bet_id} is not in cycle {cycle_id}, or that cycle is gone."
            file = project.runs.folder(run.id).run_file
            problems.fault(file, text, "Restore the cycle's file, or remove the run's folder.")

    for file in _json_files(project.store.learnings_dir):
        with problems.reading(file):
            read_record(file, Learning)
    with problems.reading(project.kata_dir / "history"):
        list(history_entries(project.store))


def _json_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.json"))


def _runs_by_bet(project: Project) -> dict[tuple[str, str], list[Run]]:
    """Group the runs by the ids of the cycle and the bet that each names."""
    runs = defaultdict(list)
    for run_id in project.store.run_ids():
        with suppress(KataError):  # The run's own check reports it.
            run = project.store.run(run_id).run()
            runs[run.cycle_id, run.bet_id].append(run)
    return dict(runs)


def _check_bet(project: Project, problems: Problems, file: Path, cycle: Cycle, bet: Bet, runs: list[Run]) -> None:
    who = f"Bet '{bet.label}'"
    if len(runs) > 1:
        ids = ", ".join(run.id for run in runs)
        problems.fault(file, f"{who} has {len(runs)} runs: {ids}.", "Remove the spare ones.")
    if bet.run_id is not None:
        _check_run_of(project, problems, file, bet, runs)
    elif len(runs) == 1:
        repair = partial(cycle.with_bet, bet.replace(run_id=runs[0].id))
        problems.fault(file, f"{who} has no `runId`, but run {runs[0].id} is its run.", repair=repair)
    elif cycle.state == "active" and not runs:
        problems.note(file, f"{who} has no run.", f"`kata cycle start {cycle.id}` makes one.")
    elif cycle.state == "planning" and bet.kata:
        project.cycles.stages_of(bet.kata)


def _check_run_of(project: Project, problems: Problems, file: Path, bet: Bet, own_runs: list[Run]) -> None:
    pointer = f"Bet '{bet.label}' points at run {bet.run_id}"
    try:
        run = project.runs.folder(bet.run_id or "").run()
    except NotFound:
        problems.fault(file, f"{pointer}, which is missing.", "Restore its folder.")
    else:
        if run not in own_runs or run.id != bet.run_id:
            problems.fault(file, f"{pointer}, which is another bet's.", "Correct `runId`.")


def _check_cooldown(project: Project, problems: Problems, cycle: Cycle, cycles: dict[str, Cycle]) -> None:
    file = project.store.cooldown_file(cycle.id)
    with problems.reading(file):
        cooldown = project.cooldowns.get(cycle.id)
        if cooldown is None:
            return
        if cooldown.report.cycle_id != cycle.id:
            text = f"It reports on cycle {cooldown.report.cycle_id}."
            problems.fault(file, text, "Delete it and repeat the cooldown.")
        for proposal in cooldown.proposals:
            target = cycles.get(proposal.accepted_into or "")
            has_bet = target is not None and any(bet.id == proposal.bet_id for bet in target.bets)
            if proposal.status == "accepted" and not has_bet:
                text = f"Proposal {proposal.id} was accepted as bet {proposal.bet_id}, which can't be found."
                problems.fault(file, text, "Restore that bet's cycle, or set the proposal's `status` to open.")
