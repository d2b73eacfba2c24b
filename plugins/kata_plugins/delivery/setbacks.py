"""Find in a run's events what people did about its work."""

from typing import Literal

from kata import Event, GateChecked, GateEvent

Setback = Literal["rejected", "changes-requested", "edited", "reverted"]
#: Kata's own reasons for sending work back begin like this. A person's command may be what led to them.
_OWN_REASONS = ("The work could not land in", "The last check failed", "The worker completed this itself")


def recorded_setbacks(events: list[Event]) -> list[Setback]:
    found: dict[Setback, bool] = {
        "rejected": any(is_rejection(event, events) for event in events),
        "changes-requested": any(map(_requests_changes, events)),
        "edited": any((event.model_extra or {}).get("edited") for event in events),
    }
    return [setback for setback, is_found in found.items() if is_found]


def is_in_a_persons_words(rework: Event, last_round: list[Event]) -> bool:
    """Return whether a person gave a rework's reason. Kata writes that for a pull request's feedback itself."""
    is_own = (rework.reason or "").startswith(_OWN_REASONS) or any(one.type == "pull-feedback" for one in last_round)
    return rework.actor == "human" and not is_own


def is_rejection(event: Event, events: list[Event]) -> bool:
    """Return whether, with this event, a person rejected a gate or sent the work back."""
    if isinstance(event, GateEvent):
        return event.type == "gate-rejected" and event.gate.gate_type != "question"
    if event.type != "run-reworked":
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
