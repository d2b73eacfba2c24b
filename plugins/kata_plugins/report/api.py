"""What other plugins use to gather, word and render reports."""

from kata_plugins.report.escaping import code_block, markdown, printable
from kata_plugins.report.findings import evidence_text, gather_cycle
from kata_plugins.report.render import fill_html, render, run_report, stylesheet
from kata_plugins.report.run.checks import Check, read_checks
from kata_plugins.report.run.code import read_code
from kata_plugins.report.run.facts import RunFacts, gather_run, worst_verdict
from kata_plugins.report.run.wording import check_row, describe_run, is_worth_listing

__all__ = [
    "Check",
    "RunFacts",
    "check_row",
    "code_block",
    "describe_run",
    "evidence_text",
    "fill_html",
    "gather_cycle",
    "gather_run",
    "is_worth_listing",
    "markdown",
    "printable",
    "read_checks",
    "read_code",
    "render",
    "run_report",
    "stylesheet",
    "worst_verdict",
]
