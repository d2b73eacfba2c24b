"""The list of cycles, and a cycle's bets by stage."""

from dataclasses import dataclass

from kata import Bet, Cycle, KataError
from kata_plugins.overview.api import RunRow
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit

_NOT_BEGUN, _DAMAGED = "not begun", "can't be read"
_ENDINGS = ("completed", "failed")


@dataclass(frozen=True)
class ShownBet:
    bet: Bet
    run: RunRow | None
    waits: bool


def cycles_page(visit: Visit) -> dict[str, object]:
    return {"cycles": visit.portion("cycles", visit.project.cycles.all()[::-1], 25)}


def cycle_page(visit: Visit) -> dict[str, object]:
    project = visit.project
    cycle = project.cycles.get(visit.id)
    runs = {run.id: run for run in project.runs.all(cycle=cycle.id)}
    waiting = {gate.run_id for gate in project.gates.pending(cycle=cycle.id)}
    order = (_DAMAGED, _NOT_BEGUN, *project.config.stage_names, *_ENDINGS)
    columns: dict[str, list[ShownBet]] = {name: [] for name in order}
    for bet in cycle.bets:
        shown = ShownBet(bet, runs.get(bet.run_id or ""), bet.run_id in waiting)
        columns.setdefault(_column(shown), []).append(shown)
    try:
        katas, problem = [kata.name for kata in project.definitions.katas()], None
    except KataError as error:
        katas, problem = [], str(error)
    return {
        "cycle": cycle,
        "columns": {name: bets for name, bets in columns.items() if bets},
        "katas": katas,
        "problem": problem,
        "stamp": cycle_stamp(cycle),
    }


def cycle_stamp(cycle: Cycle) -> str:
    return stamp(cycle.state, [bet.id for bet in cycle.bets])


def _column(shown: ShownBet) -> str:
    if shown.run is None:
        return _DAMAGED if shown.bet.run_id else _NOT_BEGUN
    if shown.run.status in _ENDINGS:
        return shown.run.status
    return _NOT_BEGUN if shown.run.status == "pending" else shown.run.current_stage or _NOT_BEGUN
