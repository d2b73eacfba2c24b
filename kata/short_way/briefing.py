"""Move a run on to its next work, and say what that is."""

from collections.abc import Iterator

from kata.errors import Blocked
from kata.models.brief import Brief, FileToWrite
from kata.models.manifest import Action, Manifest, Output
from kata.run import actions
from kata.run.manifest import next_manifest
from kata.run.stages import Stages
from kata.run.state import read_run
from kata.run.steps import Steps
from kata.workspace import Workspace

#: The artifact that `done --summary` records.
SUMMARY = "summary"


def advance(workspace: Workspace, run_id: str, *, closing: bool) -> Brief:
    """Start a stage and pass an entry gate, if only they are in the way. With `closing`, end a finished stage too."""
    notices: list[str] = []
    while True:
        manifest = next_manifest(workspace, read_run(workspace.store, run_id), None, is_brief=True)
        if manifest.waiting_for == "stage-start":
            Stages(workspace).start(run_id, stage=manifest.stage, mode="sequential")
        elif manifest.waiting_for == "entry-gate":
            try:
                Steps(workspace).start(run_id, stage=manifest.stage, flavor=manifest.flavor, step=manifest.step_ref)
            except Blocked as refusal:
                if refusal.code != "gate-pending":
                    return _brief(manifest.model_copy(update={"message": refusal.message}), notices)
        elif closing and manifest.scope == "stage" and not manifest.outputs:
            notices += Stages(workspace).complete(run_id, stage=manifest.stage).notices or ()
        else:
            return _brief(manifest, notices)


def _brief(manifest: Manifest, notices: list[str]) -> Brief:
    offers = _offers(manifest)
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


def _offers(manifest: Manifest) -> list[Action]:
    run = manifest.run_id[:8]
    if manifest.status == "ready":
        return [actions.on_run("done", run, step=f"{manifest.stage}/{manifest.flavor}/{manifest.step_ref}")]
    if manifest.scope == "stage":
        return [actions.on_run("done", run), *(one for one in manifest.actions if one.name == "run rework")]
    if manifest.status != "waiting":
        return []
    if manifest.waiting_for == "entry-gate":
        return [actions.on_run("next", run)]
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
