"""Keep the records out of the user's commits."""

import os
import shlex

from kata_plugins.git.api import Git
from kata_plugins.records.layout import RECORD_FOLDERS, is_record
from kata_plugins.records.mirror import Mirror

_MARK = b"# Kata removes this file when .kata/.gitignore no longer lists the folder.\n*\n"


def mark_ignored_folders(mirror: Mirror) -> None:
    """Have each ignored folder of records ignore itself too, since another branch may lack `.kata/.gitignore`."""
    ignored = _ignored_folders(mirror)
    for folder in RECORD_FOLDERS:
        mark = mirror.kata_dir / folder / ".gitignore"
        if folder in ignored and mark.parent.is_dir() and not os.path.lexists(mark):
            mirror.write(f"{folder}/.gitignore", _MARK)
        elif folder not in ignored and mark.is_file() and mark.read_bytes() == _MARK:
            mark.unlink()


def step_to_stop_committing(mirror: Mirror) -> str | None:
    """Return a shell command that takes the records out of git, or None if they are out already."""
    git = Git(mirror.kata_dir)
    listing = git.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *RECORD_FOLDERS) or ""
    if not any(map(is_record, listing.split("\0"))):
        return None
    missing = [f"/{folder}/" for folder in RECORD_FOLDERS if folder not in _ignored_folders(mirror)]
    commands = [f"cd {shlex.quote(str(mirror.kata_dir))}"]
    commands += [f"printf '%s\\n' '' {' '.join(missing)} >> .gitignore"] if missing else []
    commands += [f"git rm -rfq --cached --ignore-unmatch {' '.join(RECORD_FOLDERS)}", "git add .gitignore"]
    return f"({' && '.join(commands)})"


def _ignored_folders(mirror: Mirror) -> set[str]:
    """Return the folders that `.kata/.gitignore` lists. On a branch without the method, its mirror tells."""
    has_method = (mirror.kata_dir / "config.json").exists()
    file = (mirror.kata_dir if has_method else mirror.path) / ".gitignore"
    lines = file.read_text("utf-8-sig", errors="replace").splitlines() if file.is_file() else []
    return {line.strip().strip("/") for line in lines}
