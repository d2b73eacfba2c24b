"""A run's artifacts, as text and as Markdown."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

from kata import Artifact, KataError, NotFound, RunFolder, read_text
from kata_plugins.report.api import printable

_LONGEST_RENDERED = 100_000
_WORD = re.compile(r"[^\W\d_]{2,}")
_MARKDOWN_ENDINGS = (".md", ".markdown")
# HTML, links and images stay the text that the agent wrote, so that their addresses show and nothing is loaded.
_markdown = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


@dataclass(frozen=True)
class ShownArtifact:
    artifact: Artifact
    is_superseded: bool
    html: Markup | None = None
    #: Shown when there is no `html`: its text, or why there is none.
    text: str = ""
    is_cut: bool = False


def artifact_text(folder: RunFolder, artifact: Artifact) -> str:
    file = folder.file(artifact.file_path)
    if not file.is_file():
        raise NotFound(f"The file {artifact.file_path} is gone.")
    return printable(read_text(file))


def show_artifact(folder: RunFolder, artifact: Artifact, *, is_superseded: bool) -> ShownArtifact:
    try:
        text = artifact_text(folder, artifact)
    except KataError as error:
        return ShownArtifact(artifact, is_superseded, text=f"It can't be shown. {error.message}")
    start, is_cut = text[:_LONGEST_RENDERED], len(text) > _LONGEST_RENDERED
    html = rendered(start) if artifact.file_name.lower().endswith(_MARKDOWN_ENDINGS) else None
    return ShownArtifact(artifact, is_superseded, html, start, is_cut)


@lru_cache(maxsize=64)
def rendered(text: str) -> Markup | None:
    """Return the text as HTML, or None if rendering would drop words, as it drops a table's surplus cells."""
    tokens = _markdown.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"  # Below the page's own.
    # An HTML entity can stand for a character that changes direction, so the result is cleaned too.
    html = printable(_markdown.renderer.render(tokens, _markdown.options, {}))
    return None if Counter(_WORD.findall(text)) - Counter(_WORD.findall(html)) else Markup(html)
