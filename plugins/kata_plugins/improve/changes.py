"""The log of changes to the method: its entries, and how to read them."""

from typing import Any

from kata import Model, Store, Text, Timestamp

LOG_FOLDER = "method/changes"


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
    #: By the path in `.kata/`, and by the dotted name.
    files: dict[str, Edit] = {}
    config: dict[str, Edit] = {}


def method_changes(store: Store) -> list[AppliedChange]:
    """Return every change that was applied, oldest first."""
    changes = store.files.readable_records(store.path / LOG_FOLDER, AppliedChange)
    return sorted(changes, key=lambda change: change.applied_at)
