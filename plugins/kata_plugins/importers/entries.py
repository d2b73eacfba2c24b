"""The readers of all formats share these: the limits of a file, and how its entries become records and text."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from kata import InvalidInput, Model

M = TypeVar("M", bound=Model)

MOST_LINES = 100_000
MOST_OPEN_ITEMS = 2_000


def refuse_over(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise InvalidInput(
            f"it has {count:,} {things}, over the limit of {limit:,}.", "Export only the work that this cycle is for."
        )


def records(model: type[M], entries: Sequence[object]) -> list[M]:
    """Return each entry of a JSON list as a record. The error for a bad one gives its position."""
    refuse_over(MOST_LINES, len(entries), "entries")
    wanted = {name for key, field in model.model_fields.items() for name in (key, field.alias)}
    found = []
    for position, entry in enumerate(entries, 1):
        if not isinstance(entry, dict):
            raise InvalidInput(f"entry {position} is not an object.")
        try:
            found.append(model.build(**{name: value for name, value in entry.items() if name in wanted}))
        except InvalidInput as error:
            raise InvalidInput(f"entry {position}: {error.message}") from None
    return found


def body_of(description: str, parts: Mapping[str, str]) -> str:
    """Return the description, followed by each part that has text, under its name."""
    named = [f"{name}:\n{text.strip()}" for name, text in parts.items() if text.strip()]
    return "\n\n".join([description.strip(), *named]).strip().replace("\r\n", "\n")
