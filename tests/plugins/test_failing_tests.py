"""The analyzer that proposes to mend red and flaky tests."""

import pytest

from kata_plugins.analyzers import failing_tests
from support.cli import git, passes
from support.history import History, made

pytest_plugins = ["kata.testing"]
CAP, ROUND = "tests/test_fees.py::test_cap", "tests/test_fees.py::test_round"
RED, FLAKY = {"alreadyFailing": [CAP]}, {"flaky": [CAP]}


@pytest.mark.parametrize(
    ("runs", "proposed"),
    [
        pytest.param([RED, RED, RED], [f"Fix the failing test {CAP}"], id="red"),
        pytest.param([RED, RED, {}], [], id="green in a later run"),
        pytest.param([{"proving": [CAP]}, RED], [], id="mended by another run"),
        pytest.param([FLAKY, {}], [], id="flaky once"),
        pytest.param([FLAKY, {}, FLAKY, {}], [f"Fix the flaky test {CAP}"], id="flaky twice"),
        pytest.param([{"alreadyFailing": [CAP, ROUND]}], ["Fix the failing tests in tests/test_fees.py"], id="a file"),
        pytest.param(
            [{"alreadyFailing": [f"test_{name}.py::test" for name in "abcd"]}],
            ["Fix the failing tests in several files"],
            id="many files",
        ),
        pytest.param(
            [{"flaky": ["(the test command)"]}] * 3,
            ["Fix the flaky check `echo This project has no tests`"],
            id="the whole suite",
        ),
    ],
)
def test_one_cause_is_one_bet(make_summary, run_plugin, runs, proposed):
    summaries = [
        make_summary(proof="proven", proof_tests=tests, started_at=f"2026-01-0{day}T00:00:00Z")
        for day, tests in enumerate(runs, 1)
    ]
    proposals = run_plugin(failing_tests, *summaries).proposals
    assert [one.description for one in proposals] == proposed
    for proposal in proposals:
        assert (proposal.is_about_method, len(proposal.evidence)) == (False, sum(map(bool, runs)))


def test_a_red_test_is_cited_with_its_failure_until_someone_edits_it(kata, commit):
    test = "import unittest\nclass Fees(unittest.TestCase):\n    def test_cap(self):\n        self.assertEqual(4, {})\n"
    kata.write("test_fees.py", test.format(5))
    history = History(kata, project={"testCommand": "python -B -m unittest"})
    gate = {"conditions": [passes("{{testCommand}}")]}
    kata.define("quick", {"type": "work", "artifacts": [{"name": "notes"}], "exitGate": gate})
    commit()
    [run] = history.start("Search")
    history.project.stages.start(run, flavors=["quick"])
    kata.write("README.md", "Search finds titles.\n")
    history.project.artifacts.record(run, history.notes, name="notes")
    history.project.steps.complete(run)
    history.project.stages.complete(run)
    [proposal] = made(history.cool(), "failing-test")
    assert "4 != 5" in proposal.evidence[0].text
    kata.write("test_fees.py", test.format(4))
    git(kata.root, "commit", "--date=2090-01-01T00:00:00Z", "-m", "Mend the test", "test_fees.py")
    assert made(history.cool(), "failing-test") == []
