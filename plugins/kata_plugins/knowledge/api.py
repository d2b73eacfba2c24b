"""`project.knowledge`: the learnings that prompts and cooldowns draw on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from kata import InvalidInput, Learning, Model, Project, Store, Tier, by_prefix, exact_mean, now, unknown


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


class LearningReview(Model):
    """A learning, and why it may not be worth keeping."""

    learning: Learning
    doubt: str | None = None


class Knowledge:
    """The learnings that prompts and cooldowns draw on."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = project.store

    def add(
        self,
        content: str,
        *,
        category: str,
        confidence: float = 0.5,
        stage: str | None = None,
        tier: str | None = None,
        files: Sequence[str] = (),
        id: str | None = None,
    ) -> Learning:
        """Store a learning. `stage` aims it at the prompts of one stage, flavor or step type.

        With `files`, which are patterns such as `library/*.py`, it is only for bets that touch such files.
        `id` is a UUID to store it by.
        """
        implied, stage = aim(self._store, stage) if stage else ("category", None)
        learning = Learning.build(
            id=id, content=content, category=category, confidence=confidence, stage_type=stage, tier=tier or implied
        ).replace(files=checked_patterns(files))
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
        """Return the learnings that match and are not archived, the most confident first."""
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

    def review(self, *, stage: str | None = None) -> list[LearningReview]:
        """Return the learnings that are not archived: those in doubt first, then the least confident."""
        steps, definitions = self._store.definitions.steps(), self._store.definitions
        places = {
            *definitions.stage_names(),
            *(one.name for one in definitions.flavors()),
            *(one.type for one in steps),
        }
        categories = {"general", *(category for step in steps for category in step.learning_hooks)}
        first_of: dict[tuple[str, ...], Learning] = {}
        reviews = []
        for learning in self.query(stage=stage):
            wording = (
                learning.stage_type or learning.category,
                str(learning.files),
                *learning.content.casefold().split(),
            )
            first, doubt = first_of.setdefault(wording, learning), None
            if first is not learning:
                doubt = f"It repeats {first.id[:8]}."
            elif learning.stage_type and learning.stage_type not in places:
                doubt = f"No prompt shows it, as {learning.stage_type} is not defined."
            elif not learning.stage_type and learning.category not in categories:
                doubt = f"No prompt shows it, as no step lists {learning.category}."
            reviews.append(LearningReview(learning=learning, doubt=doubt))
        return sorted(reviews, key=lambda review: (review.doubt is None, review.learning.confidence))

    def archive(self, ids: Sequence[str], *, undo: bool = False) -> list[Learning]:
        """Keep learnings out of prompts and cooldowns, or with `undo` let them in again. For a person only."""
        self._project.require_a_person("archive a learning")
        with self._store.change() as change:
            known = {learning.id: learning for learning in self._store.learnings()}
            named = dict.fromkeys(by_prefix("learning", one, known, "kata knowledge review") for one in ids)
            marks = {"archived": not undo, "archived_by_person": None if undo else True, "updated_at": now()}
            learnings = [known[one].replace(**marks) for one in named]
            for learning in learnings:
                change.write(self._store.learning_file(learning.id), learning)
        return learnings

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
    """Return the tier and the name of a learning's target. An unknown name raises, as no prompt would show it."""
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


def is_for_any(learning: Learning, paths: Iterable[str]) -> bool:
    """Return whether a learning is for all files, or for one of these. Paths start at the repository's root."""
    if not learning.files:
        return True
    from pathspec import GitIgnoreSpec

    return any(GitIgnoreSpec.from_lines(learning.files).match_files(paths))


def checked_patterns(patterns: Iterable[str]) -> list[str] | None:
    """Return patterns as a learning's `files`. One that can match no file raises."""
    checked = [pattern.strip().removeprefix("./") for pattern in patterns]
    if not checked:
        return None
    from pathspec import GitIgnoreSpec

    hint = "Write patterns as in .gitignore, such as library/*.py."
    try:
        rules = GitIgnoreSpec.from_lines(checked).patterns
    except ValueError as error:
        raise InvalidInput(f"{error}.", hint) from None
    if "" in checked or not any(rule.include for rule in rules):
        raise InvalidInput(f"No file can match {' or '.join(map(repr, checked))}.", hint)
    return checked
