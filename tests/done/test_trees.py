"""Gates run in the run's own tree, and once more if that tree changes."""

import shutil
from pathlib import Path

import pytest

from support.cli import Kata, git
from support.trial import FORCE


def block_in_a_worktree(team):
    """Drive a run with --jobs until its broken code blocks it. Returns its worktree."""
    team.start()
    team.base = team.commit()
    drive = ("cycle", "drive", "latest", "--jobs", 2, "--attempts", 1, "--exec", team.worker("touch broken"))
    [ending] = team.kata.error(*drive, code=3)["runs"]
    assert ending["status"] == "blocked"
    return Path(ending["worktree"])


def reach_the_last_check(team):
    team.build()
    team.review()
    team.do("step complete")


def test_a_run_is_checked_in_its_own_tree_from_the_main_checkout(team):
    tree = block_in_a_worktree(team)
    assert team.refused("step complete")["workDir"] == str(tree)
    assert team.do("run status")["workDir"] == str(tree)
    assert tree.name in team.kata("status").out.split("worktrees")[-1]
    (tree / "broken").rename(team.root / "broken")
    assert team.do("step complete")["workDir"] == str(tree)
    assert team.do("run verify")["workDir"] == str(tree)
    (team.root / "broken").rename(tree / "broken")
    assert team.unmet("run verify") == team.unmet("stage complete", *team.synthesis) == ["command-passes"]
    assert set(team.checked) == {(str(tree), team.base)}


def test_a_run_of_the_main_checkout_is_not_checked_in_another_worktree(team, tmp_path):
    team.begin()
    team.kata.write("broken", "")
    git(team.root, "worktree", "add", tmp_path / "other")
    (tmp_path / "other" / "unrelated").write_text("x")
    assert Kata(tmp_path / "other").error("step", "complete", team.run, code=3)["workDir"] == str(team.root)


def test_a_removed_tree_with_commits_can_be_finished_once_its_branch_is_merged(team):
    tree = block_in_a_worktree(team)
    (tree / "broken").unlink()
    git(tree, "add", "code.txt")
    git(tree, "commit", "-m", "Fix")
    git(team.root, "worktree", "remove", "--force", tree)
    assert team.refused("step complete", code=1)["code"] == "tree-missing"
    git(team.root, "merge", team.do("run status")["run"]["branch"])
    team.kata.finish(team.run)
    assert (team.status, team.do("run status")["workDir"]) == ("completed", str(team.root))


def test_the_base_commit_stays_when_the_work_is_committed(team):
    team.begin()
    team.commit()
    team.do("step complete")
    assert team.checked[0] == (str(team.root), team.base)
    assert team.do("run status")["proof"]["proof"] == "unproven"


@pytest.mark.parametrize("driven", [False, True])
def test_an_unchanged_tree_runs_nothing_again(team, driven):
    if driven:
        team.start("build,review")
        team.drive()
    else:
        reach_the_last_check(team)
        team.commit()
        team.do("stage complete", *team.synthesis)
    assert (team.status, len(team.checked)) == ("completed", 2)  # Once on the base, and once on the work.


def test_code_broken_after_its_tests_passed_fails_the_last_check_until_it_is_fixed(team):
    reach_the_last_check(team)
    team.kata.write("broken", "")
    for _ in range(2):
        assert team.refused("stage complete", *team.synthesis)["code"] == "last-check-failed"
    assert team.status == "running"
    (team.root / "broken").rename(team.root / "mended")
    team.do("stage complete", *team.synthesis)
    assert (team.status, team.bypasses) == ("completed", [])


def test_outside_git_the_last_check_still_runs(team):
    shutil.rmtree(team.root / ".git")
    reach_the_last_check(team)
    team.kata.write("broken", "")
    assert team.refused("stage complete", *team.synthesis)["code"] == "last-check-failed"


@pytest.mark.parametrize("in_advance", [False, True])
def test_skipping_the_last_stage_does_not_skip_the_last_check(team, in_advance):
    team.begin("build,review")
    team.do("step complete")
    moves = [("stage complete", *team.synthesis), ("stage skip", "--stage", "review", "--reason", "No time")]
    first, last = reversed(moves) if in_advance else moves
    team.do(*first)
    team.kata.write("broken", "")
    assert (team.refused(*last)["code"], team.status) == ("last-check-failed", "running")


def test_forcing_the_last_check_takes_a_person_and_a_reason_and_is_a_bypass(team, monkeypatch):
    reach_the_last_check(team)
    team.kata.write("broken", "")
    assert team.kata("stage", "complete", team.run, *team.synthesis, "--force").code != 0
    with monkeypatch.context() as agent:
        agent.setenv("KATA_RUN", "x")
        assert team.refused("stage complete", *team.synthesis, *FORCE)["code"] == "human-required"
    team.do("stage complete", *team.synthesis, *FORCE)
    assert (team.status, team.bypasses, team.has_fault) == ("completed", ["force"], False)


@pytest.mark.parametrize(
    ("script", "status"),
    [("rm code.txt", "waiting"), ("", "completed"), ("git add -A; git commit -m Work", "completed")],
)
def test_only_a_build_that_changed_something_completes(team, script, status):
    team.start()
    assert team.drive(script)["status"] == status


def test_a_lost_tree_without_commits_is_not_replaced_by_the_main_checkout(team):
    shutil.rmtree(block_in_a_worktree(team))
    assert team.refused("step complete", code=1)["code"] == "tree-missing"
