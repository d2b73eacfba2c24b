import os
import subprocess
import sys
from pathlib import Path

import pytest

from kata_plugins.sandbox.api import Sandbox
from support.suites import PYTHON, needs, outcomes, run, write

PYTEST = f"{PYTHON} -m pytest -q"
MIXED = {
    "tests/test_fees.py": """
        import os, pytest
        def test_wrong(): assert 1 + 1 == 3
        def test_right(): pass
        @pytest.mark.skip(reason="later")
        def test_skipped(): pass
        @pytest.mark.xfail
        def test_expected(): assert False
        @pytest.mark.parametrize("path", [os.path.abspath("data.txt")])
        def test_path(path): pass
    """,
    "tests/test_broken.py": "import no_such_module",
}
MIXED_OUTCOMES = {
    "tests/test_broken.py": "error",
    "tests/test_fees.py::test_wrong": "failed",
    "tests/test_fees.py::test_right": "passed",
    "tests/test_fees.py::test_skipped": "skipped",
    "tests/test_fees.py::test_expected": "skipped",
    "tests/test_fees.py::test_path[data.txt]": "passed",
}


@pytest.mark.parametrize("command", [f"{PYTEST} -x --color=yes | tail -5", f"{PYTEST} -x -n 2", "make test"])
def test_pytest_reports_every_test_and_leaves_nothing_in_the_project(tmp_path, command):
    files = {**MIXED, "Makefile": f"test:\n\t{PYTEST} tests\n"}

    suite = run(command, tmp_path, files)

    assert outcomes(suite) == MIXED_OUTCOMES
    assert (suite.runners, suite.ended_early) == (["pytest"], False)
    assert suite.cases["tests/test_fees.py::test_wrong"].message == "assert (1 + 1) == 3\ntests/test_fees.py:2"
    assert "No module named 'no_such_module'" in suite.cases["tests/test_broken.py"].message
    assert suite.cases["tests/test_broken.py"].file == "tests/test_broken.py"
    assert "1 failed" in suite.output and "\x1b" not in suite.output
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")} == {*files, "tests"}


@pytest.mark.parametrize("options", ["", "-n 1", "tests/test_broken.py tests/test_fees.py"])
def test_pytest_runs_only_the_chosen_files(tmp_path, options):
    suite = run(f"{PYTEST} {options}", tmp_path, MIXED, only=["tests/test_fees.py"])

    assert set(suite.cases) == set(MIXED_OUTCOMES) - {"tests/test_broken.py"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass"},
            {"test_a.py::test_a": "passed", "test_a.py::test_b": "failed"},
        ),
        ({"test_a.py": "import pytest\ndef test_a(): pytest.exit('no', 0)"}, {"test_a.py::test_a": "failed"}),
        ({"test_a.py": "import os; os._exit(0)"}, {"test_a.py": "error"}),
        ({"conftest.py": "import os; os._exit(0)"}, {}),
        ({"conftest.py": "import no_such_module"}, {"conftest.py": "error"}),
    ],
)
def test_pytest_that_ends_early_says_so_and_keeps_its_results(tmp_path, files, expected):
    suite = run(PYTEST, tmp_path, files)

    assert (outcomes(suite), suite.ended_early) == (expected, True)


def test_asking_pytest_for_help_is_no_early_end(tmp_path):
    assert not run(f"{PYTEST} --help", tmp_path).ended_early


def test_a_test_that_is_running_when_the_command_is_killed_has_failed(tmp_path):
    hanging = "import os\ndef test_a(): pass\ndef test_b(): os.killpg(0, 9)"

    suite = run(PYTEST, tmp_path, {"test_a.py": hanging})

    assert (outcomes(suite), suite.ended_early) == (
        {"test_a.py::test_a": "passed", "test_a.py::test_b": "failed"},
        True,
    )
    assert "never ended" in suite.cases["test_a.py::test_b"].message


def test_a_runner_that_a_test_starts_is_left_alone(tmp_path):
    outer = """
        import subprocess, sys
        def test_outer():
            inner = subprocess.run([sys.executable, "-m", "pytest", "-x", "inner.py"], capture_output=True, text=True)
            assert "1 failed in" in inner.stdout and "xml" not in inner.stdout
    """
    files = {"test_outer.py": outer, "inner.py": "def test_a(): assert 0\ndef test_b(): pass"}

    assert outcomes(run(PYTEST, tmp_path, files, only=["test_outer.py"])) == {"test_outer.py::test_outer": "passed"}


def test_messages_are_short_and_hold_no_secret(tmp_path):
    test = "import os\ndef test_a(): raise ValueError(os.environ['SHOP_TOKEN'] + '\\nmore' * 500)"

    suite = run(PYTEST, tmp_path, {"test_a.py": test}, env={"SHOP_TOKEN": "a-made-up-value"})

    message = suite.cases["test_a.py::test_a"].message
    assert message.startswith("ValueError: [redacted]\n") and len(message.splitlines()) == 12


def test_pytest_is_read_when_the_command_replaces_pythonpath(tmp_path):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    assert outcomes(run("PYTHONPATH=. python -m pytest", tmp_path, MIXED, env=path)) == MIXED_OUTCOMES

    # Nothing on PATH is started here, so the plugin can't be put back, and JUnit XML stands in.
    suite = run(f"PYTHONPATH=. {PYTEST}", tmp_path)

    assert sorted(outcomes(suite).values()) == sorted(MIXED_OUTCOMES.values())
    assert suite.cases["tests.test_fees::test_wrong"].file == "tests/test_fees.py"
    assert "no_such_module" in suite.cases["tests/test_broken.py"].message


@pytest.mark.parametrize(
    "config",
    [
        {"tox.ini": "[testenv]\nskip_install = true\ncommands = python -m unittest"},
        {"tox.toml": '[env_run_base]\nskip_install = true\ncommands = [["python", "-m", "unittest"]]'},
        {"pyproject.toml": '[tool.tox.env_run_base]\nskip_install = true\ncommands = [["python", "-m", "unittest"]]'},
    ],
)
def test_tests_are_read_behind_tox(tmp_path, config):
    test = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"

    # The environment is made without pip, for speed. Where CI is set, tox would ask pip to list its packages.
    command = f"{PYTHON} -m tox --no-list-dependencies"

    suite = run(command, tmp_path, {**config, "test_a.py": test}, env={"VIRTUALENV_NO_SEED": "1"})

    assert outcomes(suite) == {"test_a.py::A.test_a": "passed"}, suite.output


@needs("bwrap")
def test_a_sandboxed_command_can_report(tmp_path):
    assert outcomes(run(PYTEST, tmp_path, MIXED, sandbox=Sandbox(tree=tmp_path))) == MIXED_OUTCOMES


UNITTEST = {
    "tests/__init__.py": "",
    "tests/test_broken.py": "import no_such_module",
    "tests/test_fees.py": """
        import unittest
        class Fees(unittest.TestCase):
            def test_right(self): pass
            def test_each(self):
                for number in (1, 2):
                    with self.subTest(number): self.assertEqual(number, 2)
            @unittest.expectedFailure
            def test_expected(self): self.fail()
        class Unready(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test_never(self): pass
    """,
}
UNITTEST_OUTCOMES = {
    "tests/test_fees.py::Fees.test_right": "passed",
    "tests/test_fees.py::Fees.test_each": "failed",
    "tests/test_fees.py::Fees.test_expected": "skipped",
    "tests/test_fees.py::Unready.test_never": "failed",
}


@pytest.mark.parametrize("options", ["-f", "discover -s tests"])
def test_unittest_reports_every_test(tmp_path, options):
    suite = run(f"{PYTHON} -m unittest {options}", tmp_path, UNITTEST)

    assert outcomes(suite) == {**UNITTEST_OUTCOMES, "tests/test_broken.py": "error"}
    assert (suite.runners, suite.ended_early) == (["unittest"], False)
    assert suite.cases["tests/test_fees.py::Fees.test_each"].message == "AssertionError: 1 != 2"
    assert "no_such_module" in suite.cases["tests/test_broken.py"].message


def test_unittest_runs_only_the_chosen_files(tmp_path):
    assert outcomes(run(f"{PYTHON} -m unittest", tmp_path, UNITTEST, only=["tests/test_fees.py"])) == UNITTEST_OUTCOMES


def test_unittest_that_exits_during_an_import_has_ended_early(tmp_path):
    suite = run(f"{PYTHON} -m unittest", tmp_path, {"test_a.py": "import os; os._exit(0)"})

    assert (suite.cases, suite.ended_early, suite.exit_code) == ({}, True, 0)


def test_the_projects_own_sitecustomize_still_runs(tmp_path):
    files = {"site/sitecustomize.py": "NAME = 'ours'"}
    command = f"{PYTHON} -c 'import sitecustomize; print(sitecustomize.NAME)'"

    suite = run(command, tmp_path, files, env={"PYTHONPATH": str(tmp_path / "site")})

    assert (suite.output, suite.runners) == ("ours", [])


#: An editable install names a folder, or adds a finder as setuptools does.
FINDER = """
import sys, importlib.util
class Finder:
    def find_spec(self, name, *_):
        if name in ("shop", "added"):
            return importlib.util.spec_from_file_location(name, "{src}/" + name + "/__init__.py")
sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("install", [{"shop.pth": "{src}"}, {"shop.pth": "import finder", "finder.py": FINDER}])
def test_a_copy_imports_its_own_source_and_the_originals_ignored_files(tmp_path, install):
    names = ("shop/__init__", "shop/added", "shop/_version", "added/__init__")
    original = write(tmp_path / "original", {f"src/{name}.py": "WHERE = 'original'" for name in names})
    write(original, {".gitignore": "_version.py"})
    subprocess.run(["git", "init", "-q", original], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", original / "env"], check=True)
    [packages] = original.glob("env/lib/*/site-packages")
    write(packages, {name: text.format(src=original / "src") for name, text in install.items()})
    write(packages, {"library.py": "WHERE = 'environment'"})
    script = """
        import importlib
        for name in "shop", "shop.added", "shop._version", "added", "library":
            try: print(importlib.import_module(name).WHERE)
            except ImportError: print("missing")
    """
    copy = write(tmp_path / "copy", {"src/shop/__init__.py": "WHERE = 'copy'", "show.py": script})

    suite = run(f"{original}/env/bin/python show.py", copy, env={"KATA_COPY_OF": f"{original}{os.pathsep}{copy}"})

    assert suite.output.split() == ["copy", "missing", "original", "missing", "environment"]
