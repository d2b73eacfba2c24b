"""Draft the next cycle from a cooldown's open proposals."""

from kata.engine.cycle.bets import save_cycle
from kata.engine.cycle.proposals import accepted, save_proposals
from kata.engine.cycle.proposed_bets import bet_from
from kata.engine.workspace import Workspace
from kata.errors import KataError
from kata.models.cooldown import Cooldown
from kata.models.cycle import Cycle
from kata.models.proposal import Draft
from kata.store.transaction import Transaction


def draft(workspace: Workspace, change: Transaction, cycle: Cycle, cooldown: Cooldown) -> Draft:
    """Make bets of the open proposals that a plugin chooses."""
    store = workspace.store
    finished = store.cycle(cooldown.report.cycle_id)
    candidates = [proposal for proposal in cooldown.proposals if proposal.status == "open"]
    chosen = workspace.host.draft_cycle(candidates, cycle.free_appetite, finished)
    if chosen is None:
        raise KataError("No active plugin chooses proposals for a cycle.", "See `kata plugins hooks`.")
    taken = [(proposal, bet_from(workspace, cooldown, proposal)) for proposal in chosen]

    waited_for = {bet.id: bet.after or [] for bet in finished.bets}
    # Bets that are carried over together keep their order.
    successors = {proposal.continues: bet.id for proposal, bet in taken if proposal.continues}
    bets = []
    for proposal, bet in taken:
        after = [successors[old] for old in waited_for.get(proposal.continues or "", ()) if old in successors]
        bets.append(bet.replace(after=after or None))

    cycle = save_cycle(store, change, cycle.replace(bets=bets), None)
    save_proposals(store, change, cooldown, [accepted(proposal, bet, cycle.id) for proposal, bet in taken])
    return Draft(cycle=cycle, did_not_fit=[proposal for proposal in candidates if proposal not in chosen])
