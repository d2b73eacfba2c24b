"""Find a run's setbacks in its events: a person sent the work back, asked for changes or edited it."""

from typing import Literal

from kata import Event, GateChecked, GateEvent, RunReworked

Setback = Literal["rejected", "changes-requested", "edited", "reverted"]
#: Release 0.2.0 stored no `byKata`. The reasons that it wrote itself begin like this.
_REASONS_OF_0_2_0 = ("The work could not land in", "The worker completed this itself")


def recorded_setbacks(events: list[Event]) -> list[Setback]:
    found: dict[Setback, bool] = {
        "rejected": any(is_rejection(event, events) for event in events),
        "changes-requested": any(map(_requests_changes, events)),
        "edited": any((event.model_extra or {}).get("edited") for event in events),
    }
    return [setback for setback, is_found in found.items() if is_found]


def is_in_a_persons_words(rework: RunReworked, last_round: list[Event]) -> bool:
    """Return whether a person gave a rework's reason."""
    if rework.actor != "human" or rework.by_kata or (rework.reason or "").startswith(_REASONS_OF_0_2_0):
        return False
    # When a run's last check fails, kata offers a rework command that has the reason filled in.
    checks = [one for one in last_round if isinstance(one, GateChecked)]
    return not checks or checks[-1].passed or checks[-1].step is not None


def is_rejection(event: Event, events: list[Event]) -> bool:
    """Return whether, with this event, a person rejected a gate or sent the work back."""
    if isinstance(event, GateEvent):
        return event.type == "gate-rejected" and event.gate.gate_type != "question"
    if not isinstance(event, RunReworked):
        return False
    last_round = [one for one in events if one.round == event.round - 1]
    if not is_in_a_persons_words(event, last_round) or any(one.type == "gate-rejected" for one in last_round):
        return False
    # An agent at a shell looks like a human when it does the rework that a review step or a check calls for.
    checks = [one for one in last_round if isinstance(one, GateChecked)]
    return not (checks and not checks[-1].passed and any(one.is_failure for one in checks[-1].conditions))


def _requests_changes(event: Event) -> bool:
    fields = event.model_extra or {}
    if event.type == "pull-feedback":
        return any(item["kind"] == "comment" for item in fields["feedback"])
    return bool(fields.get("changesRequested"))
