"""Style Markdown as it arrives. A line in the scrollback can't be redrawn, so only whole lines are given out."""

import re

from markdown_it import MarkdownIt
from rich import box
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from kata_agent.terminal.sanitize import escape_controls

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)")
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_RULE = re.compile(r" {0,3}([-*_])( *\1){2,} *")
_MARKER = re.compile(r"(\s*)(?:([-*+]) +|(>) ?)?(.*)")
_TABLE_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
#: How far back the highlighter looks for the start of a string or comment. Each new line costs this many.
_CODE_CONTEXT = 60
# With HTML off, `List<T>` is text.
_parser = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


class MarkdownLines:
    def __init__(self) -> None:
        #: The line that has not ended yet.
        self.partial = ""
        self._fence = ""
        self._language = ""
        self._code: list[str] = []
        self._rows: list[str] = []

    def feed(self, text: str) -> list[Text | Table]:
        *lines, self.partial = (self.partial + text).split("\n")
        return [styled for line in lines for styled in self._line(escape_controls(line.removesuffix("\r")))]

    def finish(self) -> list[Text | Table]:
        return [*(self.feed("\n") if self.partial else []), *self._table()]

    def _line(self, line: str) -> list[Text | Table]:
        if self._fence:
            if line.strip().startswith(self._fence) and not line.strip().strip(self._fence[0]):
                self._fence = ""
                return []
            return [self._highlighted(line)]
        if line.lstrip().startswith("|"):
            # The columns' widths depend on every row.
            self._rows.append(line)
            return []
        table = self._table()
        if fence := _FENCE.match(line):
            self._fence, self._language, self._code = fence[1], fence[2] or "text", []
            return table
        return [*table, _prose(line)]

    def _highlighted(self, line: str) -> Text:
        self._code = [*self._code[-_CODE_CONTEXT:], line]
        whole = Syntax("", self._language, theme="ansi_dark").highlight("\n".join(self._code) + "\n")
        styled = whole.split("\n", allow_blank=True)[len(self._code) - 1]
        # The terminal wraps code itself, so that it can be copied as it was written.
        return Text.assemble("  ", styled, no_wrap=True, overflow="ignore")

    def _table(self) -> list[Text | Table]:
        rows, self._rows = self._rows, []
        if len(rows) < 2 or not _TABLE_RULE.fullmatch(rows[1]):
            return [_prose(row) for row in rows]
        head, _, *body = (
            [_inline(cell.strip()) for cell in re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))]
            for row in rows
        )
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for cell in head:
            table.add_column(cell, overflow="fold")
        for cells in body:
            table.add_row(*cells)
        return [table]


def _prose(line: str) -> Text:
    if heading := _HEADING.match(line):
        return Text.assemble(_inline(heading[1]), style="bold magenta")
    if _RULE.fullmatch(line):
        return Text("─" * 20, "dim")
    indent, bullet, quote, rest = next(_MARKER.finditer(line)).groups()
    return Text.assemble(indent, ("• " if bullet else "▌ " if quote else "", "cyan"), _inline(rest))


def _inline(source: str) -> Text:
    text, target = Text(), ""
    styles: list[str] = []
    for token in (child for block in _parser.parseInline(source) for child in block.children or ()):
        if token.nesting > 0:
            styles.append(_STYLES[token.type.removesuffix("_open")])
            if token.type == "link_open" and token.markup != "autolink":
                target = str(token.attrs["href"])
        elif token.nesting < 0:
            styles.pop()
            if token.type == "link_close" and target:
                # Written out, because a terminal's hyperlink could hide where it leads.
                text.append(f" ({target})", "dim")
                target = ""
        else:
            # An entity may have become a control only now.
            text.append(
                escape_controls(token.content), " ".join([*styles, "cyan"] if token.type == "code_inline" else styles)
            )
    return text
