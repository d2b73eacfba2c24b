"""Keep what people accepted and dismissed when a cooldown is repeated."""

from kata.models.cooldown import Cooldown
from kata.models.proposal import Proposal

#: The identity stays with the ruling, because a bet refers to its proposal by it.
_RULING = ("id", "subject", "status", "bet_id", "accepted_into", "dismissal_reason", "change_id")


def with_rulings(result: Cooldown, stored: Cooldown | None) -> Cooldown:
    """Carry over what people decided. A proposal that they ruled on stays, even if no analyzer makes it now."""
    if stored is None:
        return result
    decided = {proposal.id: proposal for proposal in stored.proposals if proposal.status != "open"}
    kept_changes = {proposal.id: proposal.change for proposal in stored.proposals if _keeps_its_change(proposal)}
    made = {proposal.id for proposal in result.proposals}
    proposals = []
    for proposal in result.proposals:
        absorbed = (one for one in decided.values() if one.id not in made and _stands_for(proposal, one))
        old = decided.get(proposal.id) or next(absorbed, None)
        if old is not None:
            del decided[old.id]
            ruling = {name: getattr(old, name) for name in _RULING}
            proposal = proposal.replace(**ruling).model_copy(update=old.model_extra)
        proposals.append(proposal.replace(change=kept_changes.get(proposal.id, proposal.change)))
    return result.replace(proposals=[*proposals, *decided.values()]).model_copy(update=stored.model_extra)


def _keeps_its_change(proposal: Proposal) -> bool:
    return bool(proposal.change_id or (proposal.change and proposal.change.attached))


def _stands_for(new: Proposal, old: Proposal) -> bool:
    """Which of two duplicates survives can change between cooldowns, and the id changes with it."""
    return (
        new.source == old.source
        and new.description.strip().casefold() == old.description.strip().casefold()
        and not set(new.related_bet_ids).isdisjoint(old.related_bet_ids)
    )
