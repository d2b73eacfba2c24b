"""`kata stats`."""

import click

from kata import Cooldown, Cycle, Invocation, Project, RunFolder
from kata_plugins.delivery.api import TITLE, as_they_stand, delivery_section
from kata_plugins.stats.table import CycleStats, as_section


@click.command()
@click.option("--cycle", metavar="CYCLE", help="Only this cycle.")
@click.pass_obj
def stats(kata: Invocation, cycle: str | None) -> None:
    """Show the share of bets that were merged as delivered, and how each step went, cycle by cycle."""
    project = kata.project
    cycles = project.cycles.all() if cycle is None else [project.cycles.get(cycle)]
    started = sorted((one for one in cycles if one.state != "planning"), key=lambda one: one.created_at)
    cooldowns = [_cooldown(project, one) for one in started]
    delivered = delivery_section(as_they_stand(project.kata_dir, cooldowns))
    section = as_section(list(map(CycleStats.of_cooldown, cooldowns)))

    def show() -> None:
        kata.say(delivered.summary if delivered else f"{TITLE}: unknown, since no run has made a branch to merge.")
        if delivered and delivered.rows:
            kata.say("")
            kata.table(delivered.columns, delivered.rows)
        kata.say("")
        if section.rows or not section.summary:
            kata.table(section.columns, section.rows, empty="No step has been tried yet.")
        if section.summary:
            kata.say(section.summary)

    kata.reply({"delivery": delivered.data if delivered else None, **section.data}, show)


def _cooldown(project: Project, cycle: Cycle) -> Cooldown:
    """Return the stored cooldown or, if there is none or a run has logged something since, a dry run."""
    stored = project.cooldowns.get(cycle.id) if cycle.state == "complete" else None
    if stored is not None:
        folders = [RunFolder(project.kata_dir / "runs" / run.run_id) for run in stored.run_summaries]
        logs = [log for folder in folders for log in (folder.event_log, folder.usage_log) if log.exists()]
        if all(log.stat().st_mtime <= stored.generated_at.timestamp() for log in logs):
            return stored
    return project.cooldowns.run(cycle.id, dry_run=True)
