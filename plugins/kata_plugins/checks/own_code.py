"""Tell whether a check that is run in a worktree tests the main checkout's code instead."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kata import KataError
from kata_plugins.git.api import Git
from kata_plugins.sandbox.api import Sandbox

#: Python runs this at its start. An editable install leaves no other sure sign.
_IMPORT_PROBE = """\
import atexit, os, sys

@atexit.register
def list_modules():
    modules = [module for name, module in list(sys.modules.items()) if name not in ("__main__", "__mp_main__")]
    files = [vars(module).get("__file__") for module in modules if type(module) is type(sys)]
    with open(os.path.join(os.path.dirname(__file__), "%d.txt" % os.getpid()), "w", errors="replace") as listing:
        listing.write("\\n".join(file for file in files if isinstance(file, str)))
"""


@contextmanager
def own_code_probe(
    commands: Sequence[str], folder: Path, main: Path, sandbox: Sandbox | None
) -> Iterator[dict[str, str]]:
    """Yield the variables with which to run these commands in `folder`.

    When the block ends, raise a `KataError` if they used code that git tracks in the checkout `main`.
    """
    # A confined command can write its list of modules only in the sandbox's cache.
    cache = sandbox.cache if sandbox else None
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cache) as probe:
        Path(probe, "sitecustomize.py").write_text(_IMPORT_PROBE, encoding="utf-8")
        yield {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), probe]))}
        listings = [file.read_text(errors="replace") for file in Path(probe).glob("*.txt") if file.is_file()]
    top = Path(Git(main).run("rev-parse", "--show-toplevel"))
    imported = {folder / line for listing in listings for line in listing.splitlines()}
    named = [path for command in commands for path in _named_folders(command, top)]
    used = {path.resolve() for path in (*imported, *named, *_linked_packages(folder))}
    if foreign := _tracked(top, used):
        subject = " or ".join(f"`{command}`" for command in commands) or "a check"
        raise KataError(
            f"In the worktree {folder}, {subject} uses the main checkout's code, not the worktree's: {foreign[0]}.",
            "Give the command relative paths, have `execution.setup` install the project in each worktree, "
            "and start kata with no virtual environment active.",
            code="environment",
        )


def _named_folders(command: str, top: Path) -> Iterator[Path]:
    named = (Path(match) for match in re.findall(rf"{re.escape(str(top))}[^\s'\";:&|]*", command))
    return (path for path in named if path.is_dir() or path.suffix in (".toml", ".xml", ".sln"))


def _linked_packages(folder: Path) -> Iterator[Path]:
    """Node takes each package from the nearest `node_modules` that has it, where a workspace's own are links."""
    nearest: dict[Path, Path] = {}
    for packages in (outer / "node_modules" for outer in (folder, *folder.parents)):
        for package in (*packages.glob("[!@.]*"), *packages.glob("@*/*")):
            nearest.setdefault(package.relative_to(packages), package)
    return (package for package in nearest.values() if package.is_symlink())


def _tracked(top: Path, paths: set[Path]) -> list[Path]:
    inside = {path for path in paths if path.is_relative_to(top) and ".kata" not in path.relative_to(top).parts}
    files = [top / name for name in Git(top).run("ls-files", "-z").split("\0")[:-1]] if inside else []
    folders = {outer for file in files for outer in file.parents}
    return sorted(inside & {*files, *folders})
