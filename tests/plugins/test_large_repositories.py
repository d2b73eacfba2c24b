"""Large files, many files, Git LFS and partial clones."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from done.team import Team

from kata import Project
from kata_plugins.proof import copies
from kata_plugins.proof.api import Prover
from kata_plugins.trials.tasks import stored_tasks
from support.cli import Kata, git
from support.sandbox import home  # noqa: F401

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not on PATH")
SUITE = "for test in tests/*; do sh $test || exit 1; done"


def commit(kata, message, files):
    for name, text in files.items():
        kata.write(name, text)
    git(kata.root, "add", "--all")
    git(kata.root, "commit", "-m", message)


def with_a_fix(kata):
    """The tests need `data.bin` on both sides of the fix, and the last commit has none of the older files."""
    commit(kata, "Start", {"data.bin": "first", "limit": "0", "tests/data": "grep -q -e real -e first data.bin\n"})
    commit(kata, "Use real data", {"data.bin": "real", "limit": "1"})
    commit(kata, "Raise the limit", {"limit": "2", "tests/limit": "grep -q 2 limit\n"})
    commit(kata, "Renew the data", {"data.bin": "real and new"})


def use_lfs(root):
    git(root, "lfs", "install", "--local")
    git(root, "lfs", "track", "*.bin")


@pytest.fixture(params=[pytest.param("lfs", marks=needs_lfs), "partial"])
def incomplete(request, bare, tmp_path):
    """A repository whose own objects do not hold every file of its history."""
    git(bare.root, "init", "-b", "main")
    if request.param == "lfs":
        use_lfs(bare.root)
    with_a_fix(bare)
    if request.param == "lfs":
        return bare
    git(bare.root, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", bare.root.as_uri(), "clone")
    return Kata(tmp_path / "clone")


def test_tasks_are_mined_from_history_that_is_stored_elsewhere(incomplete):
    incomplete.json("init", "--test-command", SUITE)
    incomplete.json("method", "mine")
    assert [task.title for task in stored_tasks(Project.around(incomplete.root))] == ["Raise the limit"]


def test_a_change_is_proven_against_history_that_is_stored_elsewhere(incomplete):
    assert incomplete.json("check", "--base", "HEAD~2", "--test-command", SUITE)["proof"] == "proven"


@needs_lfs
@pytest.mark.usefixtures("home")
def test_a_sandboxed_worker_can_diff_a_file_of_lfs_and_a_large_one_lands(bare, tmp_path):
    team = Team(bare, tmp_path / "team")
    use_lfs(team.root)
    team.configure("project", testCommand="grep -q real data.bin")
    commit(bare, "Add data", {"data.bin": "real"})
    team.start()
    work = "echo still real > data.bin && git diff > /dev/null && truncate -s 51M model.bin"
    notes = "echo Done. | tee $KATA_OUTPUT_DIR/change-notes.md > $KATA_OUTPUT_DIR/no-test.md"
    team.do("run drive", "--sandbox", "--attempts", 1, "--exec", f"sh -c '{work} && {notes}'")
    team.do("run land")
    assert (team.root / "data.bin").read_text() == "still real\n"
    assert (team.root / "model.bin").stat().st_size == 51 * 2**20
    assert "git-lfs" in git(team.root, "show", "main:model.bin")


def test_a_large_untracked_file_is_not_copied_when_a_run_begins(bare, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    team = Team(bare, tmp_path / "team")
    with (team.root / "dump.sql").open("wb") as file:
        file.truncate(200_000_000)
    team.kata.write("notes.txt", "Not committed yet.")
    team.kata.json("begin", "Add code")
    stores = [team.root / ".git/objects", *tmp_path.glob("cache/kata/proof/*/objects")]
    stored = {file.parent.name + file.name for store in stores for file in store.glob("??/*")}
    assert git(team.root, "hash-object", "notes.txt") in stored
    assert git(team.root, "hash-object", "dump.sql") not in stored


@pytest.mark.parametrize("was_killed", [False, True])
def test_a_kept_copy_shows_nothing_of_the_last_check(bare, monkeypatch, was_killed):
    monkeypatch.setattr(copies, "_FILES_TO_KEEP", 1)
    git(bare.root, "init", "-b", "main")
    commit(bare, "Start", {"same": "same\n", "spoiled": "clean\n", "old": "old\n"})
    commit(bare, "Replace a file", {"new": "new\n"})
    prover = Prover(bare.root, "true", timeout=60)
    inode = f"{sys.executable} -c \"import os; s = os.stat('same'); print(s.st_ino, s.st_ctime_ns)\""
    first = prover.output_of(f"echo dirty > spoiled; rm old; touch stray; git tag mine; {inode}", "HEAD").output
    if was_killed:
        [index] = Path(os.environ["XDG_CACHE_HOME"]).glob("kata/proof/*/copies/*/released-index")
        index.unlink()
        Path(index.parent, "files", bare.root.name, "stray").touch()
    *seen, second = prover.output_of(f"cat *; git tag; ls stray 2> /dev/null; {inode}", "HEAD~").output.splitlines()
    assert seen == ["old", "same", "clean"]
    assert (first.strip() != second) == was_killed
