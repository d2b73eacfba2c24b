"""At `kata init`, write the pages that teach an agent to work through kata."""

from collections.abc import Iterator
from pathlib import Path

from kata import Project, hookimpl

_PAGES = Path(__file__).parent / "pages"


def pages() -> dict[str, str]:
    return {page.name: page.read_text(encoding="utf-8") for page in sorted(_PAGES.glob("*.md"))}


@hookimpl
def kata_init(project: Project) -> Iterator[str]:
    if [name for name, text in pages().items() if project.install(f"skill/{name}", text)]:
        yield "To show your coding agents how to use kata: kata skill install"
