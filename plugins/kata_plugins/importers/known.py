"""Recognise an item that is a bet already."""

import re

from kata import Bet

_ISSUE_URL = re.compile(r"/(?:issues|work_items)/(\d+)/?$")


class KnownWork:
    """Work that is taken. It is recognised by its issue, or by its text where one side names no issue."""

    def __init__(self) -> None:
        self._bets: dict[tuple[str, ...], Bet] = {}

    def add(self, bet: Bet) -> None:
        text, issues = _folded(bet.description), bet.issue_refs
        keys: list[tuple[str, ...]] = [("text", text)]
        if not issues:
            keys.append(("text without issue", text))
        for issue in issues:
            keys.append(_issue_key(issue, text))
            if url := _ISSUE_URL.search(issue):
                keys.append(("number of a url", f"#{url[1]}"))
        self._bets.update(dict.fromkeys(keys, bet))

    def find(self, description: str, issue: str) -> Bet | None:
        text = _folded(description)
        if not issue:
            return self._bets.get(("text", text))
        # `#12` matches a URL that ends in 12, but two such URLs may be of different repositories.
        keys = [_issue_key(issue, text), ("number of a url", issue), ("text without issue", text)]
        if url := _ISSUE_URL.search(issue):
            keys.append(_issue_key(f"#{url[1]}", text))
        return next((self._bets[key] for key in keys if key in self._bets), None)


def _issue_key(issue: str, text: str) -> tuple[str, ...]:
    """Any spreadsheet numbers its rows from 1, so a bare number needs the same text too."""
    issue = _folded(issue)
    return ("row", issue, text) if issue.isdigit() else ("issue", issue)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
