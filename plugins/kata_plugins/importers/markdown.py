"""Read a Markdown file's checkboxes, or else its headings, or else its bullets."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kata import InvalidInput
from kata_plugins.importers.backlog import BacklogItem
from kata_plugins.importers.spec_kit import in_order, task_id
from kata_plugins.importers.statuses import CLOSED, is_closed, is_status

_FRONT_MATTER = re.compile(r"\A---\s*\n[\w-]+:.*?\n---[ \t]*\n", re.DOTALL)
_CHECKBOX = re.compile(r"\[\s*([xX/~!?>-]?)\s*\](?!\()\*?\s*")
_OPEN_BOX_LINE = re.compile(r"\s*(?:[-*+]\s*|\d+[.)]\s*)?\[ ?\]\s+(\S.*)")
_TICKS = ("x", "X", "-")
_STRUCK_OUT = re.compile(r"~~[^~]+~~")
_DEEPEST_HEADING = 6


@dataclass
class _Entry:
    """A heading or a list item."""

    text: str
    #: The texts of the headings and list items that it stands under.
    parents: list[str]
    #: Line numbers. Its body runs from `body_start` to `end`.
    start: int
    body_start: int
    end: int
    #: 1 to 6 for a heading, and more for a list item.
    depth: int
    #: Whether a heading has a paragraph, outside any list, somewhere under it.
    has_prose: bool = False

    @property
    def is_heading(self) -> bool:
        return self.depth <= _DEEPEST_HEADING

    @property
    def title(self) -> str:
        box = _CHECKBOX.match(self.text)
        return _one_line(self.text[box.end() if box else 0 :])


def read_markdown(text: str) -> list[BacklogItem]:
    text = _FRONT_MATTER.sub("", text)
    lines = text.split("\n")
    tokens = MarkdownIt().disable("inline").parse(text)
    entries = _outline(tokens, len(lines))
    checkboxes = [entry for entry in entries if _CHECKBOX.match(entry.text)]
    candidates = checkboxes or _headings_or_bullets(entries)
    chosen = list(_outermost([entry for entry in candidates if entry.title]))
    items = [_item(entry, lines) for entry in chosen]
    if not items:
        raise InvalidInput("it has no checkboxes, headings or list items.", "Write each bet as `- [ ] TITLE`.")
    if any(map(task_id, items)) and "Tasks:" in entries[0].text:
        # Spec-kit's tasks.md may end with checkboxes that review the file itself.
        items = [item if task_id(item) else item.replace(skip="no spec-kit task id") for item in items]
    return [*in_order(items), *_stray_checkboxes(tokens, chosen, lines)]


def _stray_checkboxes(tokens: list[Token], chosen: list[_Entry], lines: list[str]) -> Iterator[BacklogItem]:
    """Yield as skipped each open checkbox that Markdown takes for prose, code or HTML, outside fences and comments."""
    taken = {number for entry in chosen for number in range(entry.start, entry.end)}
    for token in tokens:
        if token.type not in ("inline", "code_block", "html_block") or token.content.lstrip().startswith("<!--"):
            continue
        for number in range(*token.map or (0, 0)):
            box = _OPEN_BOX_LINE.match(lines[number])
            if box and number not in taken:
                yield BacklogItem(title=box[1], skip="not a Markdown list item")


def _outline(tokens: list[Token], line_count: int) -> list[_Entry]:
    entries: list[_Entry] = []
    above: list[_Entry] = []
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "paragraph_open" and token.level == 0:
            for heading in above:
                heading.has_prose = True
            continue
        if token.type == "heading_open" and token.level == 0:
            entry = _Entry(tokens[index + 1].content, [], start, end, line_count, int(token.tag[1]))
        elif token.type == "list_item_open" and tokens[index + 1].type in ("paragraph_open", "heading_open"):
            paragraph_end = (tokens[index + 1].map or (start, end))[1]
            entry = _Entry(tokens[index + 2].content, [], start, paragraph_end, end, _DEEPEST_HEADING + token.level)
        else:
            continue
        while above and (above[-1].depth >= entry.depth or above[-1].end <= start):
            finished = above.pop()
            finished.end = min(finished.end, start)
        entry.parents = [_one_line(parent.text) for parent in above]
        above.append(entry)
        entries.append(entry)
    return entries


def _headings_or_bullets(entries: list[_Entry]) -> list[_Entry]:
    """Headings with nothing but lists under them only group the work, as does a "To do" over other headings."""
    headings = [entry for entry in entries if entry.is_heading]
    bullets = [entry for entry in entries if not entry.is_heading]
    has_page_title = bool(headings) and all(other.depth > headings[0].depth for other in headings[1:])
    if has_page_title and (bullets or headings[1:]):
        headings = headings[1:]
    if bullets and not any(heading.has_prose for heading in headings):
        return bullets
    parents = {parent for heading in headings for parent in heading.parents}
    return [heading for heading in headings if not (is_status(heading.text) and heading.title in parents)]


def _outermost(entries: list[_Entry]) -> Iterator[_Entry]:
    """Yield the entries that are not nested in another. A nested one is part of the outer one's body."""
    end = 0
    for entry in entries:
        if entry.start >= end:
            end = entry.end
            yield entry


def _item(entry: _Entry, lines: list[str]) -> BacklogItem:
    box, title = _CHECKBOX.match(entry.text), entry.title
    is_done = box[1] in _TICKS if box else any(map(is_closed, [*entry.parents, title]))
    return BacklogItem(
        title=title,
        body=dedent("\n".join(lines[entry.body_start : entry.end])).strip(),
        section=" > ".join(map(_without_emoji, entry.parents)),
        skip=CLOSED if is_done or _STRUCK_OUT.match(title) else "",
    )


def _without_emoji(heading: str) -> str:
    """People mark a heading's progress with one, which must not make new items of those under it."""
    kept = (char for char in heading if unicodedata.category(char) != "So" and char not in "\ufe0f\u200d")
    return _one_line("".join(kept)) or heading


def _one_line(text: str) -> str:
    return " ".join(text.split())
