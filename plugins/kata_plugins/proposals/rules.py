"""Priority, order and dedup of proposals, as the config's `proposals` keys set them."""

from collections.abc import Hashable

from kata import Config, Proposal, hookimpl

_SOURCE_ORDER = (
    "unfinished",
    "dependency",
    "cross-gap",
    "run-gap",
    "unblocked",
    "bypass",
    "budget",
    "calibration",
    "learning",
    "low-confidence",
)


# First in the chain, so that other plugins see the team's priority and have the last word.
@hookimpl(tryfirst=True)
def kata_adjust_proposal(proposal: Proposal, config: Config) -> Proposal | None:
    priority = config.proposals.priority_by_source.get(proposal.source)
    return proposal.replace(priority=priority) if priority else None


@hookimpl
def kata_proposal_rank(proposal: Proposal, config: Config) -> int | None:
    order = list(dict.fromkeys([*config.proposals.source_order, *_SOURCE_ORDER]))
    return order.index(proposal.source) if proposal.source in order else None


@hookimpl
def kata_proposal_key(proposal: Proposal, config: Config) -> Hashable:
    match config.proposals.dedupe_by:
        case "description":
            return proposal.description.strip().casefold()
        case "source-and-bet" if proposal.related_bet_ids:
            return (proposal.source, *sorted(proposal.related_bet_ids))
    return proposal.id
