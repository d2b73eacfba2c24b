"""Say whether each change to the method helped. A change is judged once, and that cooldown keeps the verdict."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice

from kata import Cooldown, CooldownContext, DamagedFile, Model, RunSummary, Section, Store, all_cycles, to_json
from kata_plugins.improve.changes import AppliedChange, Measure, method_changes
from kata_plugins.improve.judging import Tally, Verdict, judge

#: The plugin whose section of a cooldown has the effects, and whose `extras` say whether a run's CI passed.
_PLUGIN = "follow-through"
#: How many cooldowns are read. A change from before them is no longer followed.
_CYCLES = 25
#: How many of the newest runs before a change are counted.
_MOST_BEFORE = 100
#: How many later cooldowns repeat a verdict or a revert.
_REPEATS = 5


class Effect(Model):
    """What came of a change to the method."""

    __keeps_null__ = ("since_revert",)

    change_id: str
    steps: list[str] = []
    measure: Measure = "first-try"
    #: The runs before the change, apart from those of the cycles that prompted it.
    before: Tally = Tally()
    prompting: Tally = Tally()
    after: Tally = Tally()
    #: None unless it was reverted.
    since_revert: Tally | None = None
    #: Whether the verdict is final. Until then it is "too few runs to tell".
    judged: bool = False
    verdict: Verdict = "too few runs to tell"
    #: How many other changes were made while these runs were.
    others: int = 0

    def words(self, change: AppliedChange) -> str:
        """Return the counts and the verdict as sentences."""
        went_well = {
            "first-try": f"passed {', '.join(self.steps) or 'every step'} at the first try",
            "delivered": "were merged as delivered",
            "ci": "passed every check in CI",
        }[self.measure]
        counts = f"{self.after} runs {went_well} after it"
        counts += f", and {self.before} before" if self.before.runs else ""
        counts += f" ({self.prompting} in the cycles that prompted it)" if self.prompting.runs else ""
        if self.judged:
            sentences = [f"{counts}: {self.verdict}."]
        else:
            sentences = [f"{counts}.", *([] if change.reverted_at else [f"It is judged at {change.sample_size} runs."])]
        if self.since_revert and self.since_revert.runs:
            sentences.append(f"It was reverted, and {self.since_revert} did since.")
        elif change.reverted_at:
            sentences.append("It was reverted.")
        if self.others:
            sentences.append(f"{self.others} other change(s) were made meanwhile, and may be the cause.")
        return " ".join(sentences)

    def line(self, change: AppliedChange) -> str:
        """Return `words`, after the change's id and title."""
        return f"Change {change.id[:8]} ({change.reason.splitlines()[0]}): {self.words(change)}"


def follow_changes(context: CooldownContext) -> list[tuple[AppliedChange, Effect]]:
    """Return the changes that this cooldown reports on, each with its effect."""
    changes = method_changes(context.store)
    if not changes:
        return []
    others = list(islice(_cooldowns(context.store, but=context.cycle.id), _CYCLES))
    own = _effects_in(_cooldown(context.store, context.cycle.id))
    stored = [effect for cooldown in others for effect in _effects_in(cooldown)]
    runs = {cooldown.report.cycle_id: cooldown.run_summaries for cooldown in others}
    runs[context.cycle.id] = context.summaries
    followed = []
    for change in changes:
        said_here, said_elsewhere = _about(change, own), _about(change, stored)
        is_too_old = len(others) == _CYCLES and change.applied_at < others[-1].generated_at
        if not said_here and (is_too_old or _was_repeated_enough(change, said_elsewhere)):
            continue
        effect = effect_of(change, runs, changes)
        if judged := _judged([*said_elsewhere, *said_here]):
            effect = judged.replace(since_revert=effect.since_revert)
        if change.cycle_id != context.cycle.id or effect.after.runs:
            followed.append((change, effect))
    return followed


def known_effects(store: Store, changes: Sequence[AppliedChange]) -> dict[str, Effect]:
    """Return each change's verdict, or else its newest counts, by its id. One that no cooldown followed is absent."""
    stored = [effect for cooldown in _cooldowns(store) for effect in _effects_in(cooldown)] if changes else []
    said = {change.id: _about(change, stored) for change in changes}
    return {change_id: _judged(effects) or effects[0] for change_id, effects in said.items() if effects}


def effects_json(followed: Sequence[tuple[AppliedChange, Effect]]) -> list[dict[str, object]]:
    """Return what a section keeps under `changes`."""
    return [{**to_json(effect), "text": effect.line(change)} for change, effect in followed]


def present_effects(store: Store, cooldown: Cooldown) -> list[tuple[AppliedChange, Effect]]:
    """Return the changes that a cooldown followed, with the verdicts and the reverts that have come since."""
    then = _effects_in(cooldown)
    later = _cooldowns(store, since=cooldown.generated_at) if then else ()
    said = [effect for one in (*later, cooldown) for effect in _effects_in(one)]
    followed = [(change, _about(change, said)) for change in method_changes(store) if _about(change, then)]
    return [(change, _judged(effects) or effects[0]) for change, effects in followed]


def with_effects(section: Section, followed: Sequence[tuple[AppliedChange, Effect]]) -> Section:
    """Return a stored cooldown's section with these effects in place of those that it words."""
    lines = {one["changeId"]: one["text"] for one in _entries(section) if "text" in one}
    summary = section.summary
    for change, effect in followed:
        if change.id in lines:
            summary = summary.replace(str(lines[change.id]), effect.line(change))
    return section.replace(summary=summary)


def _cooldowns(store: Store, but: str | None = None, since: datetime | None = None) -> Iterator[Cooldown]:
    """Yield the stored cooldowns, the last one first. The order in which their cycles were planned is no guide."""
    for cycle in sorted(all_cycles(store), key=lambda cycle: cycle.updated_at, reverse=True):
        if since and cycle.updated_at < since:
            return
        cooldown = None if cycle.id == but else _cooldown(store, cycle.id)
        if cooldown:
            yield cooldown


def _cooldown(store: Store, cycle_id: str) -> Cooldown | None:
    with suppress(DamagedFile):  # `kata doctor` and the cooldown's own history report it.
        return store.cooldown(cycle_id)
    return None


def _entries(section: Section) -> list[dict[str, object]]:
    return list(section.data.get("changes", ())) if section.plugin == _PLUGIN else []


def _effects_in(cooldown: Cooldown | None) -> list[Effect]:
    entries = [entry for section in cooldown.sections for entry in _entries(section)] if cooldown else []
    return [Effect.model_validate({key: entry[key] for key in entry if key != "text"}) for entry in entries]


def _about(change: AppliedChange, effects: list[Effect]) -> list[Effect]:
    return [effect for effect in effects if effect.change_id == change.id]


def _judged(effects: list[Effect]) -> Effect | None:
    return next((effect for effect in effects if effect.judged), None)


def _was_repeated_enough(change: AppliedChange, said: list[Effect]) -> bool:
    return sum(effect.since_revert is not None if change.reverted_at else effect.judged for effect in said) > _REPEATS


def effect_of(change: AppliedChange, runs: dict[str, list[RunSummary]], changes: list[AppliedChange]) -> Effect:
    """Count the runs around a change, and judge it if enough have followed it."""
    results = sorted(
        (*result, cycle_id) for cycle_id, own in runs.items() for run in own if (result := _result(change, run))
    )
    earlier = [one for one in results if one[0] < change.applied_at][-_MOST_BEFORE:]
    later = [one for one in results if one[0] >= change.applied_at]
    reverted = [one for one in later if change.reverted_at and one[0] >= change.reverted_at]
    sample = later[: len(later) - len(reverted)][: change.sample_size]
    # Whatever proposed a change, the cycle just before it may be why a person made it then.
    prompted_by = {change.cycle_id, *change.prompted_by, *(cycle_id for _, _, cycle_id in earlier[-1:])}
    before = Tally.of([passed for _, passed, cycle_id in earlier if cycle_id not in prompted_by])
    prompting = Tally.of([passed for _, passed, cycle_id in earlier if cycle_id in prompted_by])
    after = Tally.of([passed for _, passed, _ in sample])
    times = [moment for moment, _, _ in (*earlier, *sample)]
    effect = Effect(
        change_id=change.id,
        steps=change.steps,
        measure=change.measure,
        before=before,
        prompting=prompting,
        after=after,
        since_revert=Tally.of([passed for _, passed, _ in reverted]) if change.reverted_at else None,
        others=sum(one is not change and times[0] < one.applied_at < times[-1] for one in changes) if times else 0,
    )
    if after.runs < change.sample_size:
        return effect
    return effect.replace(judged=True, verdict=judge(before, prompting, after))


def _result(change: AppliedChange, run: RunSummary) -> tuple[datetime, bool] | None:
    """Return when a run's work began and whether it went well by the change's measure, or None if that is unknown."""
    if change.measure == "first-try":
        tries = [one for one in run.step_tries if not change.steps or one.step in change.steps]
        moments = [one.first_tried_at for one in tries if one.first_tried_at]
        turns = filter(None, (change.applied_at, change.reverted_at))
        if not moments or any(min(moments) < turn <= max(moments) for turn in turns):
            return None  # A run that straddles the change belongs to neither side.
        return min(moments), all(one.passed_first for one in tries)
    delivery = run.delivery
    if delivery is None or delivery.began_at is None:
        return None
    if change.measure == "delivered":
        return (delivery.began_at, delivery.as_delivered) if delivery.merged or delivery.setbacks else None
    was_red = run.extras.get(_PLUGIN, {}).get("hadRedCheck")
    return None if was_red is None else (delivery.began_at, not was_red)
