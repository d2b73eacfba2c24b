"""`kata proposal draft`: have an agent write a proposal's change, in a scratch copy of the method."""

from typing import Any

import click

from kata import Invocation, KataError, to_json
from kata_plugins.drive.api import attempt_options, drive_options
from kata_plugins.sandbox.api import sandbox_settings
from kata_plugins.trials.method_copy import MethodCopy, have_agent_edit


@click.command()
@click.argument("proposal", metavar="ID")
@attempt_options
@click.pass_obj
def draft(kata: Invocation, /, proposal: str, **flags: Any) -> None:
    """Have an agent write a proposal's change to the method, for you to read and apply."""
    project = kata.project
    found = project.proposals.get(proposal)
    if found.change_id:
        raise KataError("That proposal is applied.", f"Undo it first: kata method revert {found.change_id[:8]}")
    options = drive_options(project, **flags, rounds=None, say=kata.note)
    evidence = "\n".join(f"- {item.text:.2000}" for item in found.evidence)
    where = f"The project is in {project.work_dir}. You may read it, but not change it."
    problem = "\n\n".join([found.label, found.rationale, evidence, where])
    change, _ = have_agent_edit(MethodCopy(project), problem, options, sandbox_settings(project))
    found = project.method.attach(found.id, change)
    diff = project.method.diff(change)
    kata.reply({**to_json(found), "diff": diff}, f"{diff}\n\nTo make it: kata proposal apply {found.id[:8]}")
