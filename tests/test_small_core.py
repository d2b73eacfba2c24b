"""The core stays small, and leaves programs and their confinement to plugins."""

import ast
import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in ROOT.glob("kata/**/*.py")}


def test_the_core_has_fewer_than_eleven_thousand_lines():
    stub = (ROOT / "kata/__init__.pyi").read_text(encoding="utf-8")
    assert 0 < sum(text.count("\n") for text in (*SOURCES.values(), stub)) < 11_000


def test_the_core_names_a_sandbox_only_in_the_field_that_checks_are_given():
    found = {name: re.findall("(?i)sandbox|fleet|worktree", text) for name, text in SOURCES.items()}
    expected = {"kata/contexts/condition.py": ["sandbox"], "kata/run/checks.py": ["sandbox"]}
    assert {name: words for name, words in found.items() if words} == expected


def test_the_core_does_not_import_subprocess():
    imported = set()
    for text in SOURCES.values():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert imported & {"os", "subprocess"} == {"os"}


def test_the_stub_gives_a_type_to_each_member_that_is_published_on_a_project():
    entries = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["entry-points"][
        "kata.api"
    ]
    stub = ast.parse((ROOT / "kata/__init__.pyi").read_text(encoding="utf-8"))
    typed = set()
    for cls in (node for node in stub.body if isinstance(node, ast.ClassDef)):
        typed |= {f"{cls.name}.{re.match(r'[a-z_]+', ast.unparse(member))[0]}" for member in cls.body}
    assert typed == {name for name in entries if "." in name} - {"CommandGroup.summaries"}
