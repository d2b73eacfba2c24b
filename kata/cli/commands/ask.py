"""`kata ask`."""

import click

from kata.cli.invocation import Invocation
from kata.cli.options import run_argument


@click.command()
@run_argument
@click.argument("question", metavar="TEXT")
@click.pass_obj
def ask(kata: Invocation, run: str, question: str) -> None:
    """Stop a run to ask a person something, or to say that the task can't be done honestly."""
    gate = kata.project.gates.ask(run, question)
    kata.reply(gate, f"The run waits for an answer, so stop here. A person answers with:\n  {gate.command} --note TEXT")
