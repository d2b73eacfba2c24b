"""Turn the items of a file into bets, leaving out those that are closed or are bets already."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from kata import Cycle, InvalidInput, KataError, NotFound, Project, new_bet, read_text, record_of, title_of, warn
from kata_plugins.importers.backlog import BacklogItem, BetImport, SkippedItem
from kata_plugins.importers.hookspecs import kata_read_backlog

_ISSUE_URL = re.compile(r"/(?:issues|work_items)/(\d+)/?$")


def import_bets(
    project: Project, cycle: str, file: str | Path, *, kata: str | None = None, dry_run: bool = False
) -> BetImport:
    """Add a bet for each open item in a file that is not a bet yet. They share the free appetite equally.

    `kata` is by default the methodology's. If any item can't be read, none is added.
    """
    store = project.store
    choice = project.cycles.choose_kata(kata)
    items = _read_items(project, project.cwd / file)
    with project.cycles.edit() as editor:
        target = project.cycles.get(cycle)
        target.require_state("take bets", "planning", "active")
        # A cycle that can't be read may hold these items, so here it is an error.
        wanted, skipped = _sort_out(items, [store.cycle(cycle_id) for cycle_id in store.cycle_ids()])
        share = _share(target.free_appetite, len(wanted)) if wanted else 0
        bets = [
            new_bet(_description(item), body=item.body, issues=[item.issue], appetite=share, kata=choice)
            for item in wanted
        ]
        if bets and not dry_run:
            target = editor.add_bets(target, bets)
            bets = target.bets[-len(bets) :]
    if bets and not share:
        warn(
            f"Cycle {target.label} has no appetite free, so each new bet gets 0% of its budget. "
            "Move shares with `kata cycle update-bet BET --appetite N`."
        )
    return BetImport(cycle_id=target.id, dry_run=dry_run, added=bets, skipped=skipped)


def _read_items(project: Project, path: Path) -> list[BacklogItem]:
    if not path.exists():
        raise NotFound(f"There is no file {path}.")
    text = read_text(path)
    try:
        # The call is strict, since after a failure the next plugin might read the same file as something else.
        answers = project.plugins.call(kata_read_backlog, _checked_items, strict=True, path=path, text=text)
    except KataError as error:
        raise InvalidInput(
            f"Cannot import {path.name}: {error.message}", error.hint, code="invalid-input", **error.details
        ) from None
    if not answers:
        raise InvalidInput(
            f"No plugin knows the format of {path.name}.",
            "Kata reads files that end in .md, .txt, .json, .csv or .tsv. The hook kata_read_backlog adds others.",
        )
    return answers[0].value


def _checked_items(result: object) -> list[BacklogItem]:
    if not isinstance(result, list | tuple):
        raise KataError(f"it returned {result!r:.60}.", "Return a list of kata.BacklogItem, or None.")
    return [record_of(BacklogItem)(item) for item in result]


def _description(item: BacklogItem) -> str:
    return f"{item.title}\n\nListed under: {item.section}" if item.section else item.title


def _share(free: float, count: int) -> float:
    """Rounded down, so that the shares never come to more than is free."""
    exact = max(free, 0) / count
    scale = 100 if exact >= 1 else 1_000_000
    return math.floor(exact * scale) / scale


def _sort_out(items: list[BacklogItem], cycles: list[Cycle]) -> tuple[list[BacklogItem], list[SkippedItem]]:
    known = _KnownWork()
    for cycle in cycles:
        for bet in cycle.bets:
            if bet.outcome != "abandoned":
                known.add(bet.description, bet.issue_refs, f"already in cycle {cycle.label}")
    wanted, skipped = [], []
    for item in items:
        reason = item.skip or known.reason_to_skip(_description(item), item.issue)
        if reason:
            skipped.append(SkippedItem(title=title_of(item.title), issue=item.issue or None, reason=reason))
        else:
            wanted.append(item)
            known.add(_description(item), [item.issue] if item.issue else [], "repeated in the file")
    return wanted, skipped


class _KnownWork:
    """Work that is taken. It is recognised by its issue, or by its text where one side names no issue."""

    def __init__(self) -> None:
        self._reasons: dict[tuple[str, ...], str] = {}

    def add(self, description: str, issues: Sequence[str], reason: str) -> None:
        text = _folded(description)
        keys: list[tuple[str, ...]] = [("text", text)]
        if not issues:
            keys.append(("text without issue", text))
        for issue in issues:
            keys.append(_issue_key(issue, text))
            if url := _ISSUE_URL.search(issue):
                keys.append(("number of a url", f"#{url[1]}"))
        self._reasons.update(dict.fromkeys(keys, reason))

    def reason_to_skip(self, description: str, issue: str) -> str | None:
        text = _folded(description)
        if not issue:
            return self._reasons.get(("text", text))
        # `#12` matches a URL that ends in 12, but two such URLs may be of different repositories.
        keys = [_issue_key(issue, text), ("number of a url", issue), ("text without issue", text)]
        if url := _ISSUE_URL.search(issue):
            keys.append(_issue_key(f"#{url[1]}", text))
        return next((self._reasons[key] for key in keys if key in self._reasons), None)


def _issue_key(issue: str, text: str) -> tuple[str, ...]:
    """Any spreadsheet numbers its rows from 1, so a bare number needs the same text too."""
    issue = _folded(issue)
    return ("row", issue, text) if issue.isdigit() else ("issue", issue)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
