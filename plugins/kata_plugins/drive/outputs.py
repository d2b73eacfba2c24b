"""Clear a step's output folder of what earlier steps left there."""

import filecmp
from pathlib import Path

from kata import Manifest, Project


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
