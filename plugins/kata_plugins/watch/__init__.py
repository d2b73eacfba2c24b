"""Watch a worker's attempt, and ask a person about what it changed outside its work."""

from pathlib import Path

#: The type of the hold that asks about an edit of the method, and the code of the refusal while it waits.
METHOD_EDITED = "method-edited"


def notes_folder(kata_dir: Path) -> Path:
    """Return the folder that has a file `<run id>.json` for each attempt that is being watched."""
    return kata_dir / "locks" / "attempts"
