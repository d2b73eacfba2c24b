"""Give proposals their title, priority, order and key for duplicates, as the config's `proposals` says."""

from collections.abc import Hashable, Iterator

from kata import DROP, Bet, Config, CooldownContext, Drop, Proposal, hookimpl
from kata_plugins.proposals.stored import cause_of

_SOURCE_ORDER = (
    "unfinished",
    "dependency",
    "defect",
    "cross-gap",
    "run-gap",
    "unblocked",
    "ci-check",
    "reviews",
    "failing-test",
    "edits",
    "friction",
    "idle-step",
    "bypass",
    "budget",
    "calibration",
    "learning",
    "retire",
    "low-confidence",
)


# First in the chain, so that other plugins see the team's priority and have the last word.
@hookimpl(tryfirst=True)
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext, config: Config) -> Proposal | Drop:
    if _is_given_up_or_going_on(proposal, context) or cause_of(proposal) in context.once(_causes_being_worked_on):
        return DROP
    return proposal.replace(
        priority=config.proposals.priority_by_source.get(proposal.source, proposal.priority),
        description=_with_one_verb(proposal, context),
    )


@hookimpl
def kata_proposal_rank(proposal: Proposal, config: Config) -> int | None:
    order = list(dict.fromkeys([*config.proposals.source_order, *_SOURCE_ORDER]))
    return order.index(proposal.source) if proposal.source in order else None


@hookimpl
def kata_proposal_key(proposal: Proposal, context: CooldownContext, config: Config) -> Hashable:
    match config.proposals.dedupe_by:
        case "description" if proposal.source == "bypass":
            # Its evidence begins with what was bypassed and where, which is the cause that several runs may share.
            return frozenset(item.text.partition(": ")[0] for item in proposal.evidence) or proposal.id
        case "description":
            return "\n".join([proposal.description.strip(), *_texts_of_same_titled_bets(proposal, context)]).casefold()
        case "source-and-bet" if proposal.related_bet_ids:
            return (proposal.source, *sorted(proposal.related_bet_ids))
    return proposal.id


def _is_given_up_or_going_on(proposal: Proposal, context: CooldownContext) -> bool:
    """Return whether it would take up a bet whose run was failed on purpose, or is one of `begin`'s and still open."""
    run = context.summary(proposal.continues or "")
    if run is None:
        return False
    bet = context.bet(run.bet_id)
    follows_its_run = bet.outcome in ("pending", bet.derived_outcome)
    return follows_its_run and (run.status == "failed" or context.cycle.is_unplanned)


def _causes_being_worked_on(context: CooldownContext) -> set[tuple[str, str]]:
    """Return the causes of the cycle's unfinished bets. Going on with such a bet is the one proposal for its cause."""
    causes = set()
    for bet in context.cycle.bets:
        run = context.summary(bet.id)
        if bet.proposal and bet.outcome != "complete" and not (run and run.status == "failed"):
            causes.add((bet.proposal.source, bet.proposal.subject))
    return causes


def _texts_of_same_titled_bets(proposal: Proposal, context: CooldownContext) -> Iterator[str]:
    """Give the whole text of each related bet that shares its title with another, to keep their proposals apart."""
    for bet in _related(proposal, context):
        if len(context.once(_texts_by_title)[bet.label.casefold()]) > 1:
            yield bet.prompt


def _texts_by_title(context: CooldownContext) -> dict[str, set[str]]:
    texts: dict[str, set[str]] = {}
    for bet in context.cycle.bets:
        texts.setdefault(bet.label.casefold(), set()).add(bet.prompt.casefold())
    return texts


def _with_one_verb(proposal: Proposal, context: CooldownContext) -> str:
    """Turn "Build: Continue: Search" into "Build: Search". A bet that is carried over keeps its task's words."""
    verb, _, rest = proposal.description.partition(": ")
    for bet in _related(proposal, context):
        if bet.proposal and rest.startswith(bet.label):
            is_carried_over = bet.proposal.source in ("unfinished", "unblocked")
            task = bet.label.split(": ", 1)[-1] if is_carried_over else bet.label
            return f"{verb}: {task if proposal.continues else bet.topic}{rest.removeprefix(bet.label)}"
    return proposal.description


def _related(proposal: Proposal, context: CooldownContext) -> list[Bet]:
    return [bet for bet in context.cycle.bets if bet.id in proposal.related_bet_ids]
