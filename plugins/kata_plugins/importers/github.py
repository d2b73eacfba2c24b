"""Read what `gh issue list --json` prints."""

from pathlib import Path

from kata import DamagedFile, InvalidInput, Model, parse_json
from kata_plugins.importers.backlog import BacklogItem

_HINT = "Make the file with `gh issue list --json number,title,body,state,url`."


class _Issue(Model):
    title: str
    body: str = ""
    number: int | None = None
    url: str = ""
    state: str = ""
    closed: bool = False
    closed_at: str = ""


def read_issues(path: Path, text: str) -> list[BacklogItem]:
    try:
        entries = parse_json(text.encode(), path)
    except DamagedFile as error:
        raise InvalidInput(error.message.removeprefix(f"Cannot read {path}: "), _HINT) from None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InvalidInput("it is not a list of issues.", _HINT)
    items = []
    for position, entry in enumerate(entries, 1):
        try:
            items.append(_item(_Issue.build(**entry)))
        except InvalidInput as error:
            raise InvalidInput(f"entry {position}: {error.message}", _HINT) from None
    return items


def _item(issue: _Issue) -> BacklogItem:
    state = issue.state.strip().lower()
    # Some versions of gh give an open issue the year 1 as its `closedAt`.
    has_closing_date = bool(issue.closed_at) and not issue.closed_at.startswith("0001")
    is_closed = state in ("closed", "merged") if state else issue.closed or has_closing_date
    return BacklogItem.build(
        title=issue.title,
        body=issue.body.replace("\r\n", "\n"),
        issue=issue.url or (f"#{issue.number}" if issue.number else ""),
        skip="closed" if is_closed else "",
    )
