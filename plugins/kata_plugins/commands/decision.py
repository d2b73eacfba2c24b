"""`kata decision`."""

from collections.abc import Callable
from typing import Any

import click

from kata import CommandGroup, Invocation, RecordedDecision, Unreadable, decode_json, to_json
from kata_plugins.commands.api import CONFIDENCE, Word, agent_option, place_options, scope_options
from kata_plugins.commands.repeats import record_id
from kata_plugins.outbox.api import outbox_if_read_only


def _json_of(kind: type, example: str) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    def parse(_: click.Context, __: click.Parameter, text: str | None) -> Any:
        try:
            value = kind() if text is None else decode_json(text)
        except Unreadable as cause:
            raise click.BadParameter(f"it should be JSON such as {example}, but {cause}.") from None
        if not isinstance(value, kind):
            raise click.BadParameter(f"it should be JSON such as {example}.")
        return value

    return parse


@click.group(cls=CommandGroup)
def decision() -> None:
    """Record decisions and how they turned out."""


@decision.command()
@place_options
@click.option("--type", "decision_type", required=True, help="What kind of choice it is, such as `library`.")
@click.option("--selected", "selection", required=True, help="What was chosen.")
@click.option("--confidence", type=CONFIDENCE, default=1, help="0 to 1, or a percentage. Default: 1.")
@click.option("--reasoning", default="", help="Why.")
@click.option("--options", callback=_json_of(list, '["a", "b"]'), help="The choices, as a JSON list.")
@click.option("--context", callback=_json_of(dict, '{"key": "value"}'), help="Other facts, as a JSON object.")
@click.option("--yolo", is_flag=True, help="Go on without approval if confidence is low. Recorded as a bypass.")
@agent_option
@click.pass_obj
def record(kata: Invocation, /, **given: Any) -> None:
    """Record a decision. If its confidence is low, the run waits for approval."""
    project = kata.project
    with (
        record_id(project, "decision", given) as chosen,
        outbox_if_read_only(kata, "decision", given | {"id": chosen.value}),
    ):
        if stored := chosen.stored_in(lambda: project.runs.folder(given["run"]).decisions()):
            outcome = "low_confidence_yolo" if given["yolo"] else "low_confidence_gate_created"
            recorded = RecordedDecision(**dict(stored)).replace(**{outcome: stored.low_confidence})
        else:
            recorded = project.decisions.record(**given, id=chosen.value)
        text = f"Recorded decision {recorded.id}."
        if recorded.low_confidence_gate_created:
            text += f" Its confidence is low, so the run waits at gate confidence-{recorded.id[:8]}."
        elif recorded.low_confidence_yolo:
            text += " Its confidence is low; going on is recorded as a bypass."
        kata.reply(recorded, text)


@decision.command()
@click.argument("run")
@click.argument("decision")
@click.option("--outcome", required=True, type=Word("good", "partial", "poor", "unknown"))
@click.option("--notes", help="What happened.")
@click.option("--user-overrides", help="What a person changed about it.")
@click.pass_obj
def update(kata: Invocation, /, **given: Any) -> None:
    """Say how a decision turned out."""
    rated = kata.project.decisions.update(**given)
    kata.reply(rated, f"Decision {rated.decision_id[:8]} is rated {rated.outcome}.")


@decision.command("list")
@scope_options
@click.pass_obj
def list_(kata: Invocation, run: str | None, cycle: str | None) -> None:
    """List decisions."""
    found = list(kata.project.decisions.all(run=run, cycle=cycle))
    rows = ([r[:8], d.id[:8], d.stage_category, d.decision_type, f"{d.confidence:.0%}", d.selection] for r, d in found)
    columns = ["Run", "Decision", "Stage", "Type", "Confidence", "Selected"]
    data = [to_json(entry) | {"runId": run_id} for run_id, entry in found]
    kata.reply(data, lambda: kata.table(columns, rows, empty="No decisions."))
