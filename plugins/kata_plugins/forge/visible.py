"""Reduce Markdown to what a reader sees of it on a forge's page, so that no hidden instruction reaches a worker."""

import re
from collections.abc import Iterable
from html import escape
from typing import Any
from uuid import uuid4

#: Control characters, and those that have no width. The joiners stay, since emoji and some scripts need them.
_INVISIBLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e01ef]"


def visible_text(markdown: str, *, keep_lines: bool = False) -> str:
    """Return the text without HTML comments, unused link definitions and invisible characters. Code stays as it is.

    With `keep_lines`, a hidden line is left blank, so that every line keeps its number.
    """
    gap = "\n" if keep_lines else ""
    text = _without_unused_definitions(re.sub(r"\r\n?", "\n", markdown), gap)
    text = re.sub(_INVISIBLE, "", _without_comments(text, gap))
    return text if keep_lines else text.strip()


def without_quotations(markdown: str, of: Iterable[str]) -> str:
    """Return the text without the lines that quote one of the texts `of`, as a forge's "Quote reply" does."""
    # A quotation may be made from the rendered page, so it can differ in its markup and its spaces.
    sources = [_letters(text) for text in of]

    def kept(line: re.Match[str]) -> str:
        words = _letters(line[0])
        return "> [A quotation is left out.]" if words and any(words in text for text in sources) else line[0]

    return re.sub(r"(?m)^[ \t]*>.*", kept, markdown)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _without_comments(text: str, gap: str) -> str:
    """Each `<!--` gets a label. One whose label the rendered page shows as text, as in code, starts no comment."""
    label = uuid4().hex
    page = _render(re.sub("<!--", lambda start: f"<!--{label}{start.start()};", text), {})
    shown = set(map(int, re.findall(rf"&lt;!--{label}(\d+);", re.sub("<[^<>]*>", "", page))))
    kept, position = [], 0
    for start in re.finditer("<!--", text):
        if start.start() >= position and start.start() not in shown:
            kept.append(text[position : start.start()])
            end = text.find("-->", start.start() + len("<!"))
            position = len(text) if end < 0 else end + len("-->")
            kept.append(gap * text.count("\n", start.start(), position))
    return "".join([*kept, text[position:]])


def _without_unused_definitions(text: str, gap: str) -> str:
    """A line such as `[//]: # (words)` is the usual way to write a comment in Markdown itself."""
    found: dict[str, Any] = {}
    page = _render(text, found)
    unused = [one for one in found.get("references", {}).values() if f'="{escape(one["href"])}"' not in page]
    hidden = {number for one in [*unused, *found.get("duplicate_refs", [])] for number in range(*one["map"])}
    return "".join(gap if number in hidden else f"{line}\n" for number, line in enumerate(text.split("\n")))


def _render(text: str, found: dict[str, Any]) -> str:
    from markdown_it import MarkdownIt

    return str(MarkdownIt().enable("table").render(text, found))
