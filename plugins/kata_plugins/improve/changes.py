"""The log of changes to the method: its entries, and how to read them."""

from typing import Any, Literal

from kata import Model, Store, Text, Timestamp

LOG_FOLDER = "method/changes"
#: By default, a change is judged when this many runs have followed it.
SAMPLE_SIZE = 20
#: What counts as a run that went well: a pass at the first try, a merge as delivered, or no red check on the forge.
Measure = Literal["first-try", "delivered", "ci"]


class Edit(Model):
    """A file's text or a setting's value, before and after. None means that there was none."""

    before: Any = None
    after: Any = None


class AppliedChange(Model):
    """An entry of `kata method log`."""

    id: Text
    applied_at: Timestamp
    reverted_at: Timestamp | None = None
    reason: str
    #: The proposal that carried it, and that one's cycle.
    proposal_id: str | None = None
    cycle_id: str | None = None
    #: The types of the steps that it bears on. Empty if that may be any.
    steps: list[str] = []
    #: The ids of the cycles that its proposal cites.
    prompted_by: list[str] = []
    #: How it is to be judged, and by how many runs. Both are fixed before any result is known.
    measure: Measure = "first-try"
    sample_size: int = SAMPLE_SIZE
    #: By the path in `.kata/`, and by the dotted name.
    files: dict[str, Edit] = {}
    config: dict[str, Edit] = {}


def method_changes(store: Store) -> list[AppliedChange]:
    """Return every change that was applied, oldest first."""
    changes = store.files.readable_records(store.path / LOG_FOLDER, AppliedChange)
    return sorted(changes, key=lambda change: change.applied_at)
