"""`kata plan`."""

import re
from pathlib import Path
from textwrap import shorten
from typing import Any

import click

from kata import Blocked, Budget, Invocation, KataError, NotFound, Project, blank_cycle, new_bet, read_text
from kata_plugins.commands.api import pr_option
from kata_plugins.drive.api import drive_new_run, in_place_option, start_by_hand, watch_option, worker_options
from kata_plugins.forge.api import read_issue
from kata_plugins.single_bet.api import PLAN_KATA, is_goal

_PLANNING_APPETITE = 10
_NAME_WIDTH = 60


@click.command()
@click.argument("text", metavar="GOAL", required=False)
@click.option("--body-file", type=click.Path(dir_okay=False, path_type=Path), help="The goal, or more about it.")
@worker_options
@pr_option
@watch_option
@in_place_option
@click.pass_obj
def plan(kata: Invocation, /, text: str | None, body_file: Path | None, **flags: Any) -> None:
    """Split GOAL into bets, in a plan for you to approve.

    A bet is a piece of work that can be merged alone. GOAL is text, an issue ('#12' or its URL), or the id of a
    finished spike. With --executor, --exec or --watch, a worker writes the plan. Otherwise this prints instructions
    for your own agent. Repeat the command to resume.
    """
    from kata_plugins.plan.approval import next_command
    from kata_plugins.plan.goal import goal_of
    from kata_plugins.plan.progress import progress_of

    project = kata.project
    body = read_text(kata.cwd / body_file) if body_file else ""
    if not ((text or "").strip() or body.strip()):
        raise click.UsageError("Give the goal as text, or with --body-file.")
    if project.store.definitions.kata(PLAN_KATA) is None:
        raise NotFound(f"This project has no kata '{PLAN_KATA}'.", "To install it, run: kata method upgrade")

    def start() -> str:
        return _planning_run(kata, text or "", body)

    if not (flags["executor"] or flags["command"] or flags["watch"]):
        brief = start_by_hand(kata, start, flags)
        run_id = brief.run_id
        if brief.scope != "run":
            return kata.reply(brief, str(brief))
    else:
        try:
            run_id = drive_new_run(kata, start, flags).run_id
        except Blocked as stop:
            if "kata approve plan-" in str(stop.details.get("forHuman")):
                stop.hint = "Approving the plan makes its bets, and prints the command that drives them."
            raise
    goal = goal_of(project, run_id)
    if goal is None or goal.plan is None:
        hint = f"Have it written again: kata run rework {run_id[:8]} --to plan --reason TEXT"
        raise KataError("The planning has ended, and no plan was approved.", hint, code="wrong-state")
    is_met = all(line.state == "proved" for line in progress_of(goal).acceptance)
    commands = [] if is_met else [next_command(goal)]
    reply = {"status": "complete", "scope": "run", "runId": run_id, "next": commands}
    state = "The goal is met: every acceptance line is proved." if is_met else "The plan is approved."
    return kata.reply(reply, " Next: ".join([state, *commands]))


def _planning_run(kata: Invocation, text: str, body: str) -> str:
    """Return the run that plans this goal, in a cycle of its own. If the goal is under way, that is its run."""
    project, issues = kata.project, []
    if issue := read_issue(project, text, kata.note):
        text, body, issues = issue.title, f"{issue.body}\n\n{body}", [issue.ref]
    elif spike := _result_of_spike(project, text):
        text, body = spike[0], f"{spike[1]}\n\n{body}"
    elif not text.strip():
        text = body.strip().partition("\n")[0].lstrip("# ")
    choice = project.cycles.choose_kata(PLAN_KATA)
    bet = new_bet(text, body=body, issues=issues, appetite=_PLANNING_APPETITE, kata=choice)
    with project.cycles.edit() as editor:
        bet, cycles = editor.masked(bet), project.cycles.all()
        for other in (cycle.bets[0] for cycle in cycles if cycle.state == "active" and is_goal(cycle)):
            is_same = other.issue_refs == issues if issues else other.prompt == bet.prompt
            if is_same and other.run_id and project.runs.get(other.run_id).status != "failed":
                return other.run_id
        name = shorten(bet.label, _NAME_WIDTH, placeholder="...").strip(".") or None
        cycle = blank_cycle(cycles, name, Budget(), None).replace(state="active")
        return editor.add_bets(cycle, [bet]).bets[0].run_id or ""


def _result_of_spike(project: Project, text: str) -> tuple[str, str] | None:
    """If the text names a run, return that run's bet, and what its last stage concluded."""
    if not re.fullmatch(r"[0-9a-f]{8}[0-9a-f-]*|latest", text.strip()):
        return None
    folder = project.runs.folder(text.strip())
    run = folder.run()
    files = folder.summing_up(run.stage_sequence[-1])
    if run.status != "completed" or not files:
        message = f"Run {run.id[:8]} has no result to plan from."
        raise KataError(message, f"See `kata run status {run.id[:8]}`.", code="run-unfinished")
    return run.bet_prompt, "\n\n".join(["An earlier run has looked into this, and concluded:", *map(read_text, files)])
