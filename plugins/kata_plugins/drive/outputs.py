"""Deal with what earlier steps and attempts have left for the next attempt to find."""

import filecmp
from pathlib import Path

from kata import Manifest, Project
from kata_plugins.git.api import Git
from kata_plugins.wording.api import first_few

_MOST_FILES_NAMED = 30
_CHANGES = {"A": "new", "D": "deleted"}


def _files(manifest: Manifest) -> list[Path]:
    folder = Path(manifest.output_dir or "")
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)]


def clear_recorded(project: Project, manifest: Manifest) -> None:
    """Delete the files that an earlier step of the flavor left in the shared folder, if the run has a copy."""
    folder = project.runs.folder(manifest.run_id)
    own = [one for one in folder.artifacts() if (one.stage_category, one.flavor) == (manifest.stage, manifest.flavor)]
    kept = [path for path in (folder.file(artifact.file_path) for artifact in own) if path.is_file()]
    for file in _files(manifest):
        if any(filecmp.cmp(file, copy, shallow=False) for copy in kept):
            file.unlink()


def describe_earlier_work(project: Project, manifest: Manifest) -> str:
    """List the files that differ from the run's base, and the step's outputs. With none, return nothing."""
    base = project.runs.get(manifest.run_id).base_commit
    changed = (base and Git(project.work_dir).changed_files(base)) or {}
    files = [f"{path} ({_CHANGES.get(letter, 'changed')})" for path, letter in changed.items()]
    files += [f"{path} (an output)" for path in _files(manifest)]
    if not files:
        return ""
    lines = [f"- {file}" for file in first_few(files, _MOST_FILES_NAMED)]
    opening = (
        "This work was attempted before, and may be partly or wholly done. "
        "These files are not as they were in the commit that the run began at. Read them before you change them:"
    )
    return "\n".join([opening, *lines])
