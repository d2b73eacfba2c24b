"""Give each bet one run again, after two clones have each started it."""

from collections import defaultdict
from contextlib import suppress

from kata import Bet, KataError, Project, Run, stable_id, warn
from kata_plugins.records.layout import is_log, records_of
from kata_plugins.records.mirror import Mirror


def settle_spare_runs(project: Project, mirror: Mirror) -> None:
    """Remove each spare run that nobody has touched, and give each other one a copy of its bet."""
    bets = {bet.id: (cycle.id, bet) for cycle in project.cycles.all() for bet in cycle.bets}
    spares: defaultdict[str, list[Run]] = defaultdict(list)
    for run_id in set(project.store.run_ids()) - {bet.run_id for _, bet in bets.values()}:
        with suppress(KataError):  # `kata doctor` reports a damaged run.
            run = project.runs.get(run_id)
            spares[run.bet_id].append(run)
    for bet_id in spares.keys() & bets.keys():
        cycle_id, bet = bets[bet_id]
        try:
            _settle(project, mirror, cycle_id, bet, spares[bet_id])
        except KataError as error:
            warn(f"Bet '{bet.label}' has more than one run, which a later sync will settle. {error.message}")


def _settle(project: Project, mirror: Mirror, cycle_id: str, bet: Bet, runs: list[Run]) -> None:
    """The bet keeps the oldest run that has been worked on, so that every clone chooses the same one."""
    if bet.run_id and project.store.run_exists(bet.run_id):
        runs = [*runs, project.runs.get(bet.run_id)]
    first, *others = sorted(runs, key=lambda run: (_is_untouched(project, run), run.started_at, run.id))
    project.cycles.set_run_id(cycle_id, bet.id, first.id)
    for run in others:
        with project.runs.claim(run.id):
            if _remove_if_untouched(project, mirror, run):
                outcome = f"Its run is {first.id[:8]}. Run {run.id[:8]} had not begun, and was removed."
            else:
                _move_to_a_copy(project, cycle_id, bet, run)
                outcome = f"It keeps run {first.id[:8]}, and run {run.id[:8]} now has a copy of the bet."
        warn(f"Two clones started the bet '{bet.label}'. {outcome}")


def _is_untouched(project: Project, run: Run) -> bool:
    logs = [name for name in records_of(project.kata_dir, run.id) if is_log(name)]
    return len(logs) == 1 and [event.type for event in project.runs.events(run.id)] == ["run-started"]


def _remove_if_untouched(project: Project, mirror: Mirror, run: Run) -> bool:
    with project.store.change(run.id):
        if not _is_untouched(project, run):
            return False
        with mirror.lock():
            for name in sorted(records_of(project.kata_dir, run.id), key=is_log):  # Its events go last.
                mirror.write(name, None)
    return True


def _move_to_a_copy(project: Project, cycle_id: str, bet: Bet, run: Run) -> None:
    """The run stays a spare until the last step, so that a repeat finishes a move that was killed."""
    copy = bet.replace(id=stable_id(bet.id, run.id), title=f"Second run: {bet.label}", run_id=None)
    copy = copy.replace(outcome="pending", outcome_notes=None, derived_outcome=None)
    with project.store.change() as change:
        cycle = project.store.cycle(cycle_id)
        if all(other.id != copy.id for other in cycle.bets):
            change.write(project.store.cycle_file(cycle_id), cycle.replace(bets=[*cycle.bets, copy], state="active"))
    with project.runs.edit(run.id) as editor:
        editor.emit("run-moved", cycleId=cycle_id, betId=copy.id)
    project.cycles.set_run_id(cycle_id, copy.id, run.id)
