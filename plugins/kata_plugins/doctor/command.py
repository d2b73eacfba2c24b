"""`kata doctor`."""

import click

from kata import Invocation, Project
from kata_plugins.doctor.examination import examine
from kata_plugins.doctor.findings import Finding


@click.command()
@click.option("--fix", is_flag=True, help="Make the safe repairs, keeping copies in .kata/backups/.")
@click.pass_obj
def doctor(kata: Invocation, fix: bool) -> None:
    """Check every file, and make safe repairs. Exits 1 on a fault."""
    # Not `kata.project`, which stops at a broken config.
    checkup = examine(Project(kata.cwd), fix=fix)
    left = sum(finding.severity == "fault" and not finding.fixed for finding in checkup.findings)
    kata.reply(checkup, "\n".join([*map(_describe, checkup.findings), f"Faults: {left}." if left else "No faults."]))
    if not checkup.ok:
        raise click.exceptions.Exit(1)


def _describe(finding: Finding) -> str:
    where = "" if finding.file in finding.problem else f"{finding.file}: "
    if finding.fixed:
        label, advice = "fixed", f"The old file is kept as {finding.backup}." if finding.backup else ""
    else:
        label, advice = finding.severity, "`kata doctor --fix` repairs this." if finding.fixable else finding.hint
    return f"{label}: {where}{finding.problem}" + (f"\n  {advice}" if advice else "")
