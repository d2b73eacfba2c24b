"""Have the executor make one attempt, and tell the work's faults from the environment's."""

import time
from pathlib import Path
from typing import NamedTuple

from kata import KataError, Manifest, warn
from kata_plugins.checks.api import project_checks
from kata_plugins.drive.baseline import store_failing_checks
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.preflight import preflight
from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.git.api import Git, Tree
from kata_plugins.outbox.api import collect_outbox
from kata_plugins.sandbox.api import remove_links

_LINES_SHOWN = 10


class Outcome(NamedTuple):
    report: WorkReport
    #: If the attempt met a rate limit and does not count, this says how long the drive waits.
    waiting: str | None = None


def work(tree: Tree, assignment: Assignment, options: DriveOptions) -> Outcome:
    """Make one attempt. Raise a `KataError` if the environment is at fault."""
    project, manifest = tree.project, assignment.manifest
    name = options.worker_for(manifest.stage).executor.name
    is_building = project.config.stage_kind(manifest.stage or "") == "build"
    files, in_main = Git(project.work_dir).tree_id() if is_building else None, tree.changes_in_main()
    if is_building and tree.main is not None:
        _note_failing_checks(tree, assignment)
    report = _execute(tree, assignment, options)
    if options.cancel.is_set():
        return Outcome(report)
    if report.problem is not None and report.retry_after is not None:
        return Outcome(report, options.pause.begin(report.problem, report.retry_after, options.max_wait))
    if report.fatal:
        raise options.pause.halt(f"Executor {name} can't work: {report.problem}")
    options.pause.end()
    tree.require_intact()

    strays = [file for file, stamp in tree.changes_in_main().items() if in_main.get(file, ()) != stamp]
    has_built_nothing = is_building and bool(strays or report.denials) and Git(project.work_dir).tree_id() == files
    if report.denials and (report.problem or has_built_nothing or _lacks_an_output(manifest)):
        denials = "".join(f"\n  - {denial}" for denial in report.denials[:_LINES_SHOWN])
        raise KataError(
            f"The attempt failed, as executor {name} was denied permission:{denials}",
            "\nGrant what the work needs in that program's settings.",
            code="environment",
        )
    if strays:
        text = f"During the attempt, files of the main checkout were changed: {', '.join(strays[:_LINES_SHOWN])}."
        warn(f"{text} If the worker did that, they are not on branch {tree.branch}.")
        if has_built_nothing and report.problem is None:
            report = report.replace(problem=f"{text} Nothing changed in {project.work_dir}, where the work belongs.")
    return Outcome(report)


def _note_failing_checks(tree: Tree, assignment: Assignment) -> None:
    """Store which checks the preflight found failing."""
    failures = preflight(tree, assignment.env, is_untried=False)
    failing = [command for command in project_checks(tree.project) if f"\n`{command}` " in f"\n{failures}"]
    if failing:
        store_failing_checks(tree.project, assignment.manifest.run_id, failing)


def _lacks_an_output(manifest: Manifest) -> bool:
    return any(one.required and not one.recorded and not Path(one.path).exists() for one in manifest.outputs or ())


def _execute(tree: Tree, assignment: Assignment, options: DriveOptions) -> WorkReport:
    project, manifest = tree.project, assignment.manifest
    executor = options.worker_for(manifest.stage).executor
    with project.runs.watch(manifest.run_id):
        started = time.monotonic()
        try:
            report = executor.run(assignment)
        finally:
            if assignment.sandbox:
                remove_links(assignment.output_dir)
        seconds = time.monotonic() - started
    if not report.fatal and report.retry_after is None:
        problem = "The drive was interrupted." if options.cancel.is_set() else report.problem
        project.steps.end_attempt(
            manifest, executor=executor.name, attempt=assignment.attempt, seconds=seconds, problem=problem
        )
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
    return report
