"""Make a folder that a sandboxed worker wrote safe to read."""

import os
from pathlib import Path

from kata import warn


def remove_links(output_dir: Path) -> None:
    """Delete every symbolic link. Kata reads this folder outside the sandbox, where one could reach a hidden file."""
    for folder, folders, files in os.walk(output_dir):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink():
                path.unlink()
                warn(f"The link {path} was removed: a sandboxed worker must leave real files, not links.")
