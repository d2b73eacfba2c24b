"""Give proposals their title, kata, priority, order and key for duplicates, as the config's `proposals` says."""

from collections.abc import Hashable, Iterator

from kata import Bet, Config, CooldownContext, KataChoice, Proposal, hookimpl

_SOURCE_ORDER = (
    "ci-check",
    "unfinished",
    "dependency",
    "defect",
    "cross-gap",
    "run-gap",
    "unblocked",
    "reviews",
    "friction",
    "bypass",
    "budget",
    "calibration",
    "learning",
    "low-confidence",
)
#: Proposals from these sources ask for a repair, whatever kind of work showed the need for it.
_MENDING = ("run-gap", "cross-gap", "friction", "bypass")


# First in the chain, so that other plugins see the team's priority and have the last word.
@hookimpl(tryfirst=True)
def kata_adjust_proposal(proposal: Proposal, context: CooldownContext, config: Config) -> Proposal:
    return proposal.replace(
        priority=config.proposals.priority_by_source.get(proposal.source, proposal.priority),
        description=_unstacked(proposal, context),
        suggested_kata=proposal.suggested_kata or _fitting_kata(proposal, context, config),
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
    """Give the whole text of each related bet that shares its title with another, to keep their proposals apart."""
    for bet in _related(proposal, context):
        if len(context.once(_texts_by_title)[bet.label.casefold()]) > 1:
            yield bet.prompt


def _texts_by_title(context: CooldownContext) -> dict[str, set[str]]:
    texts: dict[str, set[str]] = {}
    for bet in context.cycle.bets:
        texts.setdefault(bet.label.casefold(), set()).add(bet.prompt.casefold())
    return texts


def _unstacked(proposal: Proposal, context: CooldownContext) -> str:
    """Turn "Build: Continue: Search" into "Build: Search". A bet that is carried over keeps its task's words."""
    verb, _, rest = proposal.description.partition(": ")
    for bet in _related(proposal, context):
        if bet.proposal and rest.startswith(bet.label):
            is_carried_over = bet.proposal.source in ("unfinished", "unblocked")
            task = bet.label.split(": ", 1)[-1] if is_carried_over else bet.label
            return f"{verb}: {task if proposal.continues else bet.topic}{rest.removeprefix(bet.label)}"
    return proposal.description


def _fitting_kata(proposal: Proposal, context: CooldownContext, config: Config) -> KataChoice | None:
    """Return only the build and review stages for a repair, or None if the first bet's own kata fits."""
    runs = [run for bet in _related(proposal, context) if (run := context.summary(bet.id))]
    if proposal.source not in _MENDING or not runs:
        return None
    stages = [stage.category for stage in runs[0].stage_details]
    kept = [stage for stage in stages if config.stage_kind(stage) in ("build", "review")]
    if "build" not in map(config.stage_kind, kept):
        kept = [stage for stage in ("build", "review") if stage in config.flavors.default]
    return KataChoice(type="ad-hoc", stages=kept) if kept and kept != stages else None


def _related(proposal: Proposal, context: CooldownContext) -> list[Bet]:
    return [bet for bet in context.cycle.bets if bet.id in proposal.related_bet_ids]
