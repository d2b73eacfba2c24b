"""The record of going round a gate."""

from typing import Literal

from kata.models.base import Model, StageName, Text, Timestamp


class Bypass(Model):
    """The record of going round a gate or skipping work, with the reason given."""

    id: Text
    kind: Literal["force", "yolo", "flavor-skip", "stage-skip", "gate-changed"]
    stage_category: StageName
    flavor: str | None = None
    step: str | None = None
    reason: str
    #: What stood in the way.
    unmet: list[str] = []
    #: Of `gate-changed`: the conditions or the setting that the run had, and what took their place.
    before: list[str] | None = None
    after: list[str] | None = None
    decision_id: str | None = None
    recorded_at: Timestamp

    @property
    def place(self) -> str:
        """Such as `build/implement/write-change`."""
        return "/".join(part for part in (self.stage_category, self.flavor, self.step) if part)
