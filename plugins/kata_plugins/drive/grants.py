"""Work out the least that a worker needs to be permitted for a step."""

from kata import Manifest, Project
from kata_plugins.executors.api import Grants

_RECORDING_COMMANDS = ("kata decision record", "kata gap record", "kata ask")
#: The prompts tell a worker to look at the change with these, and not every program permits them by itself.
_READING_COMMANDS = ("git status", "git diff", "git log", "git show")
#: Some programs have no tool of their own that deletes or renames a file.
_EDITING_COMMANDS = ("git mv", "git rm")


def grants_for(project: Project, manifest: Manifest) -> Grants:
    """Grant the commands that the step will be checked with, and edits unless the step only reads."""
    folder = project.runs.folder(manifest.run_id)
    settings = folder.plan() or project.config.project
    conditions = [one for gate in (manifest.gates or {}).get("exit", []) for one in gate.conditions]
    commands = [settings.test_command, *settings.checks.values(), *(one.command for one in conditions)]
    step = project.runs.plan(manifest.run_id).steps.get(manifest.step or "")
    edits = not (is_review(project, manifest) or (step and step.config.get("readOnly")))
    commands += [*_READING_COMMANDS, *(_EDITING_COMMANDS if edits else ()), *_RECORDING_COMMANDS]
    return Grants(
        edits=edits,
        commands=tuple(dict.fromkeys(filter(None, commands))),
        reads=(folder.path,),
    )


def is_review(project: Project, manifest: Manifest) -> bool:
    return project.config.stage_kind(manifest.stage or "") == "review"
