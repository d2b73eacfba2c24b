"""Fill the templates. Every value is escaped on its way out, so a template can't forget to."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kata import Project
from kata_plugins.report.escaping import code_block, code_span, markdown, printable
from kata_plugins.report.run.facts import gather_run
from kata_plugins.report.run.wording import check_row, describe_run

_PACKAGE = "kata_plugins.report"
#: How many lines of an answer the first screen shows. The others are folded.
_LINES_SHOWN = 4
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
    """Fill the template of this report and format with the fields of `content`."""
    if form == "markdown":
        template = _environment(_PACKAGE, markdown, autoescape=False).get_template(f"{report}.md.j2")
        return template.render(vars(content)).strip()
    return fill_html(_PACKAGE, report, vars(content))


def run_report(project: Project, run_id: str) -> str:
    """Return the Markdown that `kata run report` prints."""
    return render("run", "markdown", describe_run(gather_run(project, run_id)))


def fill_html(package: str, name: str, values: Mapping[str, object]) -> str:
    """Fill `templates/NAME.html.j2` of a package. That template may extend and import the report's own."""
    page = _environment(package, printable, autoescape=True).get_template(f"{name}.html.j2").render(values).strip()
    # As ASCII, the page survives a redirection in any locale.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def stylesheet() -> bytes:
    """Return the CSS of the report's pages."""
    return files(_PACKAGE).joinpath("templates/page.css").read_bytes()


@cache
def _environment(package: str, escape: Callable[[object], str], *, autoescape: bool) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_PACKAGE)]),
        autoescape=autoescape,
        finalize=lambda value: value if isinstance(value, Markup) else escape(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["code_block"] = lambda text: Markup(code_block(text))
    environment.filters["code_span"] = lambda text: Markup(code_span(text))
    environment.globals.update(marks=_MARKS, lines_shown=_LINES_SHOWN, check_row=check_row)
    return environment
