"""The record of going round a gate."""

from typing import Literal

from kata.models.base import Model, StageName, Text, Timestamp


class Bypass(Model):
    """The record of going round a gate or skipping work, with the reason given."""

    id: Text
    kind: Literal["force", "yolo", "flavor-skip", "stage-skip"]
    stage_category: StageName
    flavor: str | None = None
    step: str | None = None
    reason: str
    #: What stood in the way.
    unmet: list[str] = []
    decision_id: str | None = None
    recorded_at: Timestamp
