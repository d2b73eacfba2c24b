"""Land a cycle's runs, each after its prerequisites."""

from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter

from pydantic import Field

from kata import Bet, Blocked, KataError, Model, Project
from kata_plugins.land.merge import Landed


class NotLanded(Model):
    """A run that did not land, and why."""

    run_id: str
    code: str
    message: str
    #: False for an error, such as a damaged file.
    is_blocked: bool = Field(exclude=True)

    def __str__(self) -> str:
        return self.message


def land_all(
    project: Project, cycle: str, land: Callable[[str], Landed], *, say: Callable[[str], None]
) -> tuple[list[Landed], list[NotLanded]]:
    """Land each run, except abandoned and failed ones. A refusal holds back only the runs that build on it."""
    landed, refused = [], []
    for bet in _in_order(project.cycles.get(cycle).bets):
        if bet.run_id is None or bet.outcome == "abandoned":
            continue
        try:
            if project.runs.get(bet.run_id).status != "failed":
                say(f"[{bet.run_id[:8]}] landing")
                landed.append(land(bet.run_id))
        except KataError as error:
            is_blocked = isinstance(error, Blocked) or error.code == "claimed"
            refused.append(NotLanded(run_id=bet.run_id, code=error.code, message=str(error), is_blocked=is_blocked))
    return landed, refused


def _in_order(bets: list[Bet]) -> list[Bet]:
    by_id = {bet.id: bet for bet in bets}
    sorter = TopologicalSorter[str]({bet.id: () for bet in bets})
    for bet in bets:
        sorter.add(bet.id, *(bet.after or ()))
    try:
        return [by_id[bet_id] for bet_id in sorter.static_order() if bet_id in by_id]
    except CycleError:
        return bets  # The bets were edited into a loop. Landing one reports what it waits for.
