"""Prepare a drive of several runs, and record its end."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from kata import KataError, NotFound, Project, instance_of
from kata_plugins.drive.finish import follow_request, land_locally
from kata_plugins.drive.hookspecs import Scheduler, kata_scheduler
from kata_plugins.drive.loop import Loop, Roster
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.results import DriveResult, Stop, as_stop, result_of
from kata_plugins.drive.run import RunDriver
from kata_plugins.drive.stopping import stopped_by_a_person
from kata_plugins.git.api import Repository, Tree
from kata_plugins.land.api import MainCheckout
from kata_plugins.overview.api import is_stopped, presence, request_of
from kata_plugins.sandbox.api import sandbox_of
from kata_plugins.watch.api import claim_run


def drive_all(
    project: Project, run_ids: list[str], options: DriveOptions, roster: Roster | None = None
) -> list[DriveResult]:
    """Drive the runs, and return how each one ended. `roster` says which runs the drive has by now."""
    repository = repository_for(project, options)
    # The user may switch to another branch while the drive goes on.
    target = MainCheckout(project).branch() if options.land else None
    scheduler = _choose_scheduler(project, options)
    scheduler.start()
    if repository and not options.in_place:
        repository.warn_of_uncommitted_work()
    were_over = {run_id for run_id in run_ids if _is_over(project, run_id)}

    def drive(run_id: str, own: DriveOptions) -> DriveResult:
        return _drive(project, repository, scheduler, run_id, own, target)

    runs = {run_id: options.for_run(run_id) for run_id in run_ids}
    with presence(project) as own:
        results = Loop(project, options, scheduler.slots, drive, own).run(roster or runs.copy)
    _record_end(project, results, were_over)
    return results


def repository_for(project: Project, options: DriveOptions) -> Repository | None:
    """Return the project's repository. Raise a `KataError` if the drive needs worktrees and can't have them."""
    return Repository.of(project, required=options.needs_git, in_place=options.in_place)


def _is_over(project: Project, run_id: str) -> bool:
    with suppress(KataError):  # Driving a damaged run reports it.
        return project.runs.get(run_id).is_over
    return False


def _record_end(project: Project, results: list[DriveResult], were_over: set[str]) -> None:
    """Store `drive-ended` with the first run that this drive worked on and can write to, if there is one."""
    counts = Counter("blocked" if result.is_given_up else result.status for result in results)
    tally = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    for result in results:
        is_as_it_was = result.run_id in were_over and result.status in ("completed", "failed")
        if result.status != "busy" and not is_as_it_was:
            with suppress(KataError):
                project.runs.record_stop(result.run_id, "drive-ended", reason=tally)
                return


def _drive(
    project: Project,
    repository: Repository | None,
    scheduler: Scheduler,
    run_id: str,
    options: DriveOptions,
    target: str | None,
) -> DriveResult:
    """Drive one run, and land it if there is a `target`. Any error becomes its result, and stops no other run."""
    tree = Tree(project)

    def drive_here() -> None:
        nonlocal tree
        with project.runs.edit(run_id):
            pass  # A plugin may refuse any change to the run, and then no worktree should be made for it.
        if repository:
            tree = repository.tree_for(run_id, wanted=not options.in_place, start=start)
        tree = replace(tree, sandbox=sandbox_of(tree.project, run_id))
        RunDriver(tree, run_id, options).drive()

    try:
        run = project.runs.get(run_id)
        if is_stopped(project, run_id):
            raise stopped_by_a_person(run_id)
        if run.status == "pending":
            options.wait_out_pause(project, run_id)
        requests = options.requests_for(project, run) if run.target or not run.landed_in else None
        start = requests.aim(project, run_id) if requests else None
        stop = None
        while stop is None:
            if requests:
                requests.catch_up(project, run_id)
            # A person may be editing in the worktree of a run that is under review, so nothing is committed there.
            if not _is_under_review(project, run_id):
                with claim_run(project, run_id):
                    scheduler.drive(run_id, drive_here)
            if project.runs.get(run_id).status != "completed":
                raise Stop("waiting", "Its scheduler has left it unfinished.", project.runs.status(run_id).for_human)
            if requests:
                stop = follow_request(project, run_id, requests, options)
            else:
                stop = land_locally(project, run_id, target, options) if target else Stop("completed", "")
    except BaseException as error:
        stop = stopped_by_a_person(run_id) if is_stopped(project, run_id) else as_stop(error)
    return result_of(project, run_id, stop, tree, is_fleet=options.fleet)


def _is_under_review(project: Project, run_id: str) -> bool:
    has_request = request_of(project.runs.folder(run_id)) is not None
    return has_request and project.runs.get(run_id).status == "completed"


def _choose_scheduler(project: Project, options: DriveOptions) -> Scheduler:
    flags = dict(options.for_scheduler)
    answers = project.plugins.call(kata_scheduler, instance_of(Scheduler), project=project, options=flags)
    if not answers:
        raise NotFound("No plugin offers a scheduler.", "See which is off with `kata plugins list`.")
    return answers[0].value
