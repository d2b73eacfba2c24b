"""Find the files that an instruction file imports with `@path`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s\0])+)")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
#: Unlike `@alice` and `@types/node`, these can only mean a file, so a missing one is worth a warning.
_SURELY_A_PATH = re.compile(r"(\.{1,2}|~)?/.+|.+\.(md|mdc|mdx|txt|rst)", re.IGNORECASE)


def imported_files(text: str, folder: Path) -> Iterator[Path]:
    """`folder` is that of the importing file."""
    for word in _IMPORT.findall(_prose(text)) if "@" in text else []:
        name = word.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)*")
        path = folder / os.path.expanduser(name)
        if os.path.isfile(path) or _SURELY_A_PATH.fullmatch(name):
            yield path


def _prose(text: str) -> str:
    """Without code blocks, code spans and comments."""
    # Imported here because most instruction files have no `@`, and should not pay for it at start.
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["backticks", "blockquote", "code", "fence", "heading", "list"])
    spans = [span for block in parser.parse(text) for span in block.children or []]
    return _COMMENT.sub(" ", "\n".join(span.content for span in spans if span.type == "text"))
