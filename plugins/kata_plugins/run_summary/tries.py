"""Count, from a run's events, how often each step was tried."""

from collections import Counter
from collections.abc import Iterable

from kata import AttemptEnded, Event, GateChecked, StepTries


def count_tries(events: Iterable[Event]) -> list[StepTries]:
    tries: Counter[tuple[object, ...]] = Counter()
    #: Steps whose work has passed, and waits only for a person. Checking that work again is no new try.
    awaiting_approval: set[tuple[object, ...]] = set()
    first: dict[tuple[object, ...], dict[str, object]] = {}
    for event in events:
        step = (event.stage, event.flavor, event.step, event.step_number)
        if event.type == "run-reworked":
            awaiting_approval.clear()
        if event.step_number is None:
            continue
        if isinstance(event, AttemptEnded) and not event.ok:
            first.setdefault(step, {"first_tried_at": event.at, "passed_first": False})
            tries[step] += 1
        elif isinstance(event, GateChecked) and event.side == "exit":
            first.setdefault(step, {"first_tried_at": event.at, "passed_first": _is_met(event)})
            if step not in awaiting_approval:
                tries[step] += 1
            awaiting_approval.discard(step)
        elif event.type == "gate-raised" and step in tries:
            awaiting_approval.add(step)
    return [
        StepTries.build(
            stage=stage,
            flavor=flavor,
            step=step_type,
            step_number=number,
            tries=count,
            **first[stage, flavor, step_type, number],
        )
        for (stage, flavor, step_type, number), count in tries.items()
    ]


def _is_met(check: GateChecked) -> bool:
    binding = [one for one in check.conditions if not one.advisory and one.type != "human-approved"]
    return all(condition.status == "met" for condition in binding)
