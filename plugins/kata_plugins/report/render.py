"""Fill the templates. Every value is escaped on its way out, so a template can't forget to."""

from collections.abc import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kata_plugins.report.escaping import code_block, markdown, printable
from kata_plugins.report.findings import Findings

_MARKS = {
    "complete": "✓",
    "completed": "✓",
    "running": "◐",
    "partial": "◐",
    "pending": "○",
    "failed": "✗",
    "abandoned": "✗",
    "skipped": "»",
    "high": "▲",
    "medium": "◆",
    "low": "▽",
}


def as_html(findings: Findings) -> str:
    return render("cycle", "html", findings)


def as_markdown(findings: Findings) -> str:
    return render("cycle", "markdown", findings)


def render(report: str, form: str, content: object) -> str:
    """The template of this report and format, filled with the fields of `content`."""
    if form == "markdown":
        return _fill(f"{report}.md.j2", content, markdown, autoescape=False)
    page = _fill(f"{report}.html.j2", content, printable, autoescape=True)
    # As ASCII, the page survives a redirection in any locale.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _fill(template: str, content: object, escape: Callable[[object], str], *, autoescape: bool) -> str:
    environment = Environment(
        loader=PackageLoader("kata_plugins.report"),
        autoescape=autoescape,
        finalize=lambda value: value if isinstance(value, Markup) else escape(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["code_block"] = lambda text: Markup(code_block(text))
    return environment.get_template(template).render(vars(content), marks=_MARKS).strip()
