"""Turn the items of a file into bets, leaving out those that are closed or are bets already."""

import math
from functools import cache
from pathlib import Path

from kata import InvalidInput, KataError, NotFound, Project, read_text, record_of, warn
from kata_plugins.importers.backlog import BacklogItem, BetImport
from kata_plugins.importers.entries import MOST_LINES, MOST_OPEN_ITEMS, refuse_over
from kata_plugins.importers.hookspecs import kata_read_backlog
from kata_plugins.importers.sorting import Sorting


def import_bets(
    project: Project, cycle: str, file: str | Path, *, kata: str | None = None, dry_run: bool = False
) -> BetImport:
    """Add a bet for each open item in a file that is not a bet yet. They share half of the free appetite.

    `kata` is for the items that name none, and is by default the methodology's.
    If any item can't be read, none is added.
    """
    store = project.store
    choose_kata = cache(lambda name: project.cycles.choose_kata(name or kata))
    choose_kata("")  # A wrong `kata` is refused even if no item needs it.
    items = _read_items(project, project.cwd / file)
    with project.cycles.edit() as editor:
        target = project.cycles.get(cycle)
        target.require_state("take bets", "planning", "active")
        # A cycle that can't be read may hold these items, so here it is an error.
        sorting = Sorting(target, [store.cycle(cycle_id) for cycle_id in store.cycle_ids()], choose_kata)
        for item in items:
            sorting.take(item)
        bets = sorting.new_bets()
        share = _share(target.free_appetite, len(bets)) if bets else 0
        bets = [bet.replace(appetite=share) for bet in bets]
        if bets and not dry_run:
            target = editor.add_bets(target, bets)
            bets = target.bets[-len(bets) :]
    if bets and not share:
        warn(
            f"Cycle {target.label} has no appetite free, so each new bet gets 0% of its budget. "
            "Move shares with `kata cycle update-bet BET --appetite N`."
        )
    return BetImport(cycle_id=target.id, dry_run=dry_run, added=bets, skipped=sorting.skipped)


def _read_items(project: Project, path: Path) -> list[BacklogItem]:
    if not path.exists():
        raise NotFound(f"There is no file {path}.")
    text = read_text(path)
    try:
        refuse_over(MOST_LINES, text.count("\n"), "lines")
        # The call is strict, since after a failure the next plugin might read the same file as something else.
        answers = project.plugins.call(kata_read_backlog, _checked_items, strict=True, path=path, text=text)
        items = answers[0].value if answers else []
        refuse_over(MOST_OPEN_ITEMS, sum(not item.skip for item in items), "open items")
    except KataError as error:
        raise InvalidInput(
            f"Cannot import {path.name}: {error.message}", error.hint, code="invalid-input", **error.details
        ) from None
    if not answers:
        raise InvalidInput(
            f"No plugin knows the format of {path.name}.",
            "Kata reads files that end in .md, .txt, .json, .jsonl, .csv or .tsv. A plugin can add others.",
        )
    return items


def _checked_items(result: object) -> list[BacklogItem]:
    if not isinstance(result, list | tuple):
        raise KataError(f"it returned {result!r:.60}.", "Return a list of kata.BacklogItem, or None.")
    return [record_of(BacklogItem)(item) for item in result]


def _share(free: float, count: int) -> float:
    """Return each new bet's appetite, rounded down. Half of what is free is left for the bets that come later."""
    exact = max(free, 0) / 2 / count
    scale = 100 if exact >= 1 else 1_000_000
    return math.floor(exact * scale) / scale
