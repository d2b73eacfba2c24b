"""Work out the least that a worker needs to be permitted for a step."""

from kata import Manifest, Project
from kata_plugins.executors.api import Grants

_RECORDING_COMMANDS = ("kata decision record", "kata gap record", "kata ask")


def grants_for(project: Project, manifest: Manifest) -> Grants:
    """Grant the commands that the step will be checked with, and edits unless the step is a review."""
    settings = project.runs.folder(manifest.run_id).plan() or project.config.project
    conditions = [one for gate in (manifest.gates or {}).get("exit", []) for one in gate.conditions]
    commands = [settings.test_command, *settings.checks.values(), *(one.command for one in conditions)]
    return Grants(
        edits=not is_review(project, manifest),
        commands=tuple(dict.fromkeys([*filter(None, commands), *_RECORDING_COMMANDS])),
    )


def is_review(project: Project, manifest: Manifest) -> bool:
    return project.config.stage_kind(manifest.stage or "") == "review"
