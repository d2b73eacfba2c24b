"""Read what `gh issue list --json` prints."""

import re
from typing import Any

from kata import Model, Text, warn
from kata_plugins.importers.backlog import BacklogItem
from kata_plugins.importers.entries import records
from kata_plugins.importers.statuses import CLOSED, is_closed

COMMAND = "gh issue list --limit 10000 --json number,title,body,state,url"
_DEFAULT_LIMIT_OF_GH = 30
_URL = re.compile(r"/(?:issues|pull)/\d+$")
_FIELDS = {
    *("assignees", "author", "body", "closed", "closedAt", "closedByPullRequestsReferences", "comments", "createdAt"),
    *("id", "isPinned", "labels", "milestone", "number", "projectCards", "projectItems", "reactionGroups", "state"),
    *("stateReason", "title", "updatedAt", "url"),
}


class _Issue(Model):
    title: Text
    body: str = ""
    number: int | None = None
    url: str = ""
    state: str = ""
    closed: bool = False
    closed_at: str = ""


def is_issue(entry: dict[str, Any]) -> bool:
    """Return whether it has only fields that gh prints, or else GitHub's number and state, or an issue's URL."""
    if entry.keys() <= _FIELDS:
        return True
    return "status" not in entry and ({"number", "state"} <= entry.keys() or bool(_URL.search(str(entry.get("url")))))


def read_issues(entries: list[dict[str, Any]]) -> list[BacklogItem]:
    if len(entries) == _DEFAULT_LIMIT_OF_GH:
        warn(f"The file has {len(entries)} issues, which is where gh stops by default. For all, run `{COMMAND}`.")
    return [_item(issue) for issue in records(_Issue, entries)]


def _item(issue: _Issue) -> BacklogItem:
    state = issue.state.strip().lower()
    # Some versions of gh give an open issue the year 1 as its `closedAt`.
    has_closing_date = bool(issue.closed_at) and not issue.closed_at.startswith("0001")
    is_over = is_closed(state) if state else issue.closed or has_closing_date
    return BacklogItem.build(
        title=issue.title,
        body=issue.body.replace("\r\n", "\n"),
        issue=issue.url or (f"#{issue.number}" if issue.number else ""),
        skip=CLOSED if is_over else "",
    )
