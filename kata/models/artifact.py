"""A line of a run's artifact index."""

from pathlib import PurePosixPath
from typing import Literal

from kata.models.base import Model, StageName, Text, Timestamp


class Artifact(Model):
    """A file kept in a run's folder, as the run's artifact index lists it."""

    __keeps_null__ = ("flavor", "step")

    id: Text
    stage_category: StageName
    flavor: str | None = None
    step: str | None = None
    name: Text | None = None
    file_name: Text
    #: Relative to the run's folder.
    file_path: Text
    summary: str = ""
    type: Literal["artifact", "synthesis"] = "artifact"
    recorded_at: Timestamp
    agent_id: str | None = None

    @property
    def logical_name(self) -> str:
        """The name that gates know it by."""
        return self.name or PurePosixPath(self.file_name).stem
