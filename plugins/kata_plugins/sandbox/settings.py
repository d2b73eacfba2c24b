"""Read a project's sandbox settings."""

import os
from pathlib import Path
from typing import Any

from kata import Project, warn
from kata_plugins.execution.api import execution_of


def sandbox_settings(project: Project) -> dict[str, Any]:
    """Return the project's settings with absolute paths, so that they also hold in another folder."""
    execution, root = execution_of(project.config), project.kata_dir.parent
    paths = {str(root / Path(path).expanduser()): access for path, access in execution.sandbox_paths.items()}
    return {"sandbox": execution.sandbox, "sandboxPaths": paths}


def warn_of_missing_paths(project: Project) -> None:
    """Warn of each listed path that does not exist. A typo in a path to hide would leave the real one readable."""
    for path in execution_of(project.config).sandbox_paths:
        if not os.path.exists(project.kata_dir.parent / os.path.expanduser(path)):
            warn(f"{path}, in execution.sandboxPaths, does not exist, so it is passed over.")
