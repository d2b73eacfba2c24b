"""`kata run land`, `kata cycle land`, `kata run diff` and `kata run clean`."""

import click

from kata import Blocked, Invocation, KataError
from kata_plugins.commands.api import require_a_person
from kata_plugins.git.api import run_diff
from kata_plugins.land.clean import clean
from kata_plugins.land.cycle import NotLanded, land_all
from kata_plugins.land.merge import Landed, land

_squash = click.option("--squash", is_flag=True, help="Make one ordinary commit, not a merge commit.")
_rework = click.option("--rework", is_flag=True, help="At a conflict or a failed check, send the run back.")


@click.command("land")
@click.argument("run")
@_squash
@_rework
@click.pass_obj
def land_run(kata: Invocation, run: str, squash: bool, rework: bool) -> None:
    """Merge a completed run's branch, if its checks pass on the result. Exits 3 if not."""
    require_a_person("land work")
    landed = land(kata.project, run, squash=squash, rework=rework)
    kata.reply(landed, str(landed))


@click.command("land")
@click.argument("cycle")
@_squash
@_rework
@click.pass_obj
def land_cycle(kata: Invocation, cycle: str, squash: bool, rework: bool) -> None:
    """Land a cycle's runs, each after its prerequisites. Exits 3 if any is left."""
    require_a_person("land work")
    landed, refused = land_all(kata.project, cycle, squash=squash, rework=rework, say=kata.note)
    results: list[Landed | NotLanded] = [*landed, *refused]
    text = "\n".join(f"{one.run_id[:8]}  {line}" for one in results for line in str(one).splitlines() if line)
    if refused:
        kind = Blocked if all(one.is_blocked for one in refused) else KataError
        raise kind(f"Not every run has landed.\n{text}", code="land-stopped", landed=landed, refused=refused)
    kata.reply({"landed": landed, "refused": refused}, text or "There is no run to land.")


@click.command("diff")
@click.argument("run")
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
