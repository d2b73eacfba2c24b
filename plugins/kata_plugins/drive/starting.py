"""Start a run for a command such as `kata begin`: by hand, or with a worker.

Each function is given `start`, which makes the run. It is called after the checks, so a mistake leaves no bet behind.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kata import Invocation
from kata_plugins.briefs.api import Brief, next_work
from kata_plugins.commands.api import require_a_person
from kata_plugins.land.api import wants_request

if TYPE_CHECKING:
    from kata_plugins.drive.results import DriveResult


def start_by_hand(kata: Invocation, start: Callable[[], str], flags: dict[str, Any]) -> Brief:
    """Return the run's first work. Work for a pull request begins in a worktree, since it needs a branch."""
    project = kata.project
    if given := [name for name, value in flags.items() if name != "pr" and value is not None and value is not False]:
        raise click.UsageError(f"--{given[0].replace('_', '-')} needs --executor or --exec.")
    if not wants_request(project.config, flags["pr"]):
        return next_work(project, start())
    from kata_plugins.git.api import Repository
    from kata_plugins.land.api import Requests

    require_a_person("open a pull request")
    repository, requests = Repository.of(project, required=True), Requests(project, say=kata.note)
    requests.require_ready()
    run_id = start()
    if repository:
        repository.warn_of_uncommitted_work()
        tree = repository.tree_for(run_id, wanted=True, start=requests.aim(project, run_id))
        next_work(tree.project, run_id)
    return next_work(project, run_id)


def drive_new_run(kata: Invocation, start: Callable[[], str], flags: dict[str, Any]) -> DriveResult:
    """Drive the run on a branch, and raise unless it is completed."""
    from kata_plugins.drive.driving import drive_to_the_end, options_for_runs, runs_to_confine
    from kata_plugins.drive.schedule import repository_for
    from kata_plugins.drive.stopping import resume_if_stopped

    project = kata.project
    options = options_for_runs(project, [], **flags, worktree=not flags["in_place"], say=kata.note)
    repository_for(project, options)
    runs_to_confine(project, [], options)
    if requests := options.requests_for(project, None):
        require_a_person("open a pull request")
        requests.require_ready()
    run_id = start()
    resume_if_stopped(project, run_id)
    [result] = drive_to_the_end(project, [run_id], options)
    return result
