"""A goal's plan, as kata understands its Markdown."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class AcceptanceLine:
    """Something that can be observed once the goal is met."""

    #: Such as `A1`. The lines are numbered in their order, however the file labels them.
    id: str
    text: str
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class PlannedBet:
    """A part of the goal that can be merged alone. Its title is unique in the plan, and is what identifies it."""

    title: str
    #: What it must do, in Markdown.
    text: str
    #: The ids of acceptance lines.
    serves: tuple[str, ...] = ()
    kata: str | None = None
    #: The titles of the bets that it waits for.
    after: tuple[str, ...] = ()
    #: Paths, folders or globs.
    files: tuple[str, ...] = ()
    #: Commands that its build must pass too.
    checks: tuple[str, ...] = ()
    line: int = field(default=0, compare=False)
    #: Whether its title has a ticked checkbox.
    is_ticked: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class GoalPlan:
    title: str
    #: What the goal includes and what it leaves out, in Markdown.
    scope_in: str
    scope_out: str
    acceptance: tuple[AcceptanceLine, ...]
    bets: tuple[PlannedBet, ...]
    #: The rest of the plan's prose, such as design notes, in Markdown.
    notes: str = ""


def title_key(title: str) -> str:
    """Return what two spellings of one title have in common."""
    return " ".join(title.casefold().split())
