"""Pool the runs of a cooldown's cycle and of those before it, and read what was said on their pull requests."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from kata import CooldownContext, Event, Evidence, KataError, RunSummary
from kata_plugins.overview.api import Feedback


@dataclass(frozen=True)
class PooledRun:
    """A run of this cycle or of an earlier one. An analyzer's findings about a run subclass this."""

    run: RunSummary
    cycle_id: str

    def cite(self, kind: str, text: str) -> Evidence:
        """Return evidence that names the run's bet."""
        return Evidence(kind=kind, text=f"{self.run.bet_label}: {text}", bet_id=self.run.bet_id, cycle_id=self.cycle_id)


@dataclass(frozen=True)
class BetFeedback(PooledRun):
    """One comment, failed check or conflict on a bet's pull request."""

    item: Feedback
    #: The stage that the work went back to.
    stage: str
    #: Whether no earlier cooldown can have seen it: it is this cycle's, or it came after the last cooldown.
    is_new: bool


def pooled_runs(context: CooldownContext, lookback: int) -> Iterator[tuple[RunSummary, str]]:
    """Yield each run with its cycle's id: first this cycle's, then those of `lookback` earlier ones, newest first."""
    yield from ((run, context.cycle.id) for run in context.summaries)
    for earlier in islice(context.earlier_cooldowns(), lookback):
        yield from ((run, earlier.report.cycle_id) for run in earlier.run_summaries)


def recent_feedback(context: CooldownContext, lookback: int) -> Iterator[BetFeedback]:
    """Yield the feedback on the pooled runs. The events are read afresh, since an answer may come after a cooldown."""
    for run, cycle_id in pooled_runs(context, lookback):
        events = _events(context, run.run_id)
        stages = {event.round - 1: event.stage for event in events if event.type == "run-reworked"}
        for event, item in feedback_in(events):
            is_new = cycle_id == context.cycle.id or event.at > next(context.earlier_cooldowns()).generated_at
            yield BetFeedback(run, cycle_id, item, stages.get(event.round) or "build", is_new)


def feedback_in(events: Iterable[Event]) -> Iterator[tuple[Event, Feedback]]:
    """Yield each comment, failed check and conflict in these events, with the event that has it."""
    for event in events:
        if event.type == "pull-feedback":
            yield from ((event, Feedback.model_validate(item)) for item in (event.model_extra or {})["feedback"])


def is_ci_failure(item: Feedback) -> bool:
    """Return whether a check failed on the forge. Kata's own check before a push has an id that says so."""
    return item.kind == "check" and not item.id.startswith("own:")


def _events(context: CooldownContext, run_id: str) -> list[Event]:
    """Return a run's events if it has had feedback. Most have not, and searching a log is quicker than parsing it."""
    with suppress(OSError, KataError):  # An earlier cycle's run may be gone or damaged.
        folder = context.store.run(run_id)
        if b"pull-feedback" in folder.event_log.read_bytes():
            return list(folder.events())
    return []
