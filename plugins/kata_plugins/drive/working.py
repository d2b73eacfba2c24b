"""Have the executor make one attempt, and tell the work's faults from the environment's."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kata import KataError, Manifest, warn
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.progress import has_asked
from kata_plugins.drive.read_only import ReadOnlyStep
from kata_plugins.executors.api import Assignment, Executor, WorkReport
from kata_plugins.git.api import MESSAGE_FILE, Git, Tree
from kata_plugins.outbox.api import collect_outbox
from kata_plugins.sandbox.api import remove_links
from kata_plugins.watch.api import watch_attempt
from kata_plugins.wording.api import name_few

_LINES_SHOWN = 10
_LONGEST_PROBLEM = 4000


class Outcome(NamedTuple):
    report: WorkReport
    #: If the attempt met a rate limit and does not count, this says how long the drive waits.
    waiting: str | None = None


class _Before(NamedTuple):
    """How the files stood before an attempt."""

    #: For a build, the id of the run's tree.
    files: str | None
    #: The uncommitted files of the main checkout.
    in_main: dict[str, tuple[int, int] | None]


def work(tree: Tree, assignment: Assignment, options: DriveOptions, on_report: Callable[[WorkReport], None]) -> Outcome:
    """Make one attempt, and store how it ended. Raise a `KataError` if the environment is at fault.

    `on_report` gets the executor's report in either case.
    """
    project, manifest = tree.project, assignment.manifest
    executor = options.worker_for(manifest.stage).executor
    is_building = project.config.stage_kind(manifest.stage or "") == "build"
    before = _Before(Git(project.work_dir).tree_id() if is_building else None, tree.changes_in_main())
    state = project.runs.state(manifest.run_id)
    read_only = None if assignment.grants.edits else ReadOnlyStep(tree, state.id, assignment.log.parent)
    head, snapshot = tree.head(), read_only.begin() if read_only and tree.branch else None
    report, seconds = _execute(tree, assignment, executor)
    on_report(report)
    if not (read_only and snapshot):
        tree.take_back_workers_commits(head, assignment.output_dir / MESSAGE_FILE)
    elif undone := read_only.end(snapshot):
        files = name_few(undone.paths, _LINES_SHOWN) or "the branch"
        warn(f"What changed during a review was undone: {files}. {read_only.how_to_recover(undone)}")
        problem = f"You may change no file here, so your changes were undone: {files}. Describe them in your output."
        report = report.replace(problem=f"{report.problem or problem}\nThe undone changes are in {undone.ref}.")

    def store_ending(problem: str | None) -> None:
        reason = problem and project.store.masked(problem)[:_LONGEST_PROBLEM].encode(errors="replace").decode()
        ending = {"ok": problem is None, "reason": reason, "duration_ms": round(seconds * 1000)}
        worker = {"executor": executor.name, "model": assignment.model}
        # The work may have been sent back meanwhile, and the attempt does not count for the new round.
        place = {"round": state.run.round, **state.step_ref(manifest.stage, manifest.flavor, manifest.step_ref).place}
        with project.runs.edit(state.id) as editor:
            editor.emit("attempt-ended", attempt=assignment.attempt, **worker, **ending, **place)

    if options.cancel.is_set():
        store_ending("The drive was interrupted.")
        return Outcome(report)
    if report.problem is not None and report.retry_after is not None:
        return Outcome(report, options.pause.begin(report.problem, report.retry_after, options.max_wait))
    if report.fatal:
        raise options.pause.halt(f"The worker ({executor.name}) can't run: {report.problem}")
    options.pause.end()
    try:
        is_last = assignment.attempt >= options.attempts
        report = report.replace(problem=_problem_with(tree, manifest, report, before, is_last=is_last))
    except KataError as error:
        store_ending(error.message)
        raise
    store_ending(report.problem)
    return Outcome(report)


def _execute(tree: Tree, assignment: Assignment, executor: Executor) -> tuple[WorkReport, float]:
    """Run the executor under watch, and record what it spent and noted. Return its report and its seconds."""
    project, manifest = tree.project, assignment.manifest
    with watch_attempt(project, manifest.run_id):
        for folder in (assignment.log.parent, assignment.output_dir):
            folder.mkdir(parents=True, exist_ok=True)  # `git clean` may have removed it since it was made.
        started = time.monotonic()
        try:
            report = executor.run(assignment)
        finally:
            if assignment.sandbox:
                remove_links(assignment.output_dir)
        seconds = time.monotonic() - started
    if any(amount is not None for amount in (report.input_tokens, report.output_tokens, report.cost)):
        project.usage.record(
            manifest.run_id,
            input_tokens=report.input_tokens or 0,
            output_tokens=report.output_tokens or 0,
            cost=report.cost,
            stage=manifest.stage,
            flavor=manifest.flavor,
            step=manifest.step_ref,
        )
    collect_outbox(project, manifest)
    return report, seconds


def _problem_with(tree: Tree, manifest: Manifest, report: WorkReport, before: _Before, *, is_last: bool) -> str | None:
    """Return why the attempt failed, if it did. Raise a `KataError` if that was no fault of the worker's.

    A worker that was denied something can often do without it, so that is an error only in its last attempt.
    """
    tree.require_intact()
    folder = tree.project.work_dir
    changed_in_main = [file for file, stamp in tree.changes_in_main().items() if before.in_main.get(file, ()) != stamp]
    is_building = tree.project.config.stage_kind(manifest.stage or "") == "build"
    has_built_nothing = (
        is_building and bool(changed_in_main or report.denials) and Git(folder).tree_id() == before.files
    )
    is_unfinished = report.problem or has_built_nothing or _lacks_an_output(manifest)
    if report.denials and is_unfinished and not has_asked(tree.project, manifest.run_id):
        denials = "".join(f"\n  - {denial}" for denial in report.denials[:_LINES_SHOWN])
        text = f"The attempt did not finish its work, and the worker was denied permission:{denials}"
        if is_last:
            raise KataError(text, "\nGrant what the work needs in that program's settings.", code="environment")
        return f"{text}\nDo the work with what is permitted, or ask a person.\n{report.problem or ''}".strip()
    if changed_in_main:
        text = (
            f"During the attempt, files of the main checkout were changed: {name_few(changed_in_main, _LINES_SHOWN)}."
        )
        warn(f"{text} If the worker did that, they are not on branch {tree.branch}.")
        if has_built_nothing and report.problem is None:
            return f"{text} Nothing changed in {folder}, where the work belongs."
    return report.problem


def _lacks_an_output(manifest: Manifest) -> bool:
    return any(one.required and not one.recorded and not Path(one.path).exists() for one in manifest.outputs or ())
