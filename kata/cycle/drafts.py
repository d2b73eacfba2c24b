"""Draft the next cycle from a cooldown's open proposals."""

from kata.cycle.editor import CycleEditor
from kata.cycle.proposals import accepted, save_proposals
from kata.cycle.proposed_bets import bet_from
from kata.errors import KataError, warn
from kata.lookup import all_cycles
from kata.models.cooldown import Cooldown
from kata.models.cycle import Cycle
from kata.models.proposal import Draft, Proposal
from kata.run.resolutions import Resolutions
from kata.store.state import Store
from kata.workspace import Workspace


def draft(workspace: Workspace, editor: CycleEditor, cycle: Cycle, cooldown: Cooldown) -> Draft:
    """Make bets of the open proposals that a plugin chooses."""
    store = workspace.store
    finished = store.cycle(cooldown.report.cycle_id)
    candidates = [proposal for proposal in cooldown.proposals if proposal.status == "open"]
    candidates = _without_resolved(store, candidates)
    if not candidates:
        warn(f"Cycle {finished.label} has no open proposal, so the new cycle is empty.")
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

    cycle = editor.save(cycle.replace(bets=bets))
    save_proposals(store, editor.transaction, cooldown, [accepted(proposal, bet, cycle.id) for proposal, bet in taken])
    return Draft(cycle=cycle, did_not_fit=[proposal for proposal in candidates if proposal not in chosen])


def _without_resolved(store: Store, proposals: list[Proposal]) -> list[Proposal]:
    """Applying one proposal's change can resolve the gaps behind others."""
    resolutions = Resolutions(store, all_cycles(store))
    known = resolutions.known

    def is_resolved(proposal: Proposal) -> bool:
        gaps = [known.by_id[item.id] for item in proposal.evidence if item.kind == "gap" and item.id in known.by_id]
        are_all_its_grounds = bool(gaps) and len(gaps) == proposal.evidence_total
        # Each of these has its id, so its run's is not needed.
        return are_all_its_grounds and all(resolutions.current(gap, "").resolved_at for gap in gaps)

    resolved = list(filter(is_resolved, proposals))
    if resolved:
        warn(f"{len(resolved)} proposal(s) were left out, as their gaps have been resolved since the cooldown.")
    return [proposal for proposal in proposals if proposal not in resolved]
