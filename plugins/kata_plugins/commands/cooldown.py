"""`kata cooldown`."""

import os
import re
from typing import Any

import click

from kata import Cooldown, Cycle, InvalidInput, Invocation, NotFound, Project, RunSummary, title_of
from kata_plugins.commands.api import show_proposals
from kata_plugins.commands.cooldown_screen import screen
from kata_plugins.commands.progress import progress
from kata_plugins.single_bet.api import catch_up, is_goal
from kata_plugins.wording.api import first_few

_MARKS = {"complete": "✓", "partial": "~", "abandoned": "✗", "pending": "·"}
_ARTIFACTS_SHOWN = 5
_CYCLES_NAMED = 10


def _outcomes(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    outcomes: dict[str, str] = {}
    for text in given:
        # A bet's text and a note may both hold "=", so the split is at the outcome's word.
        found = re.fullmatch(r"(.+?)=\s*((?:complete|partial|abandoned)\s*(?::.*)?)", text, re.IGNORECASE | re.DOTALL)
        if not found:
            raise click.BadParameter(f"{text!r} is not BET=complete|partial|abandoned[:note].")
        if outcomes.setdefault(found[1], found[2]) != found[2]:
            raise click.BadParameter(f"{found[1]!r} is given two outcomes.")
    return outcomes


@click.command()
@click.argument("cycle", required=False)
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    callback=_outcomes,
    metavar="BET=OUTCOME[:NOTE]",
    help="complete, partial or abandoned. Default: it follows the bet's run.",
)
@click.option("--all", "everything", is_flag=True, help="Show every proposal, run summary and table.")
@click.option("--dry-run", is_flag=True, help="Show the result and write nothing.")
@click.option("--explain", is_flag=True, help="Show who made, changed, merged and ranked each proposal.")
@click.option("--strict", is_flag=True, help="Fail, writing nothing, if any plugin has a problem.")
@click.option("--force", is_flag=True, hidden=True, expose_value=False)  # The TypeScript kata's flag. It has no effect.
@click.pass_obj
def cooldown(kata: Invocation, /, cycle: str | None, everything: bool, **given: Any) -> None:
    """Look back on the work and say what to act on. It closes the cycle, and can be repeated."""
    project, dry_run = kata.project, given["dry_run"]
    closing = project.cycles.get(cycle) if cycle is not None else _cycle_to_close(project)
    if not (dry_run or given["strict"]):
        catch_up(project, closing)
    with progress(kata, "Runs read") as show_progress:
        result = project.cooldowns.run(closing.id, **given, progress=show_progress)

    def show() -> None:
        if everything or given["explain"]:
            _show_everything(kata, result)
        else:
            kata.say(screen(project, closing, result, dry_run=dry_run))
        active = [other for other in project.cycles.all() if other.state == "active" and other.id != closing.id]
        for other in active if everything else active[-1:]:
            if not other.is_unplanned:
                kata.say(f"Cycle {other.label:.30} is still active. To close it too: kata cooldown {other.id[:8]}")
        if dry_run:
            kata.say("This was a dry run: nothing was written.")

    kata.reply(result, show)


def _cycle_to_close(project: Project) -> Cycle:
    """Return the active cycle that `begin` opened, or else the only one that is active or has all its runs over.

    With none, return the last that was closed. A goal that is under way is closed only by name.
    """
    cycles = project.cycles.all()
    active = [cycle for cycle in cycles if cycle.state == "active"]
    if begun := [cycle for cycle in active if cycle.opened_by_begin]:
        return begun[-1]
    finished = [cycle for cycle in active if all(run.run.is_over for run in project.runs.states(cycle=cycle.id))]
    candidates = finished or [cycle for cycle in active if not is_goal(cycle)]
    closed = [cycle for cycle in cycles if cycle.state == "complete"]
    if len(candidates) == 1:
        return candidates[0]
    if closed and not candidates:
        return closed[-1]
    if not active:
        raise NotFound("There is no work to look back on yet.", "Start some with `kata begin TEXT`.")
    listing = "".join(f"\n  kata cooldown {cycle.id[:8]}    # {cycle.label}" for cycle in active[:_CYCLES_NAMED])
    problem = f"{len(active)} cycles are active." if len(active) > 1 else "The goal is still under way."
    raise InvalidInput(problem, f"Name the cycle to close:{listing}", code="ambiguous")


def _show_everything(kata: Invocation, result: Cooldown) -> None:
    kata.say(f"{result.report.summary}\n")
    show_proposals(kata, result.proposals)
    _show_runs(kata, result)
    for section in result.sections:
        summary = section.summary.removeprefix(f"{section.title}: ")
        kata.say(f"\n{section.title}: {summary}".rstrip())
        if section.rows:
            kata.table(section.columns, section.rows)
    for explanation in result.explanations or ():
        kata.say(f"\n{title_of(explanation.description)} ({explanation.id[:8]}, {explanation.fate})")
        kata.say("\n".join(f"  {line}" for line in explanation.history))


def _show_runs(kata: Invocation, result: Cooldown) -> None:
    summaries = {summary.bet_id: summary for summary in result.run_summaries}
    problems = {run.bet_id: f"Damaged: {run.problem}" for run in result.damaged_runs}
    blocks = []
    for bet in result.report.bets:
        summary = summaries.get(bet.bet_id)
        lines = _summary_lines(kata, summary) if summary else [problems.get(bet.bet_id, "No run summary.")]
        if bet.landing:
            lines.append(str(bet.landing))
        mark = "!" if bet.is_unlanded else _MARKS[bet.outcome]
        blocks.append("\n    ".join([f"  {mark} {bet.label}", *lines]))
    if blocks:
        kata.say("\nRun summaries:\n" + "\n\n".join(blocks))


def _summary_lines(kata: Invocation, summary: RunSummary) -> list[str]:
    gaps = f"{summary.gap_count} ({summary.gaps_by_severity})" if summary.gap_count else "0"
    confidence = "no decisions recorded" if summary.avg_confidence is None else f"{summary.avg_confidence:.0%}"
    stages = f"{summary.stages_completed}/{summary.stages_total}"
    lines = [f"Stages: {stages} completed  |  Gaps: {gaps}  |  Avg confidence: {confidence}"]
    project = kata.project
    folder = f"{project.kata_dir}/runs/{summary.run_id}".removeprefix(f"{project.work_dir}{os.sep}")
    paths = first_few((f"{folder}/{path}" for path in summary.artifact_paths), _ARTIFACTS_SHOWN)
    return lines + [f"{'' if index else 'Artifacts:':10} {path}" for index, path in enumerate(paths)]
