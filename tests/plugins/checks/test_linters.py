import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

PYTEST = "[tool.pytest.ini_options]\n"
UV = {"uv.lock": 'name = "pytest"'}
VENV = {".venv/pyvenv.cfg": "", ".venv/bin/mypy": "", ".venv/bin/flake8": "", "pytest.ini": ""}


def package(*packages, **scripts):
    manifest = {"scripts": {"test": "node --test", **scripts}, "devDependencies": dict.fromkeys(packages, "1")}
    return {"package.json": json.dumps(manifest)}


@pytest.fixture
def init(bare):
    """Write files, run `init`, and give the checks that it set and what it printed."""

    def run(files, *arguments):
        for name, text in files.items():
            bare.write(name, text)
        result = bare("init", *arguments)
        assert result.code == 0, result.err
        return bare.read(".kata/config.json")["project"].get("checks", {}), result.out

    return run


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (
            UV | {"pyproject.toml": PYTEST + '[tool.ruff]\n[dependency-groups]\ndev = ["ruff>=0.5"]'},
            {"ruff": "uv run --frozen ruff check --no-fix ."},
        ),
        (
            UV
            | {
                "pyproject.toml": PYTEST + '[tool.mypy]\nfiles = ["src"]\n[tool.pyright]\n[dependency-groups]\n'
                'dev = [{include-group = "types"}]\ntypes = ["mypy", "pyright[nodejs]"]'
            },
            {"mypy": "uv run --frozen mypy", "pyright": "uv run --frozen pyright"},
        ),
        (
            {
                "poetry.lock": "",
                "mypy.ini": "[mypy]",
                "pyproject.toml": PYTEST + '[tool.poetry.group.lint.dependencies]\nmypy = "*"',
            },
            {"mypy": "poetry run mypy ."},
        ),
        (
            VENV | {"setup.cfg": "[flake8]\nexclude = .venv\n[mypy]\n", "requirements-dev.txt": "flake8==7\nmypy\n"},
            {"flake8": ".venv/bin/flake8", "mypy": ".venv/bin/mypy ."},
        ),
        (
            package("eslint", "typescript", lint="npm run js", js="eslint src", typecheck="tsc --noEmit"),
            {"lint": "npm run lint", "typecheck": "npm run typecheck"},
        ),
        (
            package("eslint", "typescript") | {"eslint.config.js": "", "tsconfig.json": "{}", "pnpm-lock.yaml": ""},
            {"eslint": "pnpm eslint .", "tsc": "pnpm tsc --noEmit"},
        ),
    ],
)
def test_a_tool_that_the_setup_installs_is_set_and_printed(init, files, checks):
    found, printed = init(files)
    assert found == checks
    assert all(f"(project.checks): {command}\n" in printed for command in checks.values())


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (UV | {"pyproject.toml": PYTEST + '[tool.ruff]\n[dependency-groups]\nlint = ["ruff"]'}, "not among the"),
        (VENV | {"mypy.ini": "[mypy]", "requirements.txt": "mypy-extensions"}, "not among the"),
        (VENV | {"ruff.toml": "", "requirements.txt": "ruff"}, "not installed in .venv"),
        (VENV | {".flake8": "[flake8]", "requirements.txt": "flake8"}, "do not exclude .venv"),
        (package("eslint", lint="eslint --fix ."), "`eslint --fix .` may change files"),
        (package("eslint", "prettier", lint="eslint .", prelint="prettier -w ."), "`prettier -w .` may change"),
        (package("eslint", lint="npm run js -- --fix", js="eslint ."), "may change files"),
        (package("eslint", lint="./lint.sh"), "`./lint.sh` may change files"),
        (package("eslint", lint="npm run lint"), "it runs nothing"),
        (package("typescript", typecheck="tsc"), "`tsc` may change files"),
        (package("typescript") | {"tsconfig.json": '{"files": [], "references": []}'}, "it writes files"),
        (package("jest", lint="eslint ."), "does not install eslint"),
    ],
)
def test_a_tool_that_may_be_missing_or_change_files_is_only_suggested(init, files, reason):
    found, printed = init(files)
    assert found == {}
    assert reason in printed


def test_a_tool_is_only_suggested_if_the_tests_run_in_another_environment(init):
    found, printed = init(package("eslint", lint="eslint ."), "--test-command", "./test-in-docker")
    assert found == {}
    assert "execution.setup may not install it" in printed


def test_go_and_rust_tools_are_set_only_if_they_are_on_the_path(init, tmp_path, monkeypatch):
    programs = tmp_path / "programs"
    programs.mkdir()
    for name, code in (("go", 0), ("cargo-clippy", 1)):
        (programs / name).write_text(f"#!/bin/sh\nexit {code}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.defpath}")
    found, printed = init({"go.mod": "", ".golangci.yml": "", "Cargo.toml": "[lints.clippy]"})
    assert found == {"vet": "go vet ./..."}
    assert "golangci-lint is not on the PATH" in printed
    assert "clippy is not installed" in printed


@pytest.mark.parametrize("setting", ["fix", "fix-only"])
def test_ruff_reports_and_rewrites_nothing_though_the_project_turns_fixing_on(init, bare, monkeypatch, setting):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")
    found, _ = init({"ruff.toml": f"{setting} = true", "app.py": "import os\n"})
    assert subprocess.run(shlex.split(found["ruff"]), cwd=bare.root, capture_output=True).returncode == 1
    assert (bare.root / "app.py").read_text() == "import os\n"


def test_checks_that_are_set_are_kept(init, bare):
    own = {"style": "make style"}
    init({})
    config = bare.read(".kata/config.json")
    bare.write(".kata/config.json", config | {"project": {"checks": own}})
    assert init(package("eslint", lint="eslint ."))[0] == own
