"""`kata land`, `kata cycle land`, `kata run diff` and `kata run clean`."""

from collections.abc import Callable
from typing import Any

import click

from kata import Blocked, Invocation, KataError
from kata_plugins.briefs.api import only_run
from kata_plugins.commands.api import any_run_argument, pr_option, require_a_person
from kata_plugins.git.api import run_diff
from kata_plugins.land.clean import clean
from kata_plugins.land.cycle import NotLanded, land_all
from kata_plugins.land.merge import Landed, land
from kata_plugins.land.settings import wants_request

_squash = click.option("--squash", is_flag=True, help="Make one ordinary commit, not a merge commit.")
_rework = click.option("--rework", is_flag=True, help="At a conflict, a failed check or a review, send the run back.")


@click.command("land")
@click.argument("run", required=False)
@click.option("--only-commit", hidden=True, help="Land only if the branch is at this commit. `kata ui` passes it.")
@_squash
@_rework
@pr_option
@click.pass_obj
def land_run(kata: Invocation, /, run: str | None, **flags: Any) -> None:
    """Merge a completed run's branch if its checks pass, or open its pull request. Exits 3 if refused.

    RUN is an id, its start or `latest`. Leave it out if only one run can be meant.
    """
    landed = _lander(kata, **flags)(only_run(kata.project, run, to_land=True))
    lines = [str(landed)]
    if landed.pull_request and landed.pull_request.state == "open":
        lines.append(f"After a review, CI or the merge: kata land {landed.run_id[:8]} --rework")
    kata.reply(landed, "\n".join(lines))


@click.command("land")
@click.argument("cycle")
@_squash
@_rework
@pr_option
@click.pass_obj
def land_cycle(kata: Invocation, /, cycle: str, **flags: Any) -> None:
    """Land a cycle's runs, each after its prerequisites. Exits 3 if any is left."""
    landed, refused = land_all(kata.project, cycle, _lander(kata, **flags), say=kata.note)
    results: list[Landed | NotLanded] = [*landed, *refused]
    text = "\n".join(f"{one.run_id[:8]}  {line}" for one in results for line in str(one).splitlines() if line)
    if refused:
        kind = Blocked if all(one.is_blocked for one in refused) else KataError
        raise kind(f"Not every run has landed.\n{text}", code="land-stopped", landed=landed, refused=refused)
    kata.reply({"landed": landed, "refused": refused}, text or "There is no run to land.")


def _lander(
    kata: Invocation, *, squash: bool, rework: bool, pr: bool | None, only_commit: str | None = None
) -> Callable[[str], Landed]:
    from kata_plugins.land.pulls.requests import Requests

    require_a_person("land work")
    project = kata.project
    requests = Requests(project, say=kata.note)

    def land_one(run: str) -> Landed:
        if not wants_request(project.config, pr, project.runs.get(run)):
            return land(project, run, squash=squash, rework=rework, only_commit=only_commit)
        if squash:
            raise click.UsageError("--squash is for a local merge. Whoever merges a pull request chooses how.")
        return requests.land(project, run, rework=rework, only_commit=only_commit)

    return land_one


@click.command("diff")
@any_run_argument
@click.pass_obj
def diff_run(kata: Invocation, run: str) -> None:
    """Show a run's change, with what is not committed yet."""
    change = run_diff(kata.project, run)
    kata.reply(change, change.patch or "The run has changed nothing.")


@click.command("clean")
@click.pass_obj
def clean_runs(kata: Invocation) -> None:
    """Remove the worktrees whose work has landed. Branches are kept."""
    trees = clean(kata.project)
    kata.reply(trees, "\n".join(map(str, trees)) or "No run has a worktree.")
