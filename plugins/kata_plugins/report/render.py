"""Fill the templates. Every value is escaped on its way out, so a template can't forget to."""

from collections.abc import Callable, Mapping
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kata_plugins.report.escaping import code_block, markdown, printable
from kata_plugins.report.run.wording import check_row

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


def render(report: str, form: str, content: object) -> str:
    """The template of this report and format, filled with the fields of `content`."""
    if form == "markdown":
        return _environment(markdown, autoescape=False).get_template(f"{report}.md.j2").render(vars(content)).strip()
    return fill_html(report, vars(content))


def fill_html(template: str, values: Mapping[str, object]) -> str:
    page = _environment(printable, autoescape=True).get_template(f"{template}.html.j2").render(values).strip()
    # As ASCII, the page survives a redirection in any locale.
    return page.encode("ascii", "xmlcharrefreplace").decode()


@cache
def _environment(escape: Callable[[object], str], *, autoescape: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("kata_plugins.report"),
        autoescape=autoescape,
        finalize=lambda value: value if isinstance(value, Markup) else escape(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["code_block"] = lambda text: Markup(code_block(text))
    environment.globals.update(marks=_MARKS, check_row=check_row)
    return environment
