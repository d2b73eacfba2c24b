"""Settle which cycles a bare `kata cooldown` means."""

from kata import Cycle, InvalidInput, NotFound, Project
from kata_plugins.single_bet.api import is_goal

_CYCLES_NAMED = 10


def cycle_to_close(project: Project) -> Cycle:
    """Return the active cycle that `begin` opened, or else the only one that is active or has all its runs over.

    With none, return the last that was closed. A goal that is under way is closed only by name.
    """
    cycles = project.cycles.all()
    active = [cycle for cycle in cycles if cycle.state == "active"]
    if begun := [cycle for cycle in active if cycle.opened_by_begin]:
        return begun[-1]
    finished = [cycle for cycle in active if all(run.run.is_over for run in project.runs.states(cycle=cycle.id))]
    candidates = finished or [cycle for cycle in active if not is_goal(cycle)]
    closed = [cycle for cycle in cycles if cycle.state == "complete"]
    if len(candidates) == 1:
        return candidates[0]
    if closed and not candidates:
        return closed[-1]
    if not active:
        raise NotFound("There is no work to look back on yet.", "Start some with `kata begin TEXT`.")
    listing = "".join(f"\n  kata cooldown {cycle.id[:8]}    # {cycle.label}" for cycle in active[:_CYCLES_NAMED])
    problem = f"{len(active)} cycles are active." if len(active) > 1 else "The goal is still under way."
    raise InvalidInput(problem, f"Name the cycle to close:{listing}", code="ambiguous")
