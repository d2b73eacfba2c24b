"""Fill the next cycle: take each open proposal, in rank order, that still fits."""

from pluggy import PluginManager

from kata import Cycle, Proposal, hookimpl
from kata_plugins.proposals import hookspecs


@hookimpl
def kata_addhooks(pluginmanager: PluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@hookimpl
def kata_draft_cycle(proposals: list[Proposal], room: float, cycle: Cycle) -> list[Proposal]:
    """Leave out a bet whose prerequisite did not fit, because in the new cycle nothing would make it wait."""
    prerequisites = {bet.id: set(bet.after or ()) for bet in cycle.bets}
    unfinished = {proposal.continues for proposal in proposals}
    candidates = list(proposals)
    while True:
        chosen = _fitting(candidates, room)
        left_behind = unfinished - {proposal.continues for proposal in chosen}
        too_early = [one for one in chosen if left_behind & prerequisites.get(one.continues or "", set())]
        if not too_early:
            return chosen
        candidates.remove(too_early[0])


def _fitting(proposals: list[Proposal], room: float) -> list[Proposal]:
    chosen: list[Proposal] = []
    for proposal in proposals:
        if _appetite([*chosen, proposal]) <= room:
            chosen.append(proposal)
    return chosen


def _appetite(proposals: list[Proposal]) -> float:
    return round(sum(proposal.suggested_appetite for proposal in proposals), 9)
