"""Offer `kata init` and `kata method upgrade` the pages that teach an agent to work through kata."""

from collections.abc import Iterator
from pathlib import Path

from kata import InitOptions, Methodology, hookimpl

_PAGES = Path(__file__).parent / "pages"


def pages() -> dict[str, str]:
    return {page.name: page.read_text(encoding="utf-8") for page in sorted(_PAGES.glob("*.md"))}


@hookimpl
def kata_methodologies() -> Iterator[Methodology]:
    first_base = _PAGES.with_name("pages-0.1.0.tar.gz")
    yield Methodology(name="kata-skill", path=_PAGES, first_base=first_base, is_skill=True)


@hookimpl
def kata_init(options: InitOptions) -> Iterator[str]:
    if any(name.startswith("skill/") for name in options.created):
        yield "To show your coding agents how to use kata: kata skill install"
