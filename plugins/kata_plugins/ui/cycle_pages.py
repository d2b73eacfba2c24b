"""The list of cycles, and a cycle's page: its plan, its bets by their state, and its cooldown."""

from contextlib import suppress
from dataclasses import dataclass

from kata import Bet, Cycle, KataError, Project
from kata_plugins.overview.api import RunPull, Standing, goal_progress, request_of, standing_of
from kata_plugins.single_bet.api import is_goal
from kata_plugins.ui.asked import show_plan
from kata_plugins.ui.card import read_card
from kata_plugins.ui.proposals_page import kata_choices, proposal_cards
from kata_plugins.ui.stamps import stamp
from kata_plugins.ui.visit import Visit
from kata_plugins.ui.workers import workers

#: The board's headings, in order. Most are a `Standing.state`.
_COLUMNS = {
    "damaged": "Can't be read",
    "needs-you": "Needs you",
    "working": "Working",
    "waiting": "Waiting",
    "no-run": "Not started",
    "over": "Over",
}


@dataclass(frozen=True)
class ShownBet:
    bet: Bet
    #: None if it has no run, or one that can't be read.
    standing: Standing | None = None
    pull_request: RunPull | None = None

    @property
    def column(self) -> str:
        if self.standing and self.standing.kind != "damaged":
            return self.standing.state
        return "damaged" if self.bet.run_id else "no-run"

    @property
    def needs_a_driver(self) -> bool:
        if self.standing is None:
            return self.bet.run_id is None and self.bet.outcome != "abandoned"
        return self.standing.kind == "idle" or (self.standing.kind == "turn" and not self.standing.is_driven)


def cycles_page(visit: Visit) -> dict[str, object]:
    store, cycles, damaged = visit.project.store, [], {}
    for cycle_id in store.cycle_ids():
        try:
            cycles.append(store.cycle(cycle_id))
        except KataError as error:
            damaged[cycle_id] = str(error)
    cycles.sort(key=lambda cycle: cycle.created_at, reverse=True)
    return {"cycles": visit.portion("cycles", cycles, 20), "damaged": damaged, "stamp": stamp(len(cycles))}


def cycle_page(visit: Visit) -> dict[str, object]:
    project = visit.project
    cycle = project.cycles.get(visit.id)
    bets = [_show_bet(project, bet) for bet in cycle.bets]
    columns = {heading: [one for one in bets if one.column == name] for name, heading in _COLUMNS.items()}
    page: dict[str, object] = {
        "cycle": cycle,
        "columns": {heading: found for heading, found in columns.items() if found},
        "labels": {bet.id: bet.label for bet in cycle.bets},
        "unfinished": [one.bet for one in bets if one.column != "over" and one.bet.outcome != "abandoned"],
        "workers": workers(project) if cycle.state != "complete" and any(one.needs_a_driver for one in bets) else None,
        "stamp": stamp(cycle),
        "katas": [],
        "goal": None,
        "cooldown": None,
        "problem": None,
    }
    try:  # The board is shown whatever else is damaged.
        page |= _goal(project, cycle) if is_goal(cycle) else {}
        page |= _cooldown(visit, cycle)
        page["katas"] = kata_choices(project)
    except KataError as error:
        page["problem"] = str(error)
    return page


def _show_bet(project: Project, bet: Bet) -> ShownBet:
    if bet.run_id:
        with suppress(KataError):
            return ShownBet(bet, standing_of(project, bet.run_id), request_of(project.runs.folder(bet.run_id)))
    return ShownBet(bet)


def _goal(project: Project, cycle: Cycle) -> dict[str, object]:
    planning = cycle.bets[0].run_id or ""
    return {
        "planning": read_card(project, planning),
        "plan": show_plan(project, planning),
        "goal": goal_progress(project, cycle),
    }


def _cooldown(visit: Visit, cycle: Cycle) -> dict[str, object]:
    cooldown = visit.project.store.cooldown(cycle.id)
    return {"cooldown": cooldown, **proposal_cards(visit, cycle.id)} if cooldown else {}
