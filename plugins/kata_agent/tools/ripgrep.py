"""Run ripgrep for the search tools."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile

from kata_agent.toolkit.tool import Action, ToolContext, ToolError
from kata_agent.tools.streaming import stream

_SECONDS = 120
_MISSING = (
    "glob and grep need ripgrep (rg), which is not on the PATH. Install it with `apt install ripgrep`, "
    "`brew install ripgrep` or `dnf install ripgrep`, or see https://github.com/BurntSushi/ripgrep#installation."
)


async def search(
    arguments: list[str], folder: Path, context: ToolContext, separator: bytes, take: Callable[[bytes], bool]
) -> None:
    """Give `take` each record that ripgrep prints, for as long as it returns True."""
    program = shutil.which("rg", path=context.workplace.env.get("PATH"))
    if program is None:
        raise ToolError(_MISSING)
    pending = bytearray()

    def split(data: bytes) -> bool:
        whole, found, rest = data.rpartition(separator)
        records = (bytes(pending) + whole).split(separator) if found else []
        if found:
            pending.clear()
        pending.extend(rest)
        return all(map(take, records))

    # --no-messages hides unreadable files, so whatever is left on stderr is a fault of the search itself.
    command = [program, "--no-config", "--no-messages", "--hidden", "--glob=!.git", *arguments]
    # Inside a repository, this flag would also bring in the ignore files of the folders above it.
    if not any(os.path.exists(place / ".git") for place in (folder, *folder.parents)):
        command.insert(1, "--no-require-git")
    with TemporaryFile() as errors:
        ending = await stream(command, folder, context, split, seconds=_SECONDS, stderr=errors)
        errors.seek(0)
        complaint = errors.read(2000).decode(errors="replace").strip()
    if ending == "cancelled":
        raise ToolError("Cancelled.")
    if ending == "timeout":
        raise ToolError(f"The search took more than {_SECONDS} seconds. Give a narrower path.")
    if ending not in (0, 1, "enough") and (complaint or ending != 2):
        raise ToolError(f"ripgrep failed: {complaint or ending}")


async def files(folder: Path, pattern: str, context: ToolContext) -> set[Path]:
    """A glob overrides ignore files in ripgrep, so its matches are checked against a listing without one."""

    async def listed(*options: str) -> set[bytes]:
        names: set[bytes] = set()

        def take(name: bytes) -> bool:
            names.add(name)
            return True

        await search(["--files", "--null", *options], folder, context, b"\0", take)
        return names

    glob = _relative_glob(pattern, folder)
    names = await listed(f"--glob={glob or pattern}") & await listed()
    if glob is None and not names:
        raise ToolError(f"{pattern} is not within {folder}. Give the folder as `path`, and a glob relative to it.")
    return {folder / os.fsdecode(name) for name in names}


def _relative_glob(pattern: str, folder: Path) -> str | None:
    """None for an absolute glob outside `folder`. To ripgrep, a leading slash stands for the folder searched."""
    whole = Path(os.path.expanduser(pattern))
    if not whole.is_absolute():
        return pattern.removeprefix("./")
    for parent in whole.parents:
        if Path(os.path.realpath(parent)) == folder:
            return f"/{whole.relative_to(parent).as_posix()}"
    return None


def is_readable(path: Path, context: ToolContext) -> bool:
    return not context.is_denied(Action("read", path=path))
