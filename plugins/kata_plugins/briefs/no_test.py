"""Record why a change has no test, which lets its step complete as unproven."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kata import InvalidInput, Project
from kata_plugins.overview.api import NO_TEST


def record_no_test(project: Project, run: str, reason: str, **place: Any) -> None:
    """Record the reason as an artifact of the step at `place`, so that it lapses when the work is sent back."""
    if not reason.strip():
        raise InvalidInput("--no-test needs a reason.", "Say why no test can show what the change does.")
    with TemporaryDirectory() as folder:
        file = Path(folder, f"{NO_TEST}.md")
        file.write_bytes(f"{reason.strip()}\n".encode(errors="replace"))
        project.artifacts.record(run, file, **place)
