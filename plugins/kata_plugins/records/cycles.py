"""Make one cycle of those that `kata begin` opened in clones that did not know of each other's."""

from contextlib import ExitStack, suppress

from kata import Cycle, KataError, Project


def join_begun_cycles(project: Project) -> None:
    """Move the bets of each such cycle into the oldest. One that has been given a name or a budget stays apart."""
    begun = [cycle for cycle in project.cycles.all() if cycle.opened_by_begin and cycle.state == "active"]
    for cycle in begun[1:]:
        if cycle.is_unplanned:
            # If one of its runs is being driven, is lent or is damaged, this is left to a later sync.
            with suppress(KataError):
                _move(project, cycle, begun[0].id)


def _move(project: Project, cycle: Cycle, target_id: str) -> None:
    """The old cycle is removed last, so that a repeat finishes a move that was killed."""
    runs = [bet.run_id for bet in cycle.bets if bet.run_id]
    with ExitStack() as claims:
        for run in runs:
            claims.enter_context(project.runs.claim(run))
        with project.store.change() as change:
            target = project.store.cycle(target_id)
            bets = {bet.id: bet for bet in [*target.bets, *cycle.bets]}
            change.write(project.store.cycle_file(target_id), target.replace(bets=list(bets.values())))
        for run in runs:
            with project.runs.edit(run) as editor:
                if editor.run.cycle_id != target_id:
                    editor.emit("run-moved", cycleId=target_id)
        with project.store.change() as change:
            if project.store.cycle(cycle.id) == cycle:
                change.remove(project.store.cycle_file(cycle.id))
