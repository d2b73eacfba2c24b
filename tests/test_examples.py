"""Each example is a project of its own, so its tests run in its folder with its configuration."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kata

EXAMPLES = sorted(readme.parent for readme in (Path(__file__).parents[1] / "examples").glob("[a-z]*/README.md"))
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda folder: folder.name)


@each_example
def test_example_passes_its_own_tests(example, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'runs'}"]
    done = subprocess.run(command, cwd=example, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@each_example
def test_example_imports_only_what_kata_and_its_plugins_export(example):
    imported = set()
    for file in example.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    from_kata = {name.removeprefix("kata.") for name in imported if name.startswith(("kata.", "kata_plugins"))}
    assert "hookimpl" in from_kata
    from_core = {name for name in from_kata if not re.match(r"kata_plugins\.\w+\.(api|hookspecs)\.", name)}
    assert from_core <= set(kata.__all__)
