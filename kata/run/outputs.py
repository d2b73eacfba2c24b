"""The artifacts that a step or a stage is expected to leave."""

from pathlib import Path

from kata.models.artifact import Artifact
from kata.models.base import StageName
from kata.models.definitions import Condition, DeclaredArtifact, Flavor, Step
from kata.models.manifest import Output
from kata.models.plan import Plan
from kata.run.state import RunState, StepRef
from kata.store.paths import checked_name


def present_artifacts(state: RunState, stage: StageName, flavor: str) -> list[Artifact]:
    """Return the artifacts that were recorded for the flavor or for its whole stage, and whose files still exist."""
    return [
        artifact
        for artifact in state.folder.current_artifacts()
        if artifact.stage_category == stage
        and artifact.flavor in (flavor, None)
        and state.folder.file(artifact.file_path).is_file()
    ]


def step_outputs(state: RunState, ref: StepRef, step: Step, required: list[Condition]) -> list[Output]:
    """List the artifacts that the step declares, and any others that its exit gate's `required` conditions name."""
    expected = {artifact.name: artifact for artifact in step.artifacts}
    in_run = {artifact.logical_name for artifact in state.folder.current_artifacts()}
    for name in (condition.artifact_name for condition in required if condition.artifact_name):
        is_an_earlier_steps = name not in expected and name in in_run
        if not is_an_earlier_steps:
            declared = expected.get(name) or DeclaredArtifact(name=name)
            expected[name] = declared if declared.required else declared.replace(required=True)
    recorded = {artifact.logical_name for artifact in present_artifacts(state, ref.stage, ref.flavor.name)}
    return [_output(state, ref.stage, ref.flavor.name, a, a.name in recorded) for a in expected.values()]


def expected_names(plan: Plan, state: RunState, ref: StepRef) -> dict[Path, str]:
    """The artifacts that the flavor's steps declare, by their paths in its output folder."""
    steps = (plan.steps.get(step.type) for step in ref.flavor.steps[: ref.index + 1])
    declared = [artifact for step in steps if step for artifact in step.artifacts]
    return {Path(_output(state, ref.stage, ref.flavor.name, one, False).path): one.name for one in declared}


def missing_syntheses(plan: Plan, state: RunState, stage: StageName) -> dict[str, Output]:
    """Return, by flavor, the `synthesisArtifact` that has not been recorded yet."""
    missing = {}
    for selected in state.flavors(stage):
        flavor = None if selected.status == "skipped" else plan.flavor(stage, selected.name)
        if flavor is None or flavor.synthesis_required is False:
            continue
        if not any(_sums_up(flavor, artifact) for artifact in present_artifacts(state, stage, selected.name)):
            owed = DeclaredArtifact(name=flavor.synthesis_artifact)
            missing[selected.name] = _output(state, stage, selected.name, owed, False)
    return missing


def _sums_up(flavor: Flavor, artifact: Artifact) -> bool:
    is_marked_as_its_synthesis = artifact.type == "synthesis" and bool(artifact.flavor)
    return is_marked_as_its_synthesis or artifact.logical_name == flavor.synthesis_artifact


def _output(state: RunState, stage: StageName, flavor: str, artifact: DeclaredArtifact, recorded: bool) -> Output:
    extension = artifact.extension or ("json" if artifact.json_schema else "md")
    file_name = checked_name(f"{artifact.name}.{extension.lstrip('.')}", "artifact")
    return Output(
        name=artifact.name,
        flavor=flavor,
        path=str(state.store.output_dir(state.id, stage, flavor) / file_name),
        description=artifact.description,
        required=artifact.required,
        recorded=recorded,
    )
