"""A logged change to the method, and the report of an upgrade."""

from typing import Any, Literal

from kata import Model, Text, Timestamp

UpgradeAction = Literal["added", "replaced", "merged", "conflict", "kept", "deleted", "retired"]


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


class FileUpgrade(Model):
    """What an upgrade does with one file. It writes only one that is `added`, `replaced` or `merged`."""

    #: In `.kata/`.
    path: str
    action: UpgradeAction
    #: Why it is left as it is.
    conflict: str | None = None
    #: What is written; for a conflict, what the methodology changed.
    diff: str


class Upgrade(Model):
    """What `kata method upgrade` did, or would do."""

    methodology: str
    files: list[FileUpgrade]
    #: The keys of the config that gain a default.
    settings: list[str]
    #: Its entry in the log, if anything was written.
    change_id: str | None = None
