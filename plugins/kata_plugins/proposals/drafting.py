"""Pack the next cycle: take each open proposal, in rank order, that still fits."""

from kata import Cycle, Proposal, hookimpl


@hookimpl
def kata_draft_cycle(proposals: list[Proposal], room: float, cycle: Cycle) -> list[Proposal]:
    """A bet stays behind with a prerequisite that did not fit, because in the new cycle nothing would hold it back."""
    prerequisites = {bet.id: set(bet.after or ()) for bet in cycle.bets}
    unfinished = {proposal.continues for proposal in proposals}
    candidates = list(proposals)
    while True:
        chosen = _fitting(candidates, room)
        left_behind = unfinished - {proposal.continues for proposal in chosen}
        stranded = [one for one in chosen if left_behind & prerequisites.get(one.continues or "", set())]
        if not stranded:
            return chosen
        candidates.remove(stranded[0])


def _fitting(proposals: list[Proposal], room: float) -> list[Proposal]:
    chosen = []
    for proposal in proposals:
        if proposal.suggested_appetite <= room:
            chosen.append(proposal)
            room = round(room - proposal.suggested_appetite, 9)
    return chosen
