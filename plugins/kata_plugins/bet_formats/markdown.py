"""Read a Markdown file's checkboxes, or else its headings, or else its bullets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from markdown_it import MarkdownIt

from kata import BacklogItem, InvalidInput
from kata_plugins.bet_formats.statuses import is_closed

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*\n", re.DOTALL)
_CHECKBOX = re.compile(r"\[\s*([xX/~-]?)\s*\](?![(\[])\*?\s*")
_TICKS = ("x", "X", "-")
_STRUCK_OUT = re.compile(r"~~[^~]+~~")
_SPEC_KIT_ID = re.compile(r"\W*T\d{3}")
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


def read_markdown(text: str) -> list[BacklogItem]:
    text = _FRONT_MATTER.sub("", text)
    lines = text.split("\n")
    entries = _outline(text, len(lines))
    checkboxes = [entry for entry in entries if _CHECKBOX.match(entry.text)]
    chosen = _outermost(checkboxes or _headings_or_bullets(entries))
    items = [item for entry in chosen if (item := _item(entry, lines))]
    if not items:
        raise InvalidInput("it has no checkboxes, headings or list items.", "Write each bet as `- [ ] TITLE`.")
    if not any(_SPEC_KIT_ID.match(item.title) for item in items) or not entries[0].text.startswith("Tasks:"):
        return items
    # Spec-kit's tasks.md may end with checkboxes that review the file itself.
    return [item if _SPEC_KIT_ID.match(item.title) else item.replace(skip="no spec-kit task id") for item in items]


def _outline(text: str, line_count: int) -> list[_Entry]:
    tokens = MarkdownIt().disable("inline").parse(text)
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
    """Headings with nothing but lists under them only group the work."""
    headings = [entry for entry in entries if entry.is_heading]
    bullets = [entry for entry in entries if not entry.is_heading]
    has_page_title = bool(headings) and all(other.depth > headings[0].depth for other in headings[1:])
    if has_page_title and (bullets or headings[1:]):
        headings = headings[1:]
    return headings if not bullets or any(heading.has_prose for heading in headings) else bullets


def _outermost(entries: list[_Entry]) -> Iterator[_Entry]:
    """What is nested in an entry is part of its body."""
    end = 0
    for entry in entries:
        if entry.start >= end:
            end = entry.end
            yield entry


def _item(entry: _Entry, lines: list[str]) -> BacklogItem | None:
    box = _CHECKBOX.match(entry.text)
    title = _one_line(entry.text[box.end() if box else 0 :])
    if not title:
        return None
    is_done = box[1] in _TICKS if box else any(map(is_closed, [*entry.parents, title]))
    return BacklogItem(
        title=title,
        body=dedent("\n".join(lines[entry.body_start : entry.end])).strip(),
        section=" > ".join(entry.parents),
        skip="closed" if is_done or _STRUCK_OUT.match(title) else "",
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
