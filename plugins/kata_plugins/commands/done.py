"""`kata done`."""

import click

from kata import Invocation
from kata_plugins.briefs.api import submit_step
from kata_plugins.commands.api import CONFIDENCE, SEVERITY


@click.command()
@click.argument("run", required=False)
@click.option("--step", metavar="NAME", help="Which part of a longer run is done. Default: the open one.")
@click.option("-m", "--summary", default="", help="One line on what was done.")
@click.option("--no-test", metavar="REASON", help="Why no test can show the change. It then completes as unproven.")
@click.option(
    "--decision",
    "decisions",
    type=(str, str, CONFIDENCE, str),
    multiple=True,
    metavar="TYPE CHOICE CONFIDENCE WHY",
    help="A choice that you made. May be repeated.",
)
@click.option(
    "--gap",
    "gaps",
    type=(SEVERITY, str),
    multiple=True,
    metavar="low|medium|high TEXT",
    help="Something that your instructions did not cover. May be repeated.",
)
@click.option(
    "--defect",
    "defects",
    type=(SEVERITY, str),
    multiple=True,
    metavar="low|medium|high TEXT",
    help="A fault in the product that you leave unfixed. May be repeated.",
)
@click.pass_obj
def done(
    kata: Invocation,
    run: str | None,
    step: str | None,
    summary: str,
    no_test: str | None,
    decisions: list[tuple[str, str, float, str]],
    gaps: list[tuple[str, str]],
    defects: list[tuple[str, str]],
) -> None:
    """Hand in your work: run the checks, prove the change, and print what comes next. Exits 3 if it is refused.

    It is safe to repeat. RUN is an id, its start or `latest`. Leave it out if only one run can be meant.
    """
    decision_keys = ("decision_type", "selection", "confidence", "reasoning")
    found = [{"severity": severity, "description": text} for severity, text in gaps]
    found += [{"severity": severity, "description": text, "kind": "defect"} for severity, text in defects]
    brief = submit_step(
        kata.project,
        run,
        step=step,
        summary=summary,
        no_test=no_test,
        decisions=[dict(zip(decision_keys, given, strict=True)) for given in decisions],
        gaps=found,
    )
    kata.reply(brief, str(brief))
