"""The few parts of a stored cooldown that later cycles look back on. Skipping the rest keeps a long history quick."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from kata import BetReport, Gap, Model, Proposal, Timestamp


class _Part(Model):
    model_config = ConfigDict(extra="ignore")


class _Report(_Part):
    bets: list[BetReport]


class _Stage(_Part):
    gaps: list[Gap] = []


class _Run(_Part):
    bet_id: str
    run_id: str
    stage_details: list[_Stage] = []


class _Open(_Part):
    """Stands for a proposal that nobody has accepted, applied or dismissed."""

    status: Literal["open"] = "open"


class CooldownExcerpt(_Part):
    report: _Report
    generated_at: Timestamp | None = None
    run_summaries: list[_Run] = []
    proposals: list[Annotated[_Open | Proposal, Field(union_mode="left_to_right")]] = []
