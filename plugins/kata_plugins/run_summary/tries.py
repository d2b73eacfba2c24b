"""Count, from a run's events, how often each step was tried."""

from collections import Counter
from collections.abc import Iterable

from kata import AttemptEnded, Event, GateChecked, StepTries


def count_tries(events: Iterable[Event]) -> list[StepTries]:
    tries: Counter[tuple[object, ...]] = Counter()
    #: Steps whose work has passed, and waits only for a person. Checking that work again is no new try.
    awaiting_approval: set[tuple[object, ...]] = set()
    for event in events:
        step = (event.stage, event.flavor, event.step, event.step_number)
        if event.type == "run-reworked":
            awaiting_approval.clear()
        if event.step_number is None:
            continue
        if isinstance(event, AttemptEnded) and not event.ok:
            tries[step] += 1
        elif isinstance(event, GateChecked) and event.side == "exit":
            if step not in awaiting_approval:
                tries[step] += 1
            awaiting_approval.discard(step)
        elif event.type == "gate-raised" and step in tries:
            awaiting_approval.add(step)
    return [
        StepTries.build(stage=stage, flavor=flavor, step=step_type, step_number=number, tries=count)
        for (stage, flavor, step_type, number), count in tries.items()
    ]
