"""At `kata init`, settle the command that `{{testCommand}}` stands for in gates."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from kata import InitOptions, Project, hookimpl


@hookimpl
def kata_init(project: Project, options: InitOptions) -> Iterator[str]:
    command = options.test_command or project.config.project.test_command or _detect(project.work_dir)
    if command is None:
        yield "No test command was found, so build steps will ask a human. Set one: kata init --test-command 'CMD'"
        return
    project.configure({"project": {"testCommand": command}})
    yield f"Build steps must pass: {command}"


def _detect(root: Path) -> str | None:
    if _configures_pytest(root):
        return _pytest(root)
    if _has_npm_test(root):
        return "npm test"
    if (root / "Cargo.toml").is_file():
        return "cargo test"
    if (root / "go.mod").is_file():
        return "go test ./..."
    if any(
        re.search(r"^test\s*:(?!=)", _text(root / name), re.MULTILINE)
        for name in ("Makefile", "makefile", "GNUmakefile")
    ):
        return "make test"
    # Files named like tests are the weakest sign, so they come last.
    if any(
        any(root.glob(pattern)) for pattern in ("test_*.py", "*_test.py", "tests/**/test_*.py", "test/**/test_*.py")
    ):
        return _pytest(root)
    return None


def _configures_pytest(root: Path) -> bool:
    has_own_file = any((root / name).is_file() for name in ("pytest.ini", "pytest.toml", "conftest.py"))
    return has_own_file or any("pytest" in _text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))


def _pytest(root: Path) -> str:
    for lock, runner in (("uv.lock", "uv"), ("poetry.lock", "poetry")):
        if (root / lock).is_file() and shutil.which(runner):
            return f"{runner} run pytest"
    return f"{'python' if shutil.which('python') else 'python3'} -m pytest"


def _has_npm_test(root: Path) -> bool:
    try:
        script = json.loads(_text(root / "package.json"))["scripts"]["test"]
    except (ValueError, KeyError, TypeError):
        return False
    # `npm init` writes a script that only fails.
    return isinstance(script, str) and "no test specified" not in script


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
