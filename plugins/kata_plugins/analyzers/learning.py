"""Propose acting on each category's best learning, when it is well supported."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from kata import CooldownContext, Evidence, Learning, Proposal, hookimpl


class Settings(BaseModel):
    threshold: float = Field(default=0.7, ge=0, le=1)


@hookimpl
def kata_settings_model() -> type[Settings]:
    return Settings


@hookimpl
def kata_analyze(context: CooldownContext, settings: Settings) -> Iterator[Proposal]:
    by_category: dict[str, list[Learning]] = {}
    for learning in sorted(context.learnings(), key=lambda learning: (-learning.confidence, learning.id)):
        if learning.confidence >= settings.threshold:
            by_category.setdefault(learning.category, []).append(learning)
    for category, learnings in sorted(by_category.items()):
        best = learnings[0]
        yield Proposal(
            description=f"Apply a learning on {category}: {best.content}",
            rationale=f"It is the best-supported learning in its category, at {best.confidence:.0%} confidence.",
            priority="low",
            source="learning",
            needs_draft=True,
            suggested_appetite=10,
            related_learning_ids=[best.id],
            subject=category,
            evidence=[Evidence(kind="learning", text=learning.content, id=learning.id) for learning in learnings],
        )
