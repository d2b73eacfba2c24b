"""Put text that a worker, an issue or a reviewer wrote into Markdown that is published on a forge."""

import os
import re
from collections.abc import Sequence
from urllib.parse import quote

from kata import Project
from kata_plugins.git.api import JOINER, without_references
from kata_plugins.report.api import code_block, markdown, printable

#: The folders of an absolute path. The group has the first two, which tell a file's path from a web route.
_FOLDERS = r"(?<![\w./:~\]-])(/[\w.@-]+/[\w.@-]+)(?:/[\w.@-]+)*(?=/)"
LONGEST_LINE = 200
_LONGEST_BLOCK = 6000


class Quoter:
    """Each method masks secrets and this machine's paths, shortens the text, and leaves it no effect but to be read."""

    def __init__(self, project: Project) -> None:
        self._store = project.store

    def line(self, text: str, longest: int = LONGEST_LINE) -> str:
        """Return the text as part of a line."""
        return markdown(self._harmless(text, longest, is_one_line=True))

    def code(self, text: str, longest: int = 160) -> str:
        """Return a name as a code span."""
        name = self._harmless(text, longest, is_one_line=True)
        ticks = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
        return f"`{name}`" if ticks == "`" else f"{ticks} {name} {ticks}"

    def link(self, label: str, url: str | None) -> str:
        """Return a link with this label, which is Markdown already. An address that is not on the web is left out."""
        if not (url and re.match(r"https?://", url)) or self._store.masked(url) != url:
            return label
        return f"[{label}]({quote(url, safe=':/?#&=%+,', errors='replace')})"

    def folded(self, title: str, lines: Sequence[str]) -> str:
        """Return the lines in a block that the reader unfolds, or nothing if there are none. The title is kata's."""
        text = self._harmless("\n".join(lines).strip("\n"), _LONGEST_BLOCK)
        return f"<details><summary>{title}</summary>\n\n{code_block(text)}\n\n</details>" if text else ""

    def _harmless(self, text: str, longest: int, *, is_one_line: bool = False) -> str:
        # Masking comes first, since a part of a secret is not recognised.
        text = self._store.masked(printable(text))
        text = " ".join(text.split()) if is_one_line else text
        # The records keep a path outside the project and the home folder, such as that of a test runner.
        text = re.sub(_FOLDERS, lambda found: "…" if os.path.isdir(found[1]) else found[0], text)
        if len(text) > longest:
            text = re.sub(r"\s+\S{0,30}$", "", text[:longest]) + " …"
        # Kata finds its own markers in the source, where even a code block would not hide a false one.
        return without_references(text).replace("<!--", f"<{JOINER}!--")
