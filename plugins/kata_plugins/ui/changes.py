"""A run's diff, by file, a portion at a time."""

from dataclasses import dataclass

from kata import KataError, Project
from kata_plugins.checks.api import SuiteFiles
from kata_plugins.git.api import Git, run_diff
from kata_plugins.overview.api import proof_of
from kata_plugins.ui.patch import FileDiff, Line, split_patch
from kata_plugins.ui.unnoticed import Unnoticed, read_unnoticed
from kata_plugins.ui.visit import Portion, Visit

_LINES_ON_A_PAGE = 1500


@dataclass(frozen=True)
class ShownFile:
    diff: FileDiff
    anchor: str
    #: This links to the portion in which the file begins.
    link: str
    #: Says that it is a test, or configures their runner.
    mark: str | None
    #: Those of its lines that are in this portion.
    lines: list[Line]
    #: The line numbers of each hunk that no test notices. They are empty if no test notices the whole file.
    unnoticed: list[range]


@dataclass(frozen=True)
class Changes:
    files: list[ShownFile]
    portion: Portion[int]
    #: Why there is no diff.
    problem: str | None = None
    unnoticed: Unnoticed | None = None


def read_changes(visit: Visit, run_id: str) -> Changes:
    try:
        change = run_diff(visit.project, run_id)
    except KataError as error:
        return Changes([], visit.portion("diff", [], 1), error.message)
    diffs, unnoticed = split_patch(change.patch), read_unnoticed(visit.project, change)
    portion = visit.portion("diff", range(sum(len(diff.lines) for diff in diffs)), _LINES_ON_A_PAGE)
    first = (portion.number - 1) * _LINES_ON_A_PAGE
    marks, files, start = _marks(visit.project, change.run_id, diffs), [], 0
    for index, diff in enumerate(diffs):
        anchor = f"file-{index}"
        link = visit.link("diff", start // _LINES_ON_A_PAGE + 1, anchor)
        hunks = unnoticed.lines_in(diff.path)
        lines = diff.lines[max(first - start, 0) : max(first + _LINES_ON_A_PAGE - start, 0)]
        files.append(ShownFile(diff, anchor, link, marks.get(diff.path), _marked(lines, hunks), hunks))
        start += len(diff.lines)
    return Changes(files, portion, unnoticed=unnoticed)


def _marked(lines: list[Line], hunks: list[range]) -> list[Line]:
    """Put a warning before each of these hunks. A hunk that only removes lines has the number of the line after it."""
    starts, marked = {hunk.start for hunk in hunks if hunk}, list[Line]()
    for line in lines if starts else ():
        if line.kind in ("added", "same") and line.number in starts:
            removed_from = len(marked)
            while removed_from and marked[removed_from - 1].kind == "removed":
                removed_from -= 1
            marked.insert(removed_from, Line("unnoticed", None, "No test notices this change."))
        marked.append(line)
    return marked or lines


def _marks(project: Project, run_id: str, diffs: list[FileDiff]) -> dict[str, str]:
    """Return a tag for each file that bears on the tests. Only the proof can tell a changed test from an added one."""
    prefix = Git(project.work_dir).ask("rev-parse", "--show-prefix") or ""
    suite = SuiteFiles(project.config.gates.test_files, [project.config.project.test_command or ""], prefix)
    proof = proof_of(project.runs.folder(run_id))
    changed = {prefix + test.partition("::")[0] for test in proof.tests.get("changed", ())} if proof else set()
    marks = {}
    for diff in diffs:
        if diff.path in changed or diff.old_path in changed:
            marks[diff.path] = "changed test"
        elif diff.old_path and suite.is_test(diff.old_path):
            marks[diff.path] = "test"
        elif suite.configures_runner(diff.path):
            marks[diff.path] = "test settings"
        elif suite.is_test(diff.path):
            marks[diff.path] = "new test"
    return marks
