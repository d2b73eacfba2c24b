"""How large a value that someone gives may be. Records that are read from a file are not held to this."""

from collections.abc import Mapping
from typing import Any

from kata.errors import InvalidInput

#: Of tokens or money. A JSON reader that has only floats still holds it exactly.
LARGEST_AMOUNT = 10**15
_LONGEST_TEXT = 100_000
_LONGEST_NAME = 1000

_AMOUNTS = ("input_tokens", "output_tokens", "cost", "token_budget", "cost_budget")
_NAMES = ("name", "category", "gate_id", "gate_type", "decision_type", "agent_id", "currency", "time_budget")
_TEXTS = (
    "content",
    "description",
    "dismissal_reason",
    "domain_tags",
    "failure_reason",
    "note",
    "notes",
    "outcome_notes",
    "reason",
    "reasoning",
    "selection",
    "summary",
    "user_overrides",
)
_MOST_CHARACTERS = dict.fromkeys(_NAMES, _LONGEST_NAME) | dict.fromkeys(_TEXTS, _LONGEST_TEXT)


def refuse_oversized(fields: Mapping[str, Any]) -> None:
    """Raise `InvalidInput` for a value over its limit. A field's name decides the limit, in any record."""
    for name, value in fields.items():
        if name in _AMOUNTS and isinstance(value, int | float) and value > LARGEST_AMOUNT:
            raise InvalidInput(f"Invalid `{name}`: it is over the limit of {LARGEST_AMOUNT:,}.")
        most = _MOST_CHARACTERS.get(name)
        if most and isinstance(value, str | dict) and len(str(value)) > most:
            raise InvalidInput(
                f"Invalid `{name}`: it is longer than the limit of {most:,} characters.",
                "Shorten it, and put long content in a file.",
            )


def capped(amount: float) -> float:
    """Return the amount, or the limit if it is larger, since sums and shares of it would overflow."""
    return min(amount, type(amount)(LARGEST_AMOUNT))
