"""Keep text from a model, a tool or a file from controlling the terminal."""

import re

# The controls other than tab and newline, the marks that reorder or break a line, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLING = re.compile(r"\x1b\[[0-9;]*[mK]")


def escape_controls(text: str) -> str:
    """Controls are spelled out and not dropped, so that what a person approves is what they saw."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def sanitize_output(output: str) -> str:
    """A program's output without its colours, and with each redraw of a progress bar as a line."""
    return escape_controls(_STYLING.sub("", output).replace("\r\n", "\n").replace("\r", "\n"))
