"""`--dry-run`: describe what a drive would do first, without changing anything."""

import shlex
from typing import Any

from kata import Blocked, Project
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.schedule import repository_for
from kata_plugins.git.api import Repository
from kata_plugins.sandbox.api import sandbox_of


def preview(project: Project, run_ids: list[str], options: DriveOptions) -> dict[str, Any]:
    repository = repository_for(project, options)
    runs = [_run(project, repository, run_id, options.for_run(run_id)) for run_id in run_ids]
    lines = [
        f"Executor: {options.executor.name} {shlex.join(options.arguments)}".rstrip()
        + f", with {options.attempts} attempt(s) of {options.timeout:g} s at each step.",
        *(
            f"In {stage}: {' '.join([worker.executor.name, *worker.arguments])}"
            + (f", with model {worker.model}." if worker.model else ".")
            for stage, worker in options.stages.items()
        ),
        *(
            f"{run['runId'][:8]} {run['title']}, {'on branch ' + run['branch'] if run['branch'] else 'in place'}"
            f"{', sandboxed' if run['sandboxed'] else ''}"
            f"{', by ' + run['executor'] if run['runId'] in options.by_run else ''}. "
            f"Stages left: {', '.join(run['stagesLeft']) or 'none'}. {run['first']}"
            for run in runs
        ),
        "This was a dry run: nothing was done.",
    ]
    return {
        "dryRun": True,
        "executor": options.executor.name,
        "arguments": options.arguments,
        "runs": runs,
        "summary": lines,
    }


def _run(project: Project, repository: Repository | None, run_id: str, options: DriveOptions) -> dict[str, Any]:
    folder, manifest = project.runs.folder(run_id), project.steps.next(run_id)
    run = folder.run()
    first = manifest.message or f"Step {manifest.step} of flavor {manifest.flavor} is ready."
    try:
        if not run.is_over:
            project.usage.check(run_id)
    except Blocked as spent:
        first = spent.message
    stays = options.in_place or run.is_over or run.work_dir not in (None, ".")
    has_branch = repository and (repository.branch_of(run) or not stays)
    left = [stage for stage in run.stage_sequence if folder.stage(stage).status in ("pending", "running")]
    return {
        "runId": run_id,
        "bet": run.bet_prompt,
        "title": run.title,
        "executor": options.executor.name,
        "branch": repository.branch_name(run) if repository and has_branch else None,
        "stagesLeft": [] if run.is_over else left,
        "sandboxed": options.sandbox or sandbox_of(project, run_id) is not None,
        "first": first,
    }
