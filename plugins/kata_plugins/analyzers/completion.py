"""Remember a cycle that finished too few of its bets."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from kata import CooldownContext, Learning, Observation, hookimpl, now
from kata_plugins.single_bet.api import DROPPED


class Settings(BaseModel):
    threshold: float = Field(default=0.5, ge=0, le=1)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_learnings(context: CooldownContext, settings: Settings) -> Iterator[Learning]:
    cycle = context.cycle
    bets = [bet for bet in cycle.bets if bet.outcome_notes != DROPPED]
    done = sum(bet.outcome == "complete" for bet in bets)
    # Nobody chose how much an unplanned cycle takes on, and its open runs go on.
    if bets and done / len(bets) < settings.threshold and not cycle.is_unplanned:
        count = f"{done} of {len(bets)} bets"
        seen = Observation(pipeline_id=cycle.id, stage_type="cooldown", observation=count, recorded_at=now())
        yield Learning(
            category="cycle-management",
            content=f"Cycle {cycle.label} completed {count}. Take on fewer or smaller bets.",
            confidence=0.6,
            evidence=[seen],
        )
