"""`kata gate`."""

from typing import Any

import click

from kata import CommandGroup, Invocation, WaitingGate
from kata_plugins.commands.api import gate_commands, run_argument, scope_options, stage_option


@click.group(cls=CommandGroup)
def gate() -> None:
    """Make a run wait for an approval, or list the runs that do."""


@gate.command("set")
@run_argument
@click.option("--gate-id", required=True, help="The name to approve it by.")
@click.option("--type", default="human-approved", show_default=True)
@click.option("--reason", help="What the approver should look at.")
@stage_option
@click.pass_obj
def set_(kata: Invocation, /, **given: Any) -> None:
    """Hold a stage until someone approves."""
    raised = kata.project.gates.set(**given)
    kata.reply(raised, f"The {raised.stage} stage now waits for: {raised.command}")


@gate.command("list")
@scope_options
@click.option("--approved", is_flag=True, help="List the approvals given instead.")
@click.pass_obj
def list_(kata: Invocation, approved: bool, run: str | None, cycle: str | None) -> None:
    """List the gates that wait."""
    if approved:
        given = kata.project.gates.approved(run=run, cycle=cycle)
        rows = ([one.run_id[:8], one.stage, one.gate_id, one.approver] for one in given)
        kata.reply(given, lambda: kata.table(["Run", "Stage", "Gate", "Approver"], rows, empty="No approvals."))
    else:
        waiting = kata.project.gates.pending(run=run, cycle=cycle)
        kata.reply(waiting, lambda: _show_waiting(kata, waiting))


def _show_waiting(kata: Invocation, gates: list[WaitingGate]) -> None:
    kata.say("Waiting for a human:" if gates else "Nothing waits for a human.")
    for gate in gates:
        reason = (gate.reason or gate.gate_type).replace("\n", "\n    ")
        kata.say(f"  {gate.title} ({gate.stage}): {reason}")
        kata.say("\n".join(f"    {command}" for command in gate_commands(gate)))
