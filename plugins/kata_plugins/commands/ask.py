"""`kata ask`."""

import click

from kata import Invocation
from kata_plugins.commands.api import REPLAN
from kata_plugins.outbox.api import outbox_if_read_only


@click.command()
@click.argument("run")
@click.argument("question", metavar="TEXT")
@click.option("--replan", is_flag=True, help="Say that the task is too large, or that its goal's plan is wrong.")
@click.pass_obj
def ask(kata: Invocation, run: str, question: str, replan: bool) -> None:
    """Stop a run to ask a person something. Use it too when the task can't be done honestly."""
    question = f"{REPLAN}{question.strip()}" if replan and question.strip() else question
    with outbox_if_read_only(kata, "question", {"run": run, "question": question}):
        gate = kata.project.gates.ask(run, question)
        kata.reply(gate, f"The run waits for an answer, so stop here. A person answers with:\n  {gate.command_to_show}")
