"""Bring the deliveries in stored cooldowns up to date, since a merge or a revert may come after a cooldown."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kata import Bet, BetReport, Cooldown, CooldownContext, KataError, RunSummary
from kata_plugins.delivery.fate import Deliveries
from kata_plugins.wording.api import cut

#: A cooldown looks at this many cycles before its own, so that it does not grow with the history.
EARLIER_CYCLES = 7
_LONGEST_TITLE = 32


@dataclass(frozen=True)
class CycleRuns:
    """A cycle's run summaries, each with its `delivery` as it stands now."""

    cycle_id: str
    name: str
    summaries: list[RunSummary]


def cycle_title(name: str | None, bets: Sequence[Bet | BetReport]) -> str:
    """Return what a table calls a cycle. One without a name goes by its first bet, since an id tells nothing."""
    if name or not bets:
        return name or "No bets"
    first = cut(bets[0].label, _LONGEST_TITLE)
    return f'"{first}" and {len(bets) - 1} more' if len(bets) > 1 else f'"{first}"'


def recent_deliveries(context: CooldownContext) -> list[CycleRuns]:
    """Return up to `EARLIER_CYCLES` earlier cycles and this one, oldest first. A cooldown works them out once."""
    return context.once(_recent)


def _recent(context: CooldownContext) -> list[CycleRuns]:
    earlier = list(islice(context.earlier_cooldowns(), EARLIER_CYCLES))[::-1]
    own = CycleRuns(context.cycle.id, cycle_title(context.cycle.name, context.cycle.bets), context.summaries)
    return [*as_they_stand(context.kata_dir, earlier), own]


def as_they_stand(kata_dir: Path, cooldowns: Sequence[Cooldown]) -> list[CycleRuns]:
    """Return each cooldown's runs, in the same order."""
    bets = {run.run_id: _bet_of(cooldown, run) for cooldown in cooldowns for run in cooldown.run_summaries}
    deliveries = Deliveries(kata_dir, bets.values())
    return [
        CycleRuns(
            cycle_id=cooldown.report.cycle_id,
            name=cycle_title(cooldown.report.cycle_name, cooldown.report.bets),
            summaries=[_refreshed(run, bets[run.run_id], deliveries) for run in cooldown.run_summaries],
        )
        for cooldown in cooldowns
    ]


def _bet_of(cooldown: Cooldown, run: RunSummary) -> Bet:
    outcome = {bet.bet_id: bet.outcome for bet in cooldown.report.bets}.get(run.bet_id, "pending")
    return Bet.build(id=run.bet_id, run_id=run.run_id, description=run.bet_id, appetite=0, outcome=outcome)


def _refreshed(run: RunSummary, bet: Bet, deliveries: Deliveries) -> RunSummary:
    """Update a summary's delivery. Keep the stored one if the run can't be read, and any setback that git lost."""
    with suppress(KataError):
        if now := deliveries.of(bet):
            then = run.delivery or now
            lasting = [one for one in then.setbacks if one not in now.setbacks]
            merged = now.merged or then.merged
            now = now.replace(merged=merged, given_up=now.given_up and not merged, setbacks=[*now.setbacks, *lasting])
            return run.model_copy(update={"delivery": now})
    return run
