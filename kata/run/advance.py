"""The loop under `kata done`, the driver, the MCP server and the inbox: advance to the work, then submit it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kata.errors import Blocked
from kata.models.base import StageName
from kata.models.manifest import Manifest
from kata.run.artifacts import Artifacts
from kata.run.manifest import next_manifest
from kata.run.stages import StageResult, Stages
from kata.run.state import read_run
from kata.run.steps import StepResult, Steps
from kata.workspace import Workspace


def advance(
    workspace: Workspace,
    run: str,
    *,
    closing: bool,
    is_brief: bool,
    synthesis: Callable[[StageName], Path | None],
    on_stage: Callable[[StageResult], object],
) -> Manifest:
    """Make every move that needs no work, and return what the run needs then. See `Project.advance`."""
    stages, steps = Stages(workspace), Steps(workspace)
    while True:
        state = read_run(workspace.store, run)
        run = state.id  # Or `latest` could come to mean another run between two moves.
        manifest = next_manifest(workspace, state, None, is_brief=is_brief)
        place: dict[str, Any] = {"stage": manifest.stage, "flavor": manifest.flavor, "step": manifest.step_ref}
        if manifest.waiting_for == "stage-start":
            on_stage(stages.start(run, stage=manifest.stage, mode="sequential"))
        elif manifest.waiting_for == "entry-gate" or manifest.status == "ready":
            try:
                # This is stored before the work, since the work may undo what the entry gate checks.
                if not state.step_ref(*place.values()).step.has_entered:
                    steps.start(run, **place)
            except Blocked as refusal:
                if refusal.code == "gate-unmet":
                    refused = {"message": refusal.message, "unmet": refusal.details["unmet"], "prompt": None}
                    return manifest.model_copy(update={"status": "waiting", "waiting_for": "entry-gate", **refused})
                if refusal.code != "gate-pending":
                    raise
            else:
                if manifest.status == "ready":
                    return manifest
        elif closing and manifest.stage and manifest.scope == "stage" and not manifest.outputs:
            on_stage(stages.complete(run, stage=manifest.stage, synthesis=synthesis(manifest.stage)))
        else:
            return manifest


def submit(
    workspace: Workspace, run: str, place: tuple[str | None, str | None, str | None], summary: str
) -> StepResult:
    """Record a step's output folder and its summary, then take it through its gates."""
    state = read_run(workspace.store, run)
    artifacts, steps, ref = Artifacts(workspace), Steps(workspace), state.step_ref(*place)
    artifacts.record_outputs(state.id, summary=summary, **ref.arguments)
    if summary:
        with TemporaryDirectory() as folder:
            file = Path(folder, "summary.md")
            file.write_bytes(f"{summary}\n".encode(errors="replace"))
            artifacts.record(state.id, file, name="summary", summary=summary, **ref.arguments)
    try:
        return steps.complete(state.id, **ref.arguments)
    except Blocked as refusal:
        outputs = steps.next(state.id, flavor=ref.flavor.name).outputs or ()
        if missing := [output.path for output in outputs if output.required and not output.recorded]:
            refusal.hint = f"Write {' and '.join(missing)}. {refusal.hint}"
        raise
