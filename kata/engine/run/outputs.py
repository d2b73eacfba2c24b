"""The artifacts that a step or a stage is expected to leave."""

from kata.engine.run.state import RunState, StepRef
from kata.models.artifact import Artifact
from kata.models.base import StageCategory
from kata.models.definitions import DeclaredArtifact, Gate, Step
from kata.models.manifest import Output
from kata.store.paths import checked_name
from kata.store.state import Store


def present_artifacts(position: RunState, stage: StageCategory, flavor: str) -> list[Artifact]:
    """What counts as a flavor's own: recorded for it or for its whole stage, and still there."""
    return [
        artifact
        for artifact in position.folder.artifacts()
        if artifact.stage_category == stage
        and artifact.flavor in (flavor, None)
        and position.folder.file(artifact.file_path).is_file()
    ]


def step_outputs(store: Store, position: RunState, spot: StepRef, step: Step, exit_gates: list[Gate]) -> list[Output]:
    """What the step declares, and whatever else its exit gate asks for."""
    expected = {artifact.name: artifact for artifact in step.artifacts}
    for gate in exit_gates:
        for condition in gate.conditions:
            if gate.required and (name := condition.artifact_name):
                earlier = name not in expected and any(a.logical_name == name for a in position.folder.artifacts())
                if not earlier:
                    declared = expected.get(name) or DeclaredArtifact(name=name)
                    expected[name] = declared if declared.required else declared.replace(required=True)
    recorded = {artifact.logical_name for artifact in present_artifacts(position, spot.stage, spot.flavor.name)}
    return [_output(store, position, spot.stage, spot.flavor.name, a, a.name in recorded) for a in expected.values()]


def missing_syntheses(store: Store, position: RunState, stage: StageCategory) -> dict[str, Output]:
    """By flavor: the `synthesisArtifact` that it still owes."""
    missing = {}
    for state in position.flavors(stage):
        flavor = None if state.status == "skipped" else store.definitions.flavor(stage, state.name)
        if flavor and not any(
            artifact.logical_name == flavor.synthesis_artifact or (artifact.type == "synthesis" and artifact.flavor)
            for artifact in present_artifacts(position, stage, state.name)
        ):
            owed = DeclaredArtifact(name=flavor.synthesis_artifact)
            missing[state.name] = _output(store, position, stage, state.name, owed, False)
    return missing


def _output(
    store: Store, position: RunState, stage: StageCategory, flavor: str, artifact: DeclaredArtifact, recorded: bool
) -> Output:
    extension = artifact.extension or ("json" if artifact.json_schema else "md")
    file_name = checked_name(f"{artifact.name}.{extension.lstrip('.')}", "artifact")
    return Output(
        name=artifact.name,
        flavor=flavor,
        path=str(store.output_dir(position.run.id, stage, flavor) / file_name),
        description=artifact.description,
        required=artifact.required,
        recorded=recorded,
    )
