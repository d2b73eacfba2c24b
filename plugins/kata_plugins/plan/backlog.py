"""Offer the bets of a plan to `kata cycle import`."""

import re
import shlex
from pathlib import Path

from kata import InvalidInput, warn
from kata_plugins.importers.api import BacklogItem
from kata_plugins.plan.fields import says_serves
from kata_plugins.plan.model import GoalPlan, PlannedBet
from kata_plugins.plan.order import prerequisites
from kata_plugins.plan.page import ITEM, Line, read_page
from kata_plugins.plan.reading import MOST_CHARACTERS, read_plan
from kata_plugins.plan.sections import Outline, read_outline, words_of

_PITCH_HEADINGS = ["appetite", "problem", "solution"]


def read_backlog(path: Path, text: str) -> list[BacklogItem] | None:
    """Return the bets of a plan, or None if the text is no plan. A faulty plan or a pitch is `InvalidInput`."""
    start = text[:MOST_CHARACTERS]
    if not re.search(r"(?i)serves|satisfies|covers|bets|appetite", start):
        return None  # This spares most backlogs from being parsed twice.
    if _is_plan(read_outline(start)):
        return _items(read_plan(text))
    if _is_pitch(read_page(start)):
        hint = f"To have it split into bets: kata plan --body-file {shlex.quote(str(path))}"
        raise InvalidInput("it is a pitch, which describes one goal and lists no bets.", hint)
    return None


def _is_plan(outline: Outline) -> bool:
    """Two of a plan's three signs are enough, so that a plan which lacks a part is refused and not read as a list."""
    lines = [line for part in (outline.notes, *outline.sections.values(), *outline.bets) for line in part]
    has_bets = "Bets" in outline.headings and "bets" in words_of(outline.headings["Bets"].text)
    return sum([has_bets, "Acceptance" in outline.sections, any(map(says_serves, lines))]) >= 2


def _is_pitch(lines: list[Line]) -> bool:
    """A backlog may hold pitches too, but each of them is then under a heading of its own."""
    names = [(words_of(line.text.partition(":")[0]).removeprefix("the "), line) for line in lines if not line.is_code]
    found = [(name, line) for name, line in names if name in _PITCH_HEADINGS and line.rank <= ITEM + 1]
    if sorted(name for name, _ in found) != _PITCH_HEADINGS:
        return False
    return sum(line.rank < found[0][1].rank for line in lines) <= 1


def _items(plan: GoalPlan) -> list[BacklogItem]:
    if any(part.checks for part in plan.bets):
        warn("The plan's `Check` lines were left out, since an import takes no commands.")
    order = prerequisites(plan)
    return [
        BacklogItem(
            title=part.title,
            body=_body(plan, part),
            section=plan.title,
            skip="closed" if part.is_ticked else "",
            key=part.title,
            after=_open_prerequisites(plan, order, part.title),
            kata=part.kata or "",
        )
        for part in plan.bets
    ]


def _open_prerequisites(plan: GoalPlan, order: dict[str, list[str]], title: str) -> list[str]:
    """A ticked bet is not imported, so those that it waits for take its place."""
    ticked, earlier = {part.title for part in plan.bets if part.is_ticked}, set(order[title])
    for other in reversed(order):
        if other in earlier & ticked:
            earlier.update(order[other])
    return [other for other in order if other in earlier - ticked]


def _body(plan: GoalPlan, part: PlannedBet) -> str:
    """An imported bet has no goal to look things up in, so its body has all that the plan says for it."""
    served = "\n".join(f"- {one.text}" for one in plan.acceptance if one.id in part.serves)
    parts = {
        "It serves these acceptance lines of the goal": served,
        "Files that it is expected to touch": ", ".join(part.files),
        "The goal includes": plan.scope_in,
        "The goal leaves out": plan.scope_out,
        "Notes on the goal": plan.notes,
    }
    return "\n\n".join([part.text, *(f"{name}:\n{text}" for name, text in parts.items() if text)])
