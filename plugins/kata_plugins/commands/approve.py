"""`kata approve`."""

import click

from kata import InvalidInput, Invocation, plain_text
from kata_plugins.overview.api import gates_that_wait


@click.command()
@click.argument("gate_id", required=False)
@click.option("--run", help="Which run, if several wait for an approval with this id.")
@click.option("--note", help="Kept with the approval, and put in the next prompts. It answers a question.")
@click.option("--agent", is_flag=True, help="Approve as an agent, which can approve only an unsure decision.")
@click.option("--interactive", is_flag=True, help="With no id, ask about each approval that is waited for.")
@click.pass_obj
def approve(
    kata: Invocation, gate_id: str | None, run: str | None, note: str | None, agent: bool, interactive: bool
) -> None:
    """Approve what a run waits for, or answer its question. Leave out the id if only one thing waits."""
    gates = kata.project.gates
    if gate_id is not None:
        given = [gates.approve(gate_id, run=run, agent=agent, note=note)]
    else:
        waiting = gates_that_wait(kata.project, run)
        if len(waiting) > 1 and not interactive:
            raise InvalidInput("Say what to approve.", "\n".join(gate.command for gate in waiting))
        given = [
            gates.approve(gate.gate_id, run=gate.run_id, agent=agent, note=note)
            for gate in waiting
            if not interactive
            or click.confirm(plain_text(f"{gate.title}: {gate.reason or gate.gate_id}. Approve?"), err=True)
        ]
    lines = [f"Approved {one.gate_id} of run {one.run_id[:8]} ({one.approver})." for one in given]
    lines += [f"Next: {one.next}" for one in given if one.next]
    kata.reply(given, "\n".join(lines) or "Nothing was approved.")
