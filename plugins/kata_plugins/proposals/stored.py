"""Read and write proposals. Most are in a cooldown; one of no cycle has a file of its own."""

from kata import (
    Bet,
    Cooldown,
    Cycle,
    DamagedFile,
    NotFound,
    Proposal,
    Store,
    Transaction,
    by_prefix,
    checked_name,
    warn,
)

_OF_NO_CYCLE = "proposals"


def find_proposal(store: Store, ref: str) -> tuple[Cooldown | None, Proposal]:
    """Find a proposal by its id or the start of it, with the cooldown that holds it, if one does."""
    known: dict[str, tuple[Cooldown | None, Proposal]] = {one.id: (None, one) for one in of_no_cycle(store)}
    for cycle_id in store.cycle_ids():
        try:
            if cooldown := store.cooldown(cycle_id):
                known |= {proposal.id: (cooldown, proposal) for proposal in cooldown.proposals}
        except DamagedFile as error:
            warn(error.message)
    return known[by_prefix("proposal", ref, known, "kata proposal list")]


def of_no_cycle(store: Store) -> list[Proposal]:
    return list(store.files.readable_records(store.path / _OF_NO_CYCLE, Proposal))


def stored_cooldown(store: Store, cycle: Cycle) -> Cooldown:
    if (cooldown := store.cooldown(cycle.id)) is None:
        raise NotFound(f"Cycle {cycle.label} has had no cooldown.", f"Run `kata cooldown {cycle.id}` first.")
    return cooldown


def accepted(proposal: Proposal, bet: Bet, cycle_id: str) -> Proposal:
    return proposal.replace(status="accepted", bet_id=bet.id, accepted_into=cycle_id, dismissal_reason=None)


def save_proposals(store: Store, change: Transaction, cooldown: Cooldown | None, changed: list[Proposal]) -> None:
    """Write changed proposals into their cooldown, or without one into files of their own."""
    if cooldown is None:
        for proposal in changed:
            change.write(store.path / _OF_NO_CYCLE / f"{checked_name(proposal.id, 'id')}.json", proposal)
        return
    by_id = {proposal.id: proposal for proposal in changed}
    proposals = [by_id.get(proposal.id, proposal) for proposal in cooldown.proposals]
    change.write(store.cooldown_file(cooldown.report.cycle_id), cooldown.replace(proposals=proposals))
