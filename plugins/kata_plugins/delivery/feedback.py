"""Read what reviewers and CI said on the pull requests of a cooldown's bets, and of the cycles before it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from kata import CooldownContext, Event, KataError, RunSummary
from kata_plugins.overview.api import Feedback


@dataclass(frozen=True)
class BetFeedback:
    """One comment, failed check or conflict on a bet's pull request."""

    item: Feedback
    run: RunSummary
    cycle_id: str
    #: The stage that the work went back to.
    stage: str
    #: Whether no earlier cooldown can have seen it: it is this cycle's, or it came after the last cooldown.
    is_news: bool


def recent_feedback(context: CooldownContext, lookback: int) -> Iterator[BetFeedback]:
    """Yield the newest cycle's first. The events are read afresh, since an answer may come after a cooldown."""
    earlier = list(islice(context.earlier_cooldowns(), lookback))
    cycles = {context.cycle.id: context.summaries} | {past.report.cycle_id: past.run_summaries for past in earlier}
    for cycle_id, runs in cycles.items():
        for run in runs:
            events = _events(context, run.run_id)
            stages = {event.round - 1: event.stage for event in events if event.type == "run-reworked"}
            for event in (one for one in events if one.type == "pull-feedback"):
                is_news = cycle_id == context.cycle.id or event.at > earlier[0].generated_at
                for item in map(Feedback.model_validate, (event.model_extra or {})["feedback"]):
                    yield BetFeedback(item, run, cycle_id, stages.get(event.round) or "build", is_news)


def _events(context: CooldownContext, run_id: str) -> list[Event]:
    """Return a run's events if it has had feedback. Most have not, and searching a log is quicker than parsing it."""
    with suppress(OSError, KataError):  # An earlier cycle's run may be gone or damaged.
        folder = context.store.run(run_id)
        if b"pull-feedback" in folder.event_log.read_bytes():
            return list(folder.events())
    return []
