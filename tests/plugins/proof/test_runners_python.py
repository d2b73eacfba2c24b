import pytest

from support.suites import PYTHON, outcomes, run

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
    files = {**MIXED, "Makefile": f"test:\n\tcd tests && {PYTEST}\n"}
    if command == "make test":
        files["Makefile"] = f"test:\n\t{PYTEST} tests\n"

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
