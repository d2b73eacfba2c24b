"""`kata next`: move a run on to its next work, and say in brief what that is."""

from collections.abc import Iterator

from kata import Action, Manifest, Output, Project, StageResult
from kata_plugins.briefs.brief import Brief, FileToWrite
from kata_plugins.briefs.choosing import choose_run
from kata_plugins.briefs.recap import recap
from kata_plugins.single_bet.api import command_after_spike


def next_work(project: Project, run: str | None = None) -> Brief:
    """Return the run's work, with what has happened so far. It starts a stage if only that stands before the work.

    `run` may be left out where `KATA_RUN`, the worktree or a single open run settles it.
    """
    brief = advance(project, choose_run(project, run), closing=False)
    so_far = [] if brief.scope == "run" else recap(project.runs.state(brief.run_id))
    return brief.model_copy(update={"so_far": so_far or None})


def advance(project: Project, run_id: str, *, closing: bool) -> Brief:
    """Return the brief for what `project.advance` reaches."""
    stages: list[StageResult] = []
    manifest = project.advance(run_id, closing=closing, is_brief=True, on_stage=stages.append)
    notices = [notice for stage in stages for notice in stage.notices or ()]
    brief = _brief(manifest, notices, _offers(manifest, names_step=not project.runs.state(run_id).is_one_step))
    command = command_after_spike(project, project.runs.get(run_id)) if brief.scope == "run" else None
    if command is None:
        return brief
    return brief.model_copy(update={"message": f"The run is complete. To split its result into bets: {command}"})


def _brief(manifest: Manifest, notices: list[str], offers: list[Action]) -> Brief:
    outputs = [_to_write(output, manifest.prompt or "") for output in manifest.outputs or ()]
    return Brief.model_construct(
        status=manifest.status,
        scope=manifest.scope,
        waiting_for=manifest.waiting_for,
        run_id=manifest.run_id,
        notices=notices or None,
        message=manifest.message,
        step=manifest.step,
        prompt=manifest.prompt,
        outputs=outputs if manifest.status == "ready" else outputs or None,
        gates=list(dict.fromkeys(_gates(manifest))) or None,
        actions=offers,
        next=[offer.command for offer in offers if not offer.for_human],
        for_human=[offer.command for offer in offers if offer.for_human] or None,
    )


def _offers(manifest: Manifest, *, names_step: bool) -> list[Action]:
    run = manifest.run_id[:8]
    if manifest.status == "ready":
        step = {"step": f"{manifest.stage}/{manifest.flavor}/{manifest.step_ref}"} if names_step else {}
        return [Action.on_run("done", run, **step)]
    if manifest.scope == "stage":
        return [Action.on_run("done", run), *(one for one in manifest.actions if one.name == "run rework")]
    if manifest.status != "waiting":
        return []
    if manifest.waiting_for == "entry-gate":
        return [Action.on_run("next", run)]
    return [one.model_copy(update={"name": "next"}) if one.name == "step next" else one for one in manifest.actions]


def _to_write(output: Output, prompt: str) -> FileToWrite:
    return FileToWrite.model_construct(
        name=output.name,
        path=output.path,
        description=None if f"`{output.name}`" in prompt else output.description,
        required=None if output.required else False,
    )


def _gates(manifest: Manifest) -> Iterator[str]:
    outputs = {output.name for output in manifest.outputs or ()}
    for gate in (manifest.gates or {}).get("exit", ()):
        for condition in gate.conditions:
            if not (condition.type == "artifact-exists" and condition.artifact_name in outputs):
                yield str(condition) if gate.required else f"{condition} (advisory)"
