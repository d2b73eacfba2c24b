"""The subjects that kata derives follow the repository's convention."""

from types import SimpleNamespace

import pytest

from kata_plugins.git.messages import commit_message, landing_message
from support.cli import git

PLAIN = ["Add sums", "Explain sums"]
CONVENTIONAL = ["feat: add sums", "docs(readme): explain sums"]
LONG = "Make the totals right when a list is empty or holds nothing but a refund of an earlier order"


def commit(folder, message):
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return message.partition("\n")[0]


def run_after(folder, subjects, title, round=1):
    git(folder, "init", "-q")
    for subject in subjects:
        commit(folder, subject)
    return SimpleNamespace(id="1234", title=title, round=round, base_commit=git(folder, "rev-parse", "HEAD"))


@pytest.mark.parametrize(
    ("log", "title", "path", "expected"),
    [
        (PLAIN, "round half up.", "sums.py", "Round half up"),
        (PLAIN, "parse_date drops zones", "sums.py", "parse_date drops zones"),
        (PLAIN, "Round half up", "tests/test_sums.py", "Add tests for: Round half up"),
        (PLAIN, "fix(sums): round half up", "sums.py", "Round half up"),
        (PLAIN, LONG, "sums.py", "Make the totals right when a list is empty or holds nothing but a refund"),
        (PLAIN, "合计" * 50, "sums.py", "合计" * 36),
        (["add sums.", "explain sums."], "Round half up", "sums.py", "round half up."),
        (["net/http: add sums", "doc: explain"], "Round half up", "src/math/sums.go", "math: round half up"),
        (CONVENTIONAL, "Totals are wrong", "sums.py", "fix: totals are wrong"),
        (CONVENTIONAL, "Add an API for totals", "sums.py", "feat: add an API for totals"),
        (CONVENTIONAL, "total raises for no rows", "sums.py", "fix: total raises for no rows"),
        (CONVENTIONAL, "API totals", "README.md", "docs: API totals"),
        (CONVENTIONAL, "perf: cache totals", "sums.py", "perf: cache totals"),
        (CONVENTIONAL, LONG, "sums.py", "feat: make the totals right when a list is empty or holds nothing but"),
        (["feat: Add sums", "fix: Round"], "cache totals", "sums.py", "feat: Cache totals"),
    ],
)
def test_a_subject_follows_the_recent_log(tmp_path, log, title, path, expected):
    message = commit_message(tmp_path, run_after(tmp_path, log, title), [path], None, is_merging=False)
    assert message.partition("\n")[0] == expected


@pytest.mark.parametrize("own", [None, "Round half up"])
def test_no_two_subjects_of_a_run_are_alike(tmp_path, own):
    run, file = run_after(tmp_path, PLAIN, "Round half up"), tmp_path / "message"
    if own:
        file.write_text(own)
    subjects = [commit(tmp_path, commit_message(tmp_path, run, ["sums.py"], file, is_merging=False)) for _ in range(3)]
    run.round = 2
    subjects.append(commit(tmp_path, commit_message(tmp_path, run, ["sums.py"], file, is_merging=False)))
    assert subjects == ["Round half up", "Update sums.py", "Update sums.py (2)", "Rework sums.py"]


def test_a_workers_message_is_cut_at_a_word_and_loses_nothing(tmp_path):
    (tmp_path / "message").write_bytes(f"\ufeff{LONG}\r\nWhy.\r\n".encode())
    run = run_after(tmp_path, PLAIN, "Totals")
    subject, line, body = commit_message(tmp_path, run, ["a"], tmp_path / "message", is_merging=False).split("\n\n")
    assert (subject, " ".join(line.split()), body) == (LONG.removesuffix(" of an earlier order"), LONG, "Why.")


def test_a_workers_message_names_no_path_of_its_worktree(tmp_path):
    (tmp_path / "message").write_text(f"Round in {tmp_path}/sums.py")
    run = run_after(tmp_path, PLAIN, "Totals")
    assert commit_message(tmp_path, run, ["sums.py"], tmp_path / "message", is_merging=False) == "Round in sums.py"


def test_a_squash_lists_the_commits_that_it_stands_for(tmp_path):
    run = run_after(tmp_path, CONVENTIONAL, "Totals are wrong")
    for subject in ("test: show it", "fix: round"):
        commit(tmp_path, subject)
    message = landing_message(tmp_path, run, "HEAD", squash=True)
    assert message == "fix: totals are wrong\n\n* test: show it\n* fix: round\n\nKata run 1234"


@pytest.mark.parametrize(
    ("log", "title", "expected"),
    [
        (PLAIN, LONG[:63], 'Merge "Make the totals right when a list is empty or holds nothing but"'),
        (PLAIN, LONG, 'Merge "Make the totals right when a list is empty or holds nothing..."'),
        (CONVENTIONAL, LONG, 'chore: merge "Make the totals right when a list is empty or holds..."'),
    ],
)
def test_a_merge_quotes_as_much_of_the_title_as_fits_and_shows_a_cut(tmp_path, log, title, expected):
    run = run_after(tmp_path, log, title)
    run.branch = "kata/totals"
    assert landing_message(tmp_path, run, "HEAD", squash=False).partition("\n")[0] == expected


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("Fixes #7, CLOSED: GH-8 and reopens !9", "Fixes #|7, CLOSED: GH-|8 and reopens !|9"),
        ("fix: fixes a/b#7", "fix: fixes a/b#|7"),
        ("Resolve https://example.invalid/a/b/issues/7", "Resolve https://example.invalid/a/b/issues/|7"),
        ("Thank @ann and (@team/all)", "Thank @|ann and (@|team/all)"),
        ("gh-7: See #8 for prefixes #9, by a@example.invalid", "gh-7: See #8 for prefixes #9, by a@example.invalid"),
    ],
)
def test_a_message_closes_no_issue_and_mentions_nobody(tmp_path, written, stored):
    run, file = run_after(tmp_path, PLAIN, "Round half up"), tmp_path / "message"
    file.write_text(written)
    assert commit_message(tmp_path, run, ["sums.py"], file, is_merging=False) == stored.replace("|", "\u2060")
