"""Keep a tool's output small enough for a model's context, and lose none of it."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Literal

MOST_LINES = 2000
MOST_BYTES = 50 * 1024


class Spills:
    """Temporary files that hold whole outputs. They are this session's own, so it may read them."""

    def __init__(self) -> None:
        self.paths: set[Path] = set()

    def new(self) -> IO[bytes]:
        file = NamedTemporaryFile(prefix="kata-output-", suffix=".txt", delete=False)  # noqa: SIM115
        self.paths.add(Path(file.name).resolve())
        return file


def shortened(text: str, keep: Literal["start", "end"]) -> str:
    """As much of one end of `text` as the limits allow."""
    lines = text.splitlines(keepends=True)
    data = "".join(lines[:MOST_LINES] if keep == "start" else lines[-MOST_LINES:]).encode(errors="replace")
    return (data[:MOST_BYTES] if keep == "start" else data[-MOST_BYTES:]).decode(errors="ignore")


def truncate(text: str, keep: Literal["start", "end"], spills: Spills) -> str:
    text = text.encode(errors="replace").decode()
    if (kept := shortened(text, keep)) == text:
        return text
    with spills.new() as file:
        file.write(text.encode())
    notice = f"[Only the {keep} is shown. The whole output is in {file.name}]"
    return f"{kept}\n{notice}" if keep == "start" else f"{notice}\n{kept}"
