"""A copy of kata's own repository with a one-line fix and its test, for `kata check` to judge."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
FILES = [f"tests/plugins/checks/test_{name}.py" for name in ("blank_artifacts", "conditions", "verdict")]
SUITE = f"{shlex.quote(sys.executable)} -m pytest -q {shlex.join(FILES)}"


def fixed_repository(folder):
    for name in ("kata", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    (folder / "kata/limit.py").write_text("LIMIT = 1\n")
    commit = "git -c user.name=bench -c user.email=bench@example.invalid commit -qm Base"
    subprocess.run(f"git init -q -b main && git add -A && {commit}", shell=True, cwd=folder, check=True)
    with (folder / FILES[-1]).open("a") as tests:
        tests.write("\n\ndef test_limit():\n    from kata.limit import LIMIT\n\n    assert LIMIT > 1\n")
    return folder
