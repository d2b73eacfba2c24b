"""What a project has learned, kept for later prompts and cooldowns."""

from typing import Literal

from pydantic import Field

from kata.models.base import Confidence, Model, Text, Timestamp, new_id, now

Tier = Literal["step", "flavor", "stage", "category", "agent"]


class Observation(Model):
    """One piece of evidence for a learning."""

    pipeline_id: str
    stage_type: str
    observation: str
    recorded_at: Timestamp


class Learning(Model):
    """A lesson that the project keeps for later prompts and cooldowns."""

    id: Text = Field(default_factory=new_id)
    tier: Tier = "category"
    category: Text
    content: Text
    evidence: list[Observation] = []
    confidence: Confidence = 0
    #: The stage, flavor or step type whose prompts show it.
    stage_type: Text | None = None
    #: Patterns as in the repository's `.gitignore`. With any, it is only for bets that touch such files.
    files: list[Text] | None = None
    archived: bool | None = None
    #: True if a person archived it, so that a repeated cooldown does not bring it back.
    archived_by_person: bool | None = None
    #: The cooldown and the plugin that stored it; the host fills in both.
    cycle_id: str | None = None
    plugin: str | None = None
    created_at: Timestamp = Field(default_factory=now)
    updated_at: Timestamp = Field(default_factory=now)
