"""`kata proposal draft`: have an agent write a proposal's change, in a scratch copy of the method."""

import shlex
from typing import Any

import click

from kata import Blocked, Invocation, KataError, to_json
from kata_plugins.drive.api import attempt_options, drive_options
from kata_plugins.executors.api import usual_choice
from kata_plugins.sandbox.api import sandbox_settings
from kata_plugins.trials.method_copy import MethodCopy, have_agent_edit


@click.command()
@click.argument("proposal", metavar="ID")
@click.option("--note", default="", help="More for the agent to read, such as the answer to its question.")
@attempt_options
@click.pass_obj
def draft(kata: Invocation, /, proposal: str, note: str, **flags: Any) -> None:
    """Have an agent write a proposal's change to the method, for you to read and apply."""
    project = kata.project
    found = project.proposals.get(proposal)
    if found.change_id:
        raise KataError("That proposal is applied.", f"Undo it first: kata method revert {found.change_id[:8]}")
    if any(item.kind == "comment" for item in found.evidence):
        hint = f"Apply it with `kata proposal apply {found.id[:8]}`, or word it yourself with `kata knowledge add`."
        raise KataError("That proposal quotes reviewers, whose words reach no agent until a person applies it.", hint)
    given = {"--executor": flags["executor"], "--exec": flags["command"], "--model": flags["model"]}
    worker_flags = [word for flag, value in given.items() if value for word in (flag, value)]
    usual = None if flags["executor"] or flags["command"] else usual_choice(project)
    if usual is not None:
        flags |= {"executor": usual.executor, "command": usual.command, "model": flags["model"] or usual.model}
    options = drive_options(project, **flags, rounds=None, say=kata.note)
    evidence = "\n".join(f"- {item.text:.2000}" for item in found.evidence)
    where = f"The project is in {project.work_dir}. You may read it, but not change it."
    problem = "\n\n".join(filter(None, [found.label, found.rationale, evidence, where, note]))
    try:
        change, _ = have_agent_edit(MethodCopy(project), problem, options, sandbox_settings(project))
    except Blocked as stop:
        again = ["kata", "proposal", "draft", found.id[:8], *worker_flags, "--note", "TEXT"]
        hint = f"{stop.hint}\nTo try again, with an answer or advice: {shlex.join(again)}"
        raise type(stop)(stop.message, hint, code=stop.code) from None
    found = project.method.attach(found.id, change)
    diff = project.method.diff(change)
    kata.reply({**to_json(found), "diff": diff}, f"{diff}\n\nTo make it: kata proposal apply {found.id[:8]}")
