"""Read and write proposals. Most are in a cooldown; one of no cycle has a file of its own."""

from collections.abc import Iterator

from kata import (
    Bet,
    Cooldown,
    Cycle,
    DamagedFile,
    NotFound,
    Proposal,
    Store,
    Transaction,
    all_cycles,
    by_prefix,
    checked_name,
    warn,
)

_OF_NO_CYCLE = "proposals"
#: The sources whose proposals are about the method. Older releases stored those without `needsDraft`.
_ABOUT_THE_METHOD = ("run-gap", "cross-gap", "low-confidence", "bypass", "budget", "calibration", "learning")


def find_proposal(store: Store, ref: str) -> tuple[Cooldown | None, Proposal]:
    """Find a proposal by its id or the start of it, with the cooldown that holds it, if one does.

    If it is open and a later cooldown has made it again, return the later one.
    """
    known: dict[str, tuple[Cooldown | None, Proposal]] = {one.id: (None, one) for one in of_no_cycle(store)}
    later_ids: dict[tuple[str, str], str] = {}
    stands_for: dict[str, str] = {}
    for cooldown in cooldowns_newest_first(store):
        for proposal in cooldown.proposals:
            known[proposal.id] = (cooldown, proposal)
            later_id = later_ids.get(cause_of(proposal))
            if later_id and proposal.status == "open":
                holder, later = known[later_id]
                known[later_id] = (holder, with_draft_of(proposal, later))
                stands_for[proposal.id] = later_id
        later_ids |= {cause_of(one): one.id for one in cooldown.proposals if one.id not in stands_for}
    found = by_prefix("proposal", ref, known, "kata proposal list")
    return known[stands_for.get(found, found)]


def as_they_stand(store: Store, cooldown: Cooldown) -> list[Proposal]:
    """Return a cooldown's proposals. An open one that a later cooldown made again is replaced by that one."""
    later: dict[tuple[str, str], Proposal] = {}
    for other in cooldowns_newest_first(store):
        if other.report.cycle_id == cooldown.report.cycle_id:
            break
        later = {cause_of(one): one for one in other.proposals} | later
    return [later.get(cause_of(one), one) if one.status == "open" else one for one in cooldown.proposals]


def cause_of(proposal: Proposal) -> tuple[str, str]:
    """Return what identifies a proposal across cycles."""
    return proposal.source, proposal.subject


def with_draft_of(earlier: Proposal, later: Proposal) -> Proposal:
    """Return `later`, with the change that was drafted for `earlier` if both are open and it has none itself."""
    has_draft = earlier.status == "open" and earlier.change is not None and earlier.change.attached
    is_wanted = later.status == "open" and later.change is None
    return later.replace(change=earlier.change) if has_draft and is_wanted else later


def cooldowns_newest_first(store: Store) -> Iterator[Cooldown]:
    for cycle in reversed(all_cycles(store)):
        try:
            if cooldown := store.cooldown(cycle.id):
                yield _with_drafts_marked(cooldown)
        except DamagedFile as error:
            warn(error.message)


def of_no_cycle(store: Store) -> list[Proposal]:
    return list(store.files.readable_records(store.path / _OF_NO_CYCLE, Proposal))


def stored_cooldown(store: Store, cycle: Cycle) -> Cooldown:
    if (cooldown := store.cooldown(cycle.id)) is None:
        raise NotFound(f"Cycle {cycle.label} has had no cooldown.", f"Run `kata cooldown {cycle.id}` first.")
    return _with_drafts_marked(cooldown)


def _with_drafts_marked(cooldown: Cooldown) -> Cooldown:
    """Set `needs_draft` where an older release did not, so that a proposal about the method can't become a bet."""
    proposals = [
        one if "needs_draft" in one.model_fields_set else one.replace(needs_draft=one.source in _ABOUT_THE_METHOD)
        for one in cooldown.proposals
    ]
    return cooldown.model_copy(update={"proposals": proposals})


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
