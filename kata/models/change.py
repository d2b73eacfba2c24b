"""A change to the method: as it is proposed, and as it is logged."""

from typing import Any

from kata.models.base import Model, Text, Timestamp


class MethodChange(Model):
    """What a proposal would change. A person reads it with `proposal show`, and makes it with `proposal apply`."""

    #: Settings by their dotted names, such as `execution.attempts`. None removes one.
    config: dict[Text, Any] = {}
    #: The text of a new learning, by the step, flavor or stage whose prompts are to show it.
    learnings: dict[Text, Text] = {}
    #: The new text of prompts, steps, flavors and katas, by their paths in `.kata/`. None deletes one.
    files: dict[Text, str | None] = {}
    #: Kata fills this in: a digest of each of those files as it was, so that a later edit is not overwritten.
    based_on: dict[str, str] = {}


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
