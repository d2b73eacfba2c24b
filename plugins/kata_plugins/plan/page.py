"""Turn Markdown into the lines that a rendered page shows, each with its number in the file and its role."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kata_plugins.forge.api import visible_text

#: The ranks that follow the six levels of Markdown's headings.
BOLD, ITEM, PROSE = 7, 10, 1000
#: A hyphen, an en dash or an em dash, as a regular expression.
DASH = r"[-\u2013\u2014]"

_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})\s*([^`]*)")
_MARKERS = re.compile(r"\s*(?:(?:[-*+•]|(\d{1,9})[.)])(?:\s+|$))?(?:#{1,6}\s+)?(?:\[([ xX]?)\]\s+)?")
_TWO_CELLS = re.compile(r"\|([^|]*\w[^|]*)\|([^|]*)\|")
_BOLD_LINE = re.compile(r"(\*\*|__)(?:(?!\1).)+\1:?")
_EMPHASIS = re.compile(r"(`[^`]*`)|(?<![\w/*])(\*\*|\*|__(?!\w+__[.(]))(?=[^\s/*.])([^*]{1,300}?)(?<=\S)\2(?![\w*])")


@dataclass
class Line:
    #: Counted from 1.
    number: int
    raw: str
    #: Without the marks of a heading, a list item or a checkbox. A table's row `| a | b |` is `a: b`.
    text: str
    #: The number of the last line of the list item or the code that begins here.
    last: int
    #: A heading's level, `BOLD`, `ITEM` plus the depth of the list, or `PROSE`.
    rank: int = PROSE
    is_code: bool = False
    is_ticked: bool = False
    #: Its number in a numbered list.
    ordinal: str = ""

    @property
    def is_heading(self) -> bool:
        return self.rank <= BOLD

    @property
    def is_item(self) -> bool:
        return ITEM <= self.rank < PROSE


def read_page(text: str) -> list[Line]:
    """Return every line of the text. What a rendered page hides is blank."""
    text = visible_text(text, keep_lines=True)
    lines = [_line(number, row) for number, row in enumerate(text.split("\n"), 1)]
    # Indented lines, and those that follow a tag such as `<details>`, are read as Markdown too.
    for token in MarkdownIt().disable(["inline", "code", "html_block"]).parse(text):
        if token.map and token.type != "inline":
            _mark(lines[token.map[0] : token.map[1]], token)
    return lines


def fenced_pages(text: str) -> Iterable[str]:
    """Yield the text that each of the first few fences may hold, at its own line numbers.

    Models put a fence round a whole page even when the page has fences like it, so Markdown's rule ends it too soon.
    """
    rows = text.split("\n")
    fences = [(index, found[2]) for index, row in enumerate(rows) if (found := _FENCE.fullmatch(row))]
    for first in range(0, min(len(fences), 6), 2):
        start, end = fences[first][0], None
        for count, (index, language) in enumerate(fences[first + 1 :]):
            if count % 2 and language:
                break
            if not count % 2 and not language:
                end = index
        yield "\n" * (start + 1) + "\n".join(rows[start + 1 : end])


def markdown_of(lines: Iterable[Line]) -> str:
    """Return the Markdown of some lines, with no more than one blank line in a row outside code."""
    rows: list[str] = []
    for line in lines:
        if line.is_code or line.raw or (rows and rows[-1]):
            rows.append(line.raw)
    return dedent("\n".join(rows)).strip()


def plain(text: str) -> str:
    """Return a text on one line, without the marks of bold and italic type."""
    return " ".join(_EMPHASIS.sub(lambda found: found[1] or found[3], text).split())


def _line(number: int, row: str) -> Line:
    marks = _MARKERS.match(row)
    assert marks
    text = row[marks.end() :].strip()
    if cells := _TWO_CELLS.fullmatch(text):
        text = f"{cells[1].strip()}: {cells[2].strip()}"
    # A bullet is meant as a list item even where Markdown takes it for prose, as when it is indented too far.
    rank = PROSE - 1 if re.match(r"\s*[-*+•]\s", row) else PROSE
    return Line(number, row.rstrip(), text, number, rank, is_ticked=marks[2] in ("x", "X"), ordinal=marks[1] or "")


def _mark(lines: list[Line], token: Token) -> None:
    """Give the lines of a block their role."""
    first = lines[0]
    if token.type == "fence":
        first.last = lines[-1].number
        for line in lines:
            line.is_code, line.rank = True, PROSE
    elif token.type == "list_item_open":
        first.rank, first.last = min(first.rank, ITEM + token.level), lines[-1].number
    elif token.type == "hr":
        first.raw = first.text = ""
    elif token.type == "heading_open" and token.markup.startswith("#"):
        first.rank, first.text = int(token.tag[1]), re.sub(r"\s#+$", "", first.text)
    elif token.type == "heading_open":
        # A rule straight after prose or a field is meant as a rule, though Markdown makes a heading of it.
        if len(lines) == 2 and first.rank == PROSE:
            first.rank = int(token.tag[1])
        lines[-1].raw = lines[-1].text = ""
    elif token.type == "paragraph_open":
        for line in lines:
            is_in_item = token.level > 0 and line.raw.startswith((" ", "\t"))
            if line.rank == PROSE and not is_in_item and _BOLD_LINE.fullmatch(line.text):
                line.rank = BOLD
