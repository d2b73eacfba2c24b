"""What one run of a test command shows, test by test, and what comparing such runs proves."""

from typing import Literal, NamedTuple

from kata import Model

#: An expected failure counts as `skipped`. `error` means that the test or its file could not be loaded or built.
Outcome = Literal["passed", "failed", "error", "skipped"]
ProofKind = Literal["proven", "no-code", "unproven", "tests-changed", "broken", "empty"]
Group = Literal["proving", "broken", "changed", "already_failing", "flaky", "pass_either_way"]


class Case(Model):
    """The result of one test."""

    #: The same in any copy of the tree, such as `tests/test_fees.py::test_cap`. A file that fails to load is one case.
    id: str
    #: The test's own name, without its file.
    name: str
    #: From the folder that the command ran in. None if the runner does not say.
    file: str | None = None
    outcome: Outcome
    #: Why it failed, in a few lines with no colour codes.
    message: str = ""
    seconds: float | None = None


class SuiteRun(Model):
    """One run of a test command."""

    #: By id. It is empty if the command gave no result for any single test.
    cases: dict[str, Case]
    #: The runners that reported.
    runners: list[str]
    #: None if the command was killed at its time limit.
    exit_code: int | None
    #: True if a runner began and did not report its end, as when a test calls `os._exit`.
    ended_early: bool = False
    #: The end of what the command printed, with no colour codes.
    output: str
    seconds: float


class Finding(NamedTuple):
    """What one test shows about a change."""

    group: Group
    why: str


class ProofTests(Model):
    """The ids of the tests that bear on a change."""

    #: They pass now, and fail without the change.
    proving: list[str] = []
    broken: list[str] = []
    #: They ran before, and were removed, skipped or made to expect something else.
    changed: list[str] = []
    already_failing: list[str] = []
    flaky: list[str] = []
    #: They are new or edited, and pass without the change too.
    pass_either_way: list[str] = []


class Proof(Model):
    """What a change is shown to do."""

    proof: ProofKind
    #: One sentence that says why.
    summary: str
    tests: ProofTests
    #: By test id: its failure's message, or how it proves or was changed.
    details: dict[str, str] = {}
    #: What else a person should know, such as a test file that the runner does not collect.
    notes: list[str] = []
    #: Each as `path:lines`. None unless the hunks were tried.
    unnoticed_hunks: list[str] | None = None
    command: str
    #: The ids of the old and the new files.
    base_tree: str
    tree: str
