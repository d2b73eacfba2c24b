"""Priority, order and dedup of proposals, as the config's `proposals` keys set them."""

from collections.abc import Hashable, Iterator

from kata import Config, CooldownContext, Proposal, hookimpl
from kata_plugins.proposals.fitting import fitting_kata, unstacked

_SOURCE_ORDER = (
    "unfinished",
    "dependency",
    "defect",
    "cross-gap",
    "run-gap",
    "unblocked",
    "friction",
    "bypass",
    "budget",
    "calibration",
    "learning",
    "low-confidence",
)


# First in the chain, so that other plugins see the team's priority and have the last word.
@hookimpl(tryfirst=True)
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext, config: Config) -> Proposal:
    return proposal.replace(
        priority=config.proposals.priority_by_source.get(proposal.source, proposal.priority),
        description=unstacked(proposal, context),
        suggested_kata=proposal.suggested_kata or fitting_kata(proposal, context, config),
    )


@hookimpl
def kata_proposal_rank(proposal: Proposal, config: Config) -> int | None:
    order = list(dict.fromkeys([*config.proposals.source_order, *_SOURCE_ORDER]))
    return order.index(proposal.source) if proposal.source in order else None


@hookimpl
def kata_proposal_key(proposal: Proposal, context: CooldownContext, config: Config) -> Hashable:
    match config.proposals.dedupe_by:
        case "description":
            return "\n".join([proposal.description.strip(), *_namesakes(proposal, context)]).casefold()
        case "source-and-bet" if proposal.related_bet_ids:
            return (proposal.source, *sorted(proposal.related_bet_ids))
    return proposal.id


def _namesakes(proposal: Proposal, context: CooldownContext) -> Iterator[str]:
    """The whole text of each of its bets that has the title of a different bet. That keeps their proposals apart."""
    for bet in context.cycle.bets:
        if bet.id in proposal.related_bet_ids and len(context.once(_texts_by_title)[bet.label.casefold()]) > 1:
            yield bet.prompt


def _texts_by_title(context: CooldownContext) -> dict[str, set[str]]:
    texts: dict[str, set[str]] = {}
    for bet in context.cycle.bets:
        texts.setdefault(bet.label.casefold(), set()).add(bet.prompt.casefold())
    return texts
