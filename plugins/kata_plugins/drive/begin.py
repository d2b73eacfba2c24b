"""`kata begin`: one command from a sentence to its first step, or to a tested branch."""

from pathlib import Path
from typing import Any

import click

from kata import Invocation, NotFound, Project, read_text
from kata_plugins.commands.api import pr_option
from kata_plugins.drive.flags import in_place_option, watch_option, worker_options
from kata_plugins.drive.starting import drive_new_run, start_by_hand
from kata_plugins.forge.api import read_issue
from kata_plugins.single_bet.api import begin_bet

_DEFAULT_KATA = "quick"


@click.command()
@click.argument("text")
@click.option(
    "--kata",
    "kata_name",
    help=f"A way to work, from .kata/katas/, such as bug-fix. Default: {_DEFAULT_KATA}.",
)
@click.option("--check", "checks", multiple=True, metavar="CMD", help="The work must pass this too. May be repeated.")
@click.option("--title", help="What tables and headings show. Default: the first line.")
@click.option("--body-file", type=click.Path(dir_okay=False, path_type=Path), help="More text for the worker.")
@click.option("--issue", "issues", multiple=True, metavar="REF", help="An issue that it is for. May be repeated.")
@click.option("-a", "--appetite", type=click.FloatRange(0, 100), help="Percent of the budget. Default: 10, if free.")
@worker_options
@pr_option
@watch_option
@in_place_option
@click.pass_obj
def begin(kata: Invocation, /, text: str, kata_name: str | None, body_file: Path | None, **given: Any) -> None:
    """Start a run for TEXT, and print what to do.

    TEXT may be an issue, as '#12' or its URL. With --executor, --exec or --watch, an agent does it on a branch.
    Repeating it resumes the run.
    """
    project = kata.project
    bet = {name: given.pop(name) for name in ("checks", "title", "issues", "appetite")}
    bet |= {"body": read_text(kata.cwd / body_file) if body_file else None, "kata": kata_name or _default_kata(project)}
    if given["executor"] or given["command"] or given["watch"]:
        return _drive(kata, text, bet, given)
    brief = start_by_hand(kata, lambda: _begin(kata, text, bet), given)
    return kata.reply(brief, str(brief))


def _begin(kata: Invocation, text: str, bet: dict[str, Any]) -> str:
    """Return the run for the text, or for the issue that the text names."""
    issue = read_issue(kata.project, text, kata.note)
    if issue:
        body = "\n\n".join(filter(None, [issue.body, bet["body"]]))
        text, bet = issue.title, bet | {"body": body, "issues": [issue.ref, *bet["issues"]], "is_issue": True}
    return begin_bet(kata.project, text, **bet).run_id or ""


def _default_kata(project: Project) -> str:
    if not (project.kata_dir / "katas" / f"{_DEFAULT_KATA}.json").exists():
        hint = "Name one with --kata. If the methodology has it, `kata method upgrade` adds it."
        raise NotFound(f"This project has no kata '{_DEFAULT_KATA}'.", hint)
    return _DEFAULT_KATA


def _drive(kata: Invocation, text: str, bet: dict[str, Any], flags: dict[str, Any]) -> None:
    from kata_plugins.report.api import run_report

    result = drive_new_run(kata, lambda: _begin(kata, text, bet), flags)
    project, run_id = kata.project, result.run_id
    reply: dict[str, Any] = {"status": "complete", "scope": "run", "runId": run_id, "branch": result.branch}
    reply |= {"report": run_report(project, run_id), "proof": result.proof, "forHuman": []}
    if result.next:
        reply["next"] = [result.next]
    elif result.pull_request:
        reply["pullRequest"] = result.pull_request
    elif result.branch:
        reply["forHuman"] = [f"kata land {run_id[:8]}"]
    kata.reply(reply, f"To read the whole report: kata run report {run_id[:8]}\n{result}")
