"""Make text that anyone wrote safe to show."""

import re

from kata_plugins.git.api import JOINER, without_commands

_ESCAPE_SEQUENCES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def printable(value: object) -> str:
    """Return the text without terminal escapes, control characters or changes of direction."""
    return "" if value is None else re.sub(f"{_ESCAPE_SEQUENCES}|{_CONTROLS}", "", str(value))


def markdown(value: object) -> str:
    """Return one line that Markdown shows as it is, even in a heading or a table. It mentions nobody on a forge."""
    line = without_commands(" ".join(printable(value).split()))
    line = re.sub(r"\[(?=\[)", f"[{JOINER}", line)  # Gitea makes an image of `[[a.png]]`, even if it is escaped.
    line = re.sub(r"[\\`*_\[\]|~#$]", r"\\\g<0>", line).translate(_ENTITIES)
    # At the start of a line these would open a list or draw a rule.
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))", r"\1\\", line)


def code_span(text: str) -> str:
    """Return one line that Markdown shows as code, and that can be copied from the Markdown itself."""
    line = " ".join(printable(text).split())
    fence = "`" * (_most_backticks(line) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def code_block(text: str) -> str:
    """Return a fenced block. The fence is longer than any in the text, so the text can't close it."""
    lines = printable(text)
    fence = "`" * max(3, _most_backticks(lines) + 1)
    return f"{fence}text\n{lines}\n{fence}"


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
