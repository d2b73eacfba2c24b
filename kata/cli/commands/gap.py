"""`kata gap`."""

from typing import Any

import click

from kata.cli.groups import Group
from kata.cli.invocation import Invocation
from kata.cli.options import Word, run_argument, scope_options, stage_option
from kata.cli.read_only import outbox_if_read_only


@click.group(cls=Group)
def gap() -> None:
    """Record what the method did not cover."""


@gap.command()
@run_argument
@click.argument("description", metavar="TEXT")
@click.option("--severity", required=True, type=Word("low", "medium", "high"))
@stage_option
@click.pass_obj
def record(kata: Invocation, /, **given: Any) -> None:
    """Record a gap."""
    with outbox_if_read_only(kata, "gap", given):
        recorded = kata.project.gaps.record(**given)
        kata.reply(recorded, f"Recorded a {recorded.severity} gap in the {recorded.stage} stage.")


@gap.command("list")
@scope_options
@click.pass_obj
def list_(kata: Invocation, run: str | None, cycle: str | None) -> None:
    """List gaps."""
    gaps = kata.project.gaps.all(run=run, cycle=cycle)
    rows = ([g.run_id[:8], g.stage, g.severity, "resolved" if g.resolved_at else "open", g.description] for g in gaps)
    kata.reply(gaps, lambda: kata.table(["Run", "Stage", "Severity", "Status", "Gap"], rows, empty="No gaps."))
