"""`kata done`."""

import click

from kata import Invocation
from kata_plugins.briefs.api import submit_step
from kata_plugins.commands.api import CONFIDENCE, SEVERITY


@click.command()
@click.argument("run", required=False)
@click.option("--step", help="The step that is done. Default: the open one, if any work was done since the last call.")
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
    help="Something that the method did not cover. May be repeated.",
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
    """Record a step's files, check its gates and print the next work. Exits 3 if a gate refuses.

    It is safe to repeat. RUN may be left out where KATA_RUN, the worktree or a single open run settles it.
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
