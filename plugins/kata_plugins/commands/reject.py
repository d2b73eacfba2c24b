"""`kata reject`."""

from typing import Any

import click

from kata import InvalidInput, Invocation
from kata_plugins.commands.api import complete_stage
from kata_plugins.overview.api import gates_that_wait, rework_command


@click.command()
@click.argument("gate_id", required=False)
@click.option("--reason", required=True, help="Why. The worker's next prompt has it.")
@click.option("--to", metavar="STAGE", shell_complete=complete_stage, help="Redo everything from this stage.")
@click.option("--run", help="Which run, if several wait for an approval with this id.")
@click.pass_obj
def reject(kata: Invocation, /, **given: Any) -> None:
    """Say no to what a run waits for, and send the work back.

    The current step is done again. If a finished review is rejected, the build is. Leave out the id if only one thing
    waits.
    """
    if given["gate_id"] is None:
        waiting = gates_that_wait(kata.project, given["run"])
        if len(waiting) != 1:
            raise InvalidInput("Say what to reject." if waiting else "Nothing waits.", "`kata status` lists what does.")
        given |= {"gate_id": waiting[0].gate_id, "run": waiting[0].run_id}
    done = kata.project.gates.reject(**given)
    run = done.run_id[:8]
    text = f"Rejected {done.gate_id}. Run {run} is back at {done.current_stage}, in round {done.round}."
    kata.reply(done, f"{text}\nNext: {rework_command(kata.project, done.run_id)}")
