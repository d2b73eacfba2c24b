"""`kata status`."""

import click

from kata import Invocation, Project
from kata_plugins.commands.api import show_run_notes, show_runs, show_waiting
from kata_plugins.overview.api import Overview, RunRow, has_had_worker, overview


@click.command()
@click.option("--watch", is_flag=True, help="Keep it up to date until Ctrl-C.")
@click.option("--interval", type=click.FloatRange(min=0.05), default=1, help="Seconds between looks. Default: 1.")
@click.pass_obj
def status(kata: Invocation, watch: bool, interval: float) -> None:
    """Show what waits for a person, and how the runs stand."""
    if watch and kata.json:
        raise click.UsageError("--json gives one document, so it can't be combined with --watch.")
    if watch:
        from kata_plugins.commands import watch as board

        overview(kata.project)  # With no project there is nothing to wait for.
        board.watch(kata, _report, interval)
    else:
        _report(kata)


def _report(kata: Invocation) -> None:
    found = overview(kata.project)
    kata.reply(found, lambda: _show(kata, found))


def _how_to_merge(project: Project, run: RunRow) -> str | None:
    """Return what a person does next with a run that is finished and not merged."""
    work = f"{run.title} ({run.proof.proof})" if run.proof else run.title
    if run.status == "completed" and run.pull_request and run.pull_request.state == "open":
        command = "drive" if has_had_worker(project.runs.folder(run.id)) else "land"
        return f"Waits for review: {work}\n    {run.pull_request.url}\n    kata run {command} {run.short_id}"
    return f"Waits to land: {work}\n    kata run land {run.short_id}" if run.waits_to_land else None


def _show(kata: Invocation, found: Overview) -> None:
    to_merge = list(filter(None, (_how_to_merge(kata.project, run) for run in found.runs)))
    if found.waiting_for_human or not to_merge:
        show_waiting(kata, found.waiting_for_human)
    for text in to_merge:
        kata.say(text)
    kata.say()
    for goal in found.goals or ():
        kata.say(f"{goal}\n")
    cycle = found.active_cycle
    others = sorted({run.cycle_id for run in found.runs if cycle and run.cycle_id != cycle.id})
    others = [other[:8] for other in others if kata.project.store.cycle(other).state == "active"]
    if cycle and (others or not cycle.unplanned):
        kata.say(f"Cycle {cycle.name or cycle.id[:8]} is {cycle.state}. Bets: {cycle.bets}.")
    if others:
        kata.say(f"Also active, and listed here: {', '.join(others)}.")
    if found.runs:
        show_runs(kata, found.runs)
        show_run_notes(kata, found.runs)
    elif cycle is None:
        kata.say("No work is under way. Start some with `kata begin TEXT`.")
    kata.say(f"\nLearnings: {found.knowledge.total}.")
