"""Draft the next cycle from a cooldown's open proposals."""

from kata.engine.cycle.bets import save_cycle
from kata.engine.cycle.proposals import accepted, bet_from, save_proposals
from kata.models.base import Model
from kata.models.cooldown import Cooldown
from kata.models.cycle import Cycle
from kata.models.proposal import Proposal
from kata.store.state import Store
from kata.store.transaction import Transaction


class Draft(Model):
    cycle: Cycle
    #: The open proposals that had no room, or that wait for one that had none. They stay open.
    did_not_fit: list[Proposal]


def draft(store: Store, change: Transaction, cycle: Cycle, cooldown: Cooldown) -> Draft:
    """Take each open proposal, in rank order, that still fits."""
    waited_for = {bet.id: bet.after or [] for bet in store.cycle(cooldown.report.cycle_id).bets}
    candidates = [proposal for proposal in cooldown.proposals if proposal.status == "open"]
    chosen = _choose(candidates, cycle.free_appetite, waited_for)
    taken = [(proposal, bet_from(store, cooldown, proposal)) for proposal in chosen]

    # Bets that are carried over together keep their order.
    successors = {proposal.continues: bet.id for proposal, bet in taken if proposal.continues}
    bets = []
    for proposal, bet in taken:
        after = [successors[old] for old in waited_for.get(proposal.continues or "", ()) if old in successors]
        bets.append(bet.replace(after=after or None))

    cycle = save_cycle(store, change, cycle.replace(bets=bets), None)
    save_proposals(store, change, cooldown, [accepted(proposal, bet, cycle.id) for proposal, bet in taken])
    return Draft(cycle=cycle, did_not_fit=[proposal for proposal in candidates if proposal not in chosen])


def _choose(proposals: list[Proposal], room: float, waited_for: dict[str, list[str]]) -> list[Proposal]:
    """A bet stays behind with a prerequisite that did not fit, because in the new cycle nothing would hold it back."""
    carried = {proposal.continues for proposal in proposals}
    while True:
        chosen = _fitting(proposals, room)
        left = carried - {proposal.continues for proposal in chosen}
        stranded = next((p for p in chosen if left.intersection(waited_for.get(p.continues or "", ()))), None)
        if stranded is None:
            return chosen
        proposals = [proposal for proposal in proposals if proposal is not stranded]


def _fitting(proposals: list[Proposal], room: float) -> list[Proposal]:
    chosen = []
    for proposal in proposals:
        if proposal.suggested_appetite <= room:
            chosen.append(proposal)
            room = round(room - proposal.suggested_appetite, 9)
    return chosen
