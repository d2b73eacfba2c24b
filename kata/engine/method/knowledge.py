"""`project.knowledge`: the learnings that prompts and cooldowns draw on."""

from collections import Counter
from typing import get_args

from kata.engine.workspace import ProjectAPI
from kata.errors import unknown
from kata.models.base import Model
from kata.models.decision import exact_mean
from kata.models.learning import Learning, Tier
from kata.store.state import Store


class CategoryCount(Model):
    """How many learnings a category has."""

    category: str
    count: int


class KnowledgeStats(Model):
    """Counts of the learnings that are not archived."""

    total: int
    by_tier: dict[str, int]
    top_categories: list[CategoryCount]
    average_confidence: float


class Knowledge(ProjectAPI):
    """The learnings that prompts and cooldowns draw on."""

    def add(
        self, content: str, *, category: str, confidence: float = 0.5, stage: str | None = None, tier: str | None = None
    ) -> Learning:
        """Store a learning. `stage` aims it at the prompts of one stage, flavor or step type."""
        implied, stage = aim(self._store, stage) if stage else ("category", None)
        learning = Learning.build(
            content=content, category=category, confidence=confidence, stage_type=stage, tier=tier or implied
        )
        with self._store.change() as change:
            change.write(self._store.learning_file(learning.id), learning)
        return learning

    def query(
        self,
        *,
        stage: str | None = None,
        tier: str | None = None,
        category: str | None = None,
        min_confidence: float = 0,
    ) -> list[Learning]:
        """The learnings that match and are not archived, the most confident first."""
        if tier is not None and tier.lower() not in get_args(Tier):
            raise unknown("tier", tier, get_args(Tier))
        wanted = {"stage_type": stage, "tier": tier, "category": category}
        found = [
            learning
            for learning in self._store.learnings()
            if not learning.archived
            and learning.confidence >= min_confidence
            and all(
                text is None or (getattr(learning, key) or "").casefold() == text.casefold()
                for key, text in wanted.items()
            )
        ]
        return sorted(found, key=lambda learning: (-learning.confidence, learning.created_at))

    def stats(self) -> KnowledgeStats:
        """Count the learnings that are not archived."""
        learnings = self.query()
        categories = Counter(learning.category for learning in learnings).most_common(10)
        return KnowledgeStats(
            total=len(learnings),
            by_tier={tier: sum(learning.tier == tier for learning in learnings) for tier in get_args(Tier)},
            top_categories=[CategoryCount(category=name, count=count) for name, count in categories],
            average_confidence=exact_mean(Counter(learning.confidence for learning in learnings)) or 0,
        )


def aim(store: Store, name: str) -> tuple[str, str]:
    """The tier that a target implies. A learning aimed at a misspelt name would never be shown."""
    name = name.strip()
    definitions = store.definitions
    stages = definitions.stage_names()
    if name.lower() in stages:
        return "stage", name.lower()
    tiers = {flavor.name: "flavor" for flavor in definitions.flavors()}
    tiers |= {step.type: "step" for step in definitions.steps()}
    if name not in tiers:
        raise unknown("stage, flavor or step", name, [*stages, *tiers])
    return tiers[name], name
