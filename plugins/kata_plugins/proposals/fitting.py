"""Give a proposal the title and the kata that its bet should have."""

from kata import Bet, Config, CooldownContext, KataChoice, Proposal

#: These ask for something to be mended, whatever kind of work brought it to light.
_MENDING = ("run-gap", "cross-gap", "friction", "bypass")


def unstacked(proposal: Proposal, context: CooldownContext) -> str:
    """Not "Build: Continue: Search", but "Build: Search". A bet that is carried over keeps the words for its task."""
    verb, _, rest = proposal.description.partition(": ")
    for bet in _related(proposal, context):
        if bet.proposal and rest.startswith(bet.label):
            is_carried_over = bet.proposal.source in ("unfinished", "unblocked")
            task = bet.label.split(": ", 1)[-1] if is_carried_over else bet.label
            return f"{verb}: {task if proposal.continues else bet.topic}{rest.removeprefix(bet.label)}"
    return proposal.description


def fitting_kata(proposal: Proposal, context: CooldownContext, config: Config) -> KataChoice | None:
    """A mending needs a build, and not the first bet's research again. None where that bet's own kata fits."""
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
