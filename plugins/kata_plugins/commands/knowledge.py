"""`kata knowledge`."""

from typing import Any

import click

from kata import CommandGroup, Invocation, plain_text
from kata_plugins.commands.api import CONFIDENCE, Word
from kata_plugins.commands.repeats import record_id

_tier_option = click.option("--tier", type=Word("step", "flavor", "stage", "category", "agent"))


@click.group(cls=CommandGroup)
def knowledge() -> None:
    """Add to, search and prune what the project has learned."""


@knowledge.command()
@click.argument("content", metavar="TEXT")
@click.option(
    "--category", default="general", show_default=True, help="Shown in the steps that list it. `general` is in all."
)
@click.option("--stage", help="Or aim it at the prompts of one stage, flavor or step type.")
@click.option(
    "--files", metavar="PATTERN", multiple=True, help="Only for bets that touch such files, as in .gitignore."
)
@click.option("--confidence", type=CONFIDENCE, default=0.5, show_default=True)
@_tier_option
@click.pass_obj
def add(kata: Invocation, /, **given: Any) -> None:
    """Store a learning."""
    project = kata.project
    with record_id(project, "learning", given) as chosen:
        learning = chosen.stored_in(project.store.learnings) or project.knowledge.add(**given, id=chosen.value)
        kata.reply(learning, f"Stored learning {learning.id}.")


@knowledge.command()
@click.option("--category")
@click.option("--stage", help="The stage, flavor or step type that it is aimed at.")
@click.option("--min-confidence", type=CONFIDENCE, default=0)
@_tier_option
@click.pass_obj
def query(kata: Invocation, /, **given: Any) -> None:
    """List learnings, the most confident first."""
    found = kata.project.knowledge.query(**given)
    rows = (
        [one.id[:8], one.category, _scope(one.stage_type, one.files), f"{one.confidence:.0%}", one.content]
        for one in found
    )
    kata.reply(
        found, lambda: kata.table(["Id", "Category", "For", "Confidence", "Learning"], rows, empty="No learnings.")
    )


@knowledge.command()
@click.pass_obj
def stats(kata: Invocation) -> None:
    """Count the learnings."""
    found = kata.project.knowledge.stats()
    lines = [f"Learnings: {found.total}. Mean confidence: {found.average_confidence:.0%}."]
    kata.reply(found, "\n".join(lines + [f"  {top.category}: {top.count}" for top in found.top_categories]))


@knowledge.command()
@click.option("--stage", help="The stage, flavor or step type that it is aimed at.")
@click.option("--interactive", is_flag=True, help="Ask of each whether to archive it.")
@click.pass_obj
def review(kata: Invocation, stage: str | None, interactive: bool) -> None:
    """List learnings to prune, the most doubtful first."""
    learnings = kata.project.knowledge
    for one in learnings.review(stage=stage) if interactive else ():
        question = f"{one.learning.content}\n{one.doubt or ''} Archive it?"
        if click.confirm(plain_text(question), err=True):
            learnings.archive([one.learning.id])
    found = learnings.review(stage=stage)

    def show() -> None:
        for one in found:
            learning = one.learning
            facts = f"{_scope(learning.stage_type or learning.category, learning.files)}, {learning.confidence:.0%}"
            kata.say(
                f"{learning.id[:8]}  {learning.created_at.astimezone():%Y-%m-%d}  {facts}  {one.doubt or ''}".rstrip()
            )
            kata.say(f"    {learning.content}")
        kata.say("To prune: kata knowledge archive ID..." if found else "No learnings.")

    kata.reply(found, show)


@knowledge.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Bring them back.")
@click.pass_obj
def archive(kata: Invocation, ids: tuple[str, ...], undo: bool) -> None:
    """Keep learnings out of prompts and cooldowns."""
    found = kata.project.knowledge.archive(ids, undo=undo)
    kata.reply(found, "\n".join(f"{'Restored' if undo else 'Archived'} {one.id[:8]}: {one.content}" for one in found))


def _scope(place: str | None, files: list[str] | None) -> str | None:
    return ", ".join(filter(None, [place, *(files or ())])) or None
