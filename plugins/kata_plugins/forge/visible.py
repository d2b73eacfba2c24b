"""Reduce Markdown to what a reader sees of it on a forge's page, so that no hidden instruction reaches a worker."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from string import punctuation
from typing import Any
from uuid import uuid4

#: This takes the place of a quotation that may have a stranger's words.
LEFT_OUT = "> [A quotation is left out.]"
#: A quotation may be an item of a list.
_QUOTED_LINE = r"\s*(?:(?:[-*+]|\d+[.)])\s+)*>"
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


def with_known_quotations(texts: Sequence[str], known: Iterable[str] = ()) -> list[str]:
    """Return trusted texts, each without the quotations that are not of their authors' own words or of `known`.

    A stranger can edit or delete what a reply quotes, so only finding a quotation's source shows whose words it has.
    """
    parts = [_split_at_quotations(text) for text in texts]
    own_words = ["".join(part for part, is_quotation in text if not is_quotation) for text in parts]
    sources = [_without_markup(text) for text in (*own_words, *map(visible_text, known))]

    def kept(quotation: str) -> str:
        words = _without_markup(quotation)
        return quotation if any(words in source for source in sources) else f"{LEFT_OUT}\n"

    return ["".join(kept(part) if is_quotation else part for part, is_quotation in text) for text in parts]


def _split_at_quotations(markdown: str) -> list[tuple[str, bool]]:
    """Return the text in parts, each with whether it is a quotation. A `>` in the author's own code begins none."""
    from markdown_it import MarkdownIt

    text = re.sub(r"\r\n?", "\n", markdown)
    lines = re.findall(r".*\n|.+", text)
    quoted = {number for number, line in enumerate(lines) if re.match(_QUOTED_LINE, line)}
    for token in MarkdownIt().parse(text) if quoted else ():
        if token.type == "fence" and token.map and token.map[0] not in quoted:
            quoted -= set(range(*token.map))
    parts = groupby(range(len(lines)), quoted.__contains__)
    return [("".join(lines[number] for number in numbers), is_quotation) for is_quotation, numbers in parts]


def _without_markup(text: str) -> str:
    """Remove spaces and ASCII punctuation, in which a quotation that was made from the rendered page may differ."""
    return re.sub(rf"[\s{re.escape(punctuation)}]", "", text)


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
