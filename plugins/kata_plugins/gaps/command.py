"""`kata gap`."""

from typing import Any

import click

from kata import CommandGroup, Invocation
from kata_plugins.commands.api import SEVERITY, Word, record_id, scope_options, stage_option
from kata_plugins.gaps.api import RecordedGap
from kata_plugins.gaps.records import PlacedGap
from kata_plugins.outbox.api import outbox_if_read_only


@click.group(cls=CommandGroup)
def gap() -> None:
    """Record gaps: what the method did not cover, and defects found on the way."""


@gap.command()
@click.argument("run")
@click.argument("description", metavar="TEXT")
@click.option("--severity", required=True, type=SEVERITY, help="How much it matters.")
@click.option("--kind", type=Word("method", "defect"), default="method", help="A defect is a fault in the product.")
@click.option("--same-as", metavar="ID", help="An earlier gap that is the same problem.")
@stage_option
@click.pass_obj
def record(kata: Invocation, /, **given: Any) -> None:
    """Record a gap, and show earlier ones like it."""
    # With a link, a gap that was just recorded in these words is linked and not stored twice.
    given["once"] = given["same_as"] is not None

    def advise(deferred: PlacedGap) -> tuple[RecordedGap, str]:
        found = kata.project.gaps.with_similar(deferred)
        how = "If one is the same problem, record this gap again with --same-as ID."
        return found, f"{found.advice}\n{how}" if found.similar else ""

    gaps = kata.project.gaps
    with (
        record_id(kata.project, "gap", given) as chosen,
        outbox_if_read_only(kata, "gap", given | {"id": chosen.value}, advise),
    ):
        stored = chosen.stored_in(lambda: gaps.all(run=given["run"]))
        recorded = gaps.with_similar(stored or gaps.record(**given, id=chosen.value))
        noun = "defect" if recorded.kind == "defect" else "gap"
        text = f"Recorded a {recorded.severity} {noun} in the {recorded.stage} stage, as {_short(recorded.id)}."
        if recorded.similar and not recorded.same_as:
            text += f"{recorded.advice}\nIf one is the same problem: kata gap link {_short(recorded.id)} ID"
        kata.reply(recorded, text)


@gap.command()
@click.argument("gap_id", metavar="ID")
@click.argument("same_as", metavar="OTHER")
@click.pass_obj
def link(kata: Invocation, gap_id: str, same_as: str) -> None:
    """Say that two gaps are the same problem."""
    kata.reply(kata.project.gaps.link(gap_id, same_as), "Linked the two gaps.")


@gap.command()
@click.argument("gap_id", metavar="ID")
@click.pass_obj
def resolve(kata: Invocation, gap_id: str) -> None:
    """Close a gap, so that no cooldown makes a proposal of it."""
    resolved = kata.project.gaps.resolve(gap_id)
    kata.reply(resolved, f"Resolved gap {_short(resolved.id)}.")


@gap.command("list")
@scope_options
@click.pass_obj
def list_(kata: Invocation, run: str | None, cycle: str | None) -> None:
    """List gaps."""
    gaps = kata.project.gaps.all(run=run, cycle=cycle)
    columns = ["Id", "Run", "Stage", "Kind", "Severity", "Status", "Same as", "Gap"]
    kata.reply(gaps, lambda: kata.table(columns, map(_row, gaps), empty="No gaps."))


def _row(one: PlacedGap) -> list[str]:
    status = "resolved" if one.resolved_at else "open"
    links = " ".join(map(_short, one.same_as or ()))
    return [_short(one.id), _short(one.run_id), one.stage, one.kind, one.severity, status, links, one.description]


def _short(full_id: str | None) -> str:
    return (full_id or "")[:8]
