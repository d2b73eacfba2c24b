"""Read the CSV export of Jira, Linear or GitLab, also after a spreadsheet has saved it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import islice

from kata import InvalidInput
from kata_plugins.importers.backlog import BacklogItem
from kata_plugins.importers.entries import body_of
from kata_plugins.importers.statuses import CLOSED, GROUP, is_group, is_open, letters_of, reasons_to_skip

#: The columns that may hold each fact, the best first, as `letters_of` spells them.
_COLUMNS = {
    "title": ("title", "summary"),
    "body": ("description", "body"),
    "details": ("details", "stepstoreproduce", "customfieldstepstoreproduce"),
    "criteria": (
        "acceptancecriteria",
        "customfieldacceptancecriteria",
        "definitionofdone",
        "customfielddefinitionofdone",
    ),
    "notes": ("notes", "note", "customfieldnotes"),
    "type": ("issuetype", "worktype", "workitemtype", "type"),
    "issue": ("url", "issuekey", "workitemkey", "key", "issueid", "iid", "id"),
    "status": ("status", "state", "statuscategory"),
    # GitLab's "Closed At" is not here, since a reopened issue may keep it.
    "ending": ("resolution", "resolved", "completed", "canceled", "cancelled", "archived", "done", "closed"),
}
_NOT_ENDED = ("", "unresolved", "false", "no", "n", "0", "na", "none", "null", "falsch", "faux", "falso")
_TICKS = "\u2611\u2705\u2713\u2714"
#: An export puts a quote before text that a spreadsheet would take for a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[=+@-])")
_MOST_COLUMNS = 10_000
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 20


@dataclass
class _Header:
    delimiter: str
    row_number: int
    cells: list[str]
    #: Where each fact is. Jira repeats a column's name for each of its values.
    positions: dict[str, list[int]]

    def values(self, row: list[str], fact: str) -> list[str]:
        cells = (row[position].strip() for position in self.positions[fact] if position < len(row))
        return [_FORMULA_GUARD.sub("", cell) for cell in cells if cell]

    def text(self, row: list[str], fact: str) -> str:
        return "\n\n".join(dict.fromkeys(self.values(row, fact)))


def read_export(text: str) -> list[BacklogItem]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    header = _find_header(text)
    items, statuses, row_number = [], [], header.row_number
    try:
        for row in islice(_rows(text, header.delimiter, strict=True), header.row_number, None):
            row_number += 1
            # A table copied from a chat ends in a code fence.
            if "".join(row).strip().strip("`") and row != header.cells:
                items.append(_item(header, row, row_number))
                statuses.append([] if items[-1].skip else header.values(row, "status"))
    except csv.Error as error:
        raise InvalidInput(f"row {row_number + 1}: {error}.", "Look for a quote that is not closed.") from None
    reasons = reasons_to_skip(statuses)
    return [item.replace(skip=reason) if reason else item for item, reason in zip(items, reasons, strict=True)]


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_header(text: str) -> _Header:
    """Try each delimiter on the first rows, and return the row that has a title and the most known columns."""
    candidates = []
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            for number, row in enumerate(islice(_rows(text, delimiter, strict=False), _ROWS_ABOVE_HEADER), 1):
                cells = row[:_MOST_COLUMNS]
                candidates.append(_Header(delimiter, number, cells, _positions(cells)))
    titled = [header for header in candidates if header.positions["title"]]
    if not titled:
        raise InvalidInput("it has no column named Title or Summary.", "Export it with a header row, in English.")
    return max(titled, key=lambda header: sum(map(bool, header.positions.values())))


def _positions(row: list[str]) -> dict[str, list[int]]:
    by_name: dict[str, list[int]] = {}
    for position, cell in enumerate(row):
        name = letters_of(cell[:100].replace("%", "percent"))  # `% Done` does not say whether the work is done.
        by_name.setdefault(name, []).append(position)
    return {fact: [at for name in names for at in by_name.get(name, ())] for fact, names in _COLUMNS.items()}


def _item(header: _Header, row: list[str], row_number: int) -> BacklogItem:
    if "".join(row[len(header.cells) :]).strip():
        raise InvalidInput(
            f"row {row_number} has more cells than the header.", f"Quote any cell that holds {header.delimiter!r}."
        )
    titles = header.values(row, "title")
    if not titles:
        raise InvalidInput(f"row {row_number} has no title.", "Give it one, or delete the row.")
    skip = GROUP if any(map(is_group, header.values(row, "type"))) else ""
    parts = {"Details": "details", "Acceptance criteria": "criteria", "Notes": "notes"}
    return BacklogItem(
        title=titles[0],
        body=body_of(header.text(row, "body"), {name: header.text(row, fact) for name, fact in parts.items()}),
        issue=next(iter(header.values(row, "issue")), ""),
        skip=CLOSED if any(map(_says_ended, header.values(row, "ending"))) else skip,
    )


def _says_ended(cell: str) -> bool:
    return cell[0] in _TICKS or not (letters_of(cell) in _NOT_ENDED or is_open(cell))
