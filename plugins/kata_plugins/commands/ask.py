"""`kata ask`."""

import click

from kata import Invocation
from kata_plugins.commands.api import run_argument
from kata_plugins.outbox.api import outbox_if_read_only


@click.command()
@run_argument
@click.argument("question", metavar="TEXT")
@click.pass_obj
def ask(kata: Invocation, run: str, question: str) -> None:
    """Stop a run to ask a person something. Use it too when the task can't be done honestly."""
    with outbox_if_read_only(kata, "question", {"run": run, "question": question}):
        gate = kata.project.gates.ask(run, question)
        answer = f"{gate.command} --note TEXT"
        kata.reply(gate, f"The run waits for an answer, so stop here. A person answers with:\n  {answer}")
