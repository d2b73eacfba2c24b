"""What becomes of a run's worktree and its state once history moves on, here and in another clone."""

import shutil

import pytest

from support.cli import Kata, git, passes
from support.landing import commit_file, head, landing, refusal, tree


def test_landing_removes_a_worktree_unless_it_has_uncommitted_work(kata, built):
    runs = done, dirty, _unlanded, empty = built({"a": ""}, {"b": ""}, {"c": ""}, {})
    git(kata.root, "merge", landing(kata, dirty)["branch"])
    (tree(kata, dirty) / "note").write_text("")
    said = [kata("run", "land", run).out.splitlines()[-1] for run in (done, dirty, empty)]
    assert [line.split()[0] for line in said] == ["Removed", "Kept", "Removed"]
    assert [tree(kata, run).exists() for run in runs] == [False, True, True, False]
    assert git(kata.root, "branch", "--list", landing(kata, done)["branch"])
    (tree(kata, dirty) / "note").unlink()
    assert [one["runId"] for one in kata.json("run", "clean") if one["removed"]] == [dirty]


def test_a_run_that_is_reworked_by_hand_after_landing_is_not_sent_to_its_removed_worktree(kata, built):
    (run,) = built({"a": ""})
    kata.json("run", "land", run)
    kata.json("run", "rework", run, "--to", "build", "--reason", "It needs more")
    assert f"Work in a checkout that has the work of {landing(kata, run)['branch']}." in kata("next", run).out


def test_a_run_that_a_worker_built_is_sent_back_to_a_worker(kata, built):
    (run,) = built({"a": ""})
    said = kata("run", "rework", run, "--to", "build", "--reason", "It needs more").out
    assert said.splitlines()[-1] == f"Next: kata run drive {run[:8]}"


def test_landing_keeps_the_worktree_that_it_was_started_in(kata, built):
    (run,) = built({"a": ""})
    assert Kata(tree(kata, run)).json("run", "land", run)["worktree"]["reason"] == "Kata was started in it."


def test_the_ignored_files_that_the_worker_made_outlast_landing_and_are_named_as_they_go(kata, built):
    kata.write(".gitignore", "*.csv\ninstalled/\ndata/\n__pycache__/\n")
    setup = "mkdir -p installed/__pycache__ data/deep __pycache__; touch installed/part setup.csv"
    kata.write(".kata/config.json", kata.read(".kata/config.json") | {"execution": {"setup": setup}})
    made = ["results.csv", "data/deep/rows", "__pycache__/a.pyc", "installed/__pycache__/b.pyc"]
    (run,) = built(dict.fromkeys(["new", *made], "x"))
    assert "It has ignored files: data/, results.csv." in kata("run", "land", run).out
    assert (tree(kata, run) / "results.csv").exists()
    assert kata("run", "clean").out.strip().endswith("with these ignored files: data/, results.csv")


def test_the_ignored_files_that_the_checks_write_do_not_keep_a_worktree(kata, built):
    kata.write(".gitignore", ".coverage\ntarget/\n")
    (run,) = built({"new": "x"}, checks=[passes("mkdir -p target; touch .coverage target/$$")])
    assert kata("run", "land", run).out.strip().endswith("with these ignored files: .coverage, target/")


def test_a_branch_that_was_rebased_off_its_base_lands(kata, built, commit):
    commit()
    git(kata.root, "switch", "-c", "experiment")
    (run,) = built({"new": "1\n"})
    base = head(kata)
    # The target has the same method and records, but not the experiment's file `mine`.
    git(kata.root, "rm", "mine")
    git(kata.root, "commit", "--amend", "-m", "Another start")
    commit_file(kata.root, "shared", "later\n")
    git(kata.root, "switch", "-C", "main")
    assert f"git rebase --onto main {base[:8]}" in refusal(kata, run)["hint"]
    git(tree(kata, run), "rebase", "--onto", "main", base)
    before = kata("run", "diff", run).out
    kata.json("run", "land", run)
    assert git(kata.root, "diff", "--name-only", "HEAD^", "HEAD") == "new"
    assert (before.count("diff --git"), kata("run", "diff", run).out) == (1, before)
    git(kata.root, "revert", "-m", "1", "HEAD")
    assert landing(kata, run)["state"] == "reverted"


@pytest.mark.parametrize("options", [(), ("--squash",)])
def test_reverted_work_shows_as_reverted_until_the_revert_is_reverted(kata, built, options):
    (run,) = built({"shared": "new\n", "added": "x\n"})
    kata.json("run", "land", run, *options)
    assert landing(kata, run)["state"] == "landed"
    git(kata.root, "revert", "--no-commit", "-m", "1", "HEAD")
    git(kata.root, "commit", "-m", "Take it out")
    revert = head(kata)
    commit_file(kata.root, "shared", "something else\n")
    assert landing(kata, run)["state"] == "reverted"
    assert "Landed and reverted: 1." in kata("cooldown", "latest", "--dry-run").out
    for command in (["status"], ["run", "report", run], ["cooldown", "latest", "--all"]):
        assert "landed in main, and was reverted" in kata(*command).out
    kata.json("report", "latest", "-o", kata.root.parent / "report.md")
    assert "was reverted" in (kata.root.parent / "report.md").read_text()
    assert refusal(kata, run)["code"] == "reverted"
    git(kata.root, "revert", "HEAD", revert)
    assert landing(kata, run)["state"] == "landed"


def test_work_that_is_only_partly_undone_or_rewritten_has_still_landed(kata, built):
    partly, rewritten = built({"a": "x\n", "b": "y\n"}, {"shared": "new\n"})
    kata.json("cycle", "land", "latest")
    git(kata.root, "rm", "a")
    commit_file(kata.root, "shared", "newer\n")
    assert [landing(kata, run)["state"] for run in (partly, rewritten)] == ["landed", "landed"]


@pytest.mark.parametrize("options", [(), ("--squash",)])
def test_a_run_that_is_reworked_after_a_revert_lands_whole(kata, built, desk, drive, options):
    (run,) = built({"shared": "faulty\n", "added": "x\n"})
    kata.json("run", "land", run, *options)
    git(kata.root, "revert", "-m", "1", "HEAD")
    kata.json("run", "rework", run, "--to", "build", "--reason", "It broke production")
    desk.plan(run, {"write": {"shared": "mended\n"}})
    drive(run=run)
    assert landing(kata, run)["state"] == "unlanded"
    kata.json("run", "land", run, *options)
    assert [(kata.root / name).read_text() for name in ("shared", "added")] == ["mended\n", "x\n"]
    assert landing(kata, run)["state"] == "landed"


def test_a_revert_is_not_merged_into_a_run_that_is_sent_back(kata, built, desk, drive):
    (run,) = built({"shared": "faulty\n", "added": "x\n"})
    kata.json("run", "land", run)
    git(kata.root, "revert", "-m", "1", "HEAD")
    commit_file(kata.root, "shared", "by hand\n")
    kata.json("run", "rework", run, "--to", "build", "--reason", "It broke production")
    desk.plan(run, {"write": {"shared": "mended\n"}})
    drive(run=run)
    assert refusal(kata, run, "--rework")["code"] == "reverted"
    assert (tree(kata, run) / "added").exists()


@pytest.mark.parametrize("options", [(), ("--squash",)])
def test_a_cycle_lands_in_a_clone_that_lacks_a_teammates_branches(kata, built, tmp_path, options):
    landed, by_hand, unlanded, own = built({"a": "1"}, {"b": "2"}, {"c": "3"}, {"d": "4"})
    git(kata.root, "merge", landing(kata, by_hand)["branch"])
    for run in (by_hand, landed):
        kata.json("run", "land", run, *options)
    branch = landing(kata, own)["branch"]
    for run in (unlanded, own):
        git(kata.root, "worktree", "remove", tree(kata, run))
    clone = Kata(tmp_path / "clone")
    git(tmp_path, "clone", "--no-local", "--single-branch", kata.root, clone.root)
    git(clone.root, "fetch", "origin", f"{branch}:{branch}")
    shutil.copytree(kata.dir, clone.dir, dirs_exist_ok=True)

    error = clone.error("cycle", "land", "latest", code=3)
    assert [(one["runId"], bool(one["commit"])) for one in error["landed"]] == [
        (landed, False),
        (by_hand, False),
        (own, True),
    ]
    assert [(one["runId"], one["code"]) for one in error["refused"]] == [(unlanded, "branch-missing")]
    assert "Complete but not landed: 1." in clone("cooldown", "latest").out
    git(clone.root, "revert", "-m", "1", head(kata))
    assert landing(clone, landed)["state"] == "reverted"
