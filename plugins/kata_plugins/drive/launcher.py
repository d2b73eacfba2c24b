"""A launcher by which a worker finds this installation of kata, whatever its PATH."""

import os
import shlex
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from zlib import crc32

import kata
from kata import Project


def worker_path(project: Project) -> dict[str, str]:
    """Variables by which a worker finds this very kata: `PATH`, and `KATA_BIN` for a shell that resets that.

    The launcher's folder comes first in `PATH`, ahead of any other kata, and holds no other program.
    """
    script = os.fsencode(_launcher_script())
    # Drivers from different installations may share a project.
    folder = project.private_folder("bin") / f"{crc32(script):08x}"
    launcher = folder / "kata"
    if not (os.access(launcher, os.X_OK) and launcher.read_bytes() == script):
        folder.mkdir(exist_ok=True)
        with NamedTemporaryFile(dir=folder.parent, delete=False) as draft:
            draft.write(script)
        os.chmod(draft.name, 0o755)
        os.replace(draft.name, launcher)
    variables = {"KATA_BIN": str(launcher)}
    if os.pathsep not in str(folder):  # PATH has no way to quote one.
        variables["PATH"] = os.pathsep.join([str(folder), os.environ.get("PATH") or os.defpath])
    return variables


def _launcher_script() -> str:
    """Return a script that imports kata from where this process does, whatever the worker's folder and `PYTHONPATH`."""
    places = [place for place in sys.path if os.path.isabs(place)]
    places.append(str(Path(kata.__file__).parents[1]))
    code = f"import sys; sys.path[:] = {places!a}; import kata.__main__"
    return f'#!/bin/sh\nexec {shlex.join([sys.executable, "-E", "-P", "-c", code])} "$@"\n'
