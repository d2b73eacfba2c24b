"""`cycle drive --land`."""

from pathlib import Path

import pytest
from done.team import Team

from kata_plugins.land.api import land
from support.cli import git
from support.landing import commit_file


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "team")


def test_runs_land_as_they_finish_and_a_conflict_goes_back_to_its_worker(team):
    team.kata.start("A", "B")
    # Both begin before either lands, and they write the same file.
    script = f"rm code.txt; echo $KATA_RUN > NOTES.md; until [ $(wc -l < {team.desk}/steps) -gt 1 ]; do sleep 0.1; done"
    runs = team.kata.json("cycle", "drive", "latest", "--jobs", 2, "--land", "--exec", team.worker(script))["runs"]
    assert sorted((run["landedOn"], run["round"]) for run in runs) == [("main", 1), ("main", 2)]
    [second] = [run for run in runs if run["round"] == 2]
    assert git(team.root, "show", "main:NOTES.md") == second["runId"] == (team.root / "NOTES.md").read_text().strip()
    assert "NOTES.md" in team.prompt(3)


def test_a_drive_lands_in_the_branch_that_it_began_on_and_leaves_another_checkout_alone(team):
    runs = team.kata.start("A", "B")
    switch = f"git -C {team.root} switch -c other; echo mine > {team.root}/file-1.md"
    script = f"rm code.txt; if [ $CALL = 1 ]; then {switch}; else cp file-1.md seen.md; fi; echo work > file-$CALL.md"
    ended = team.kata.json("cycle", "drive", "latest", "--land", "--exec", team.worker(script))["runs"]
    assert [(run["landedOn"], run["round"]) for run in ended] == [("main", 1)] * 2
    assert git(team.root, "diff", "--name-only", team.base, "main").split() == ["file-1.md", "file-2.md", "seen.md"]
    assert (git(team.root, "branch", "--show-current"), git(team.root, "rev-parse", "HEAD")) == ("other", team.base)
    assert git(team.root, "status", "--porcelain", "--", ":!.kata") == "?? file-1.md"
    assert (team.root / "file-1.md").read_text() == "mine\n"
    assert team.kata("status").out.count("has landed in main") == len(runs)
    assert len(git(team.root, "worktree", "list").splitlines()) == 1
    assert all(run["message"].startswith("Removed ") for run in ended)


def test_a_target_that_was_checked_out_elsewhere_meanwhile_gets_its_files(team, tmp_path):
    team.start()
    switch = f"git -C {team.root} switch -c other; git worktree add {tmp_path}/elsewhere main"
    team.kata.json("cycle", "drive", "latest", "--land", "--exec", team.worker(f"mv code.txt NOTES.md; {switch}"))
    assert ((tmp_path / "elsewhere/NOTES.md").exists(), (team.root / "NOTES.md").exists()) == (True, False)
    assert git(tmp_path / "elsewhere", "status", "--porcelain") == ""


def test_the_merge_is_proven_against_the_target_and_not_against_the_checkout(team):
    team.start()
    team.drive("mv code.txt NOTES.md", "--worktree")
    commit_file(team.root, "untested.py", "x = 1\n")
    git(team.root, "switch", "-c", "other", team.base)
    assert land(team.kata.project(), team.run, target="main", is_unattended=True).commit


def test_a_drive_that_is_to_land_stops_at_once_on_no_branch(team):
    team.start()
    git(team.root, "switch", "--detach")
    error = team.kata.error("cycle", "drive", "latest", "--land", "--exec", team.worker(""), code=3)
    assert (error["code"], team.steps) == ("no-target", [])


@pytest.mark.parametrize(("more_work", "is_bound"), [("echo more > more.txt", False), (":", True)])
def test_a_hand_set_gate_that_is_approved_during_the_build_binds_only_the_finished_code(team, more_work, is_bound):
    team.start()
    tree = Path(team.drive("touch broken", "--worktree", "--attempts", 1)["worktree"])
    (tree / "broken").unlink()
    team.do("gate set", "--gate-id", "look")
    team.answer("approve")
    assert team.drive(f"echo 1 > code.txt; {more_work}")["status"] == "completed"
    if is_bound:
        commit_file(tree, "later", "x")
        assert team.refused("run land")["code"] == "changed-since-approval"
    else:
        assert team.do("run land")["commit"]


def test_a_worker_cannot_have_the_driver_land(team, monkeypatch):
    monkeypatch.setenv("KATA_RUN", team.start())
    assert team.kata.error("cycle", "drive", "latest", "--land", "--exec", "true", code=3)["code"] == "human-required"


def test_landing_refuses_checks_that_would_test_the_main_checkout(team):
    team.start()
    team.drive("", "--worktree")
    team.configure("project", testCommand=f"cd {team.root} && true")
    assert "main checkout's code" in team.refused("run land", code=1)["message"]
    assert git(team.root, "rev-parse", "main") == team.base


def test_a_run_with_no_gate_command_lands_only_if_the_projects_checks_pass(team):
    team.start("review")
    commit_file(Path(team.drive("", "--worktree")["worktree"]), "broken", "")
    assert team.refused("run land")["code"] == "checks-failed"


def test_a_repository_that_the_worker_makes_is_not_committed_as_an_empty_link(team):
    team.start()
    make = "git init app; touch app/f; git -C app add f; git -C app -c user.name=a -c user.email=a@b commit -m f"
    ending = team.drive(f"if [ $CALL = 1 ]; then {make}; else rm -rf app/.git; fi", "--worktree")
    assert "its own git repository" in team.prompt(2)
    assert git(team.root, "diff", "--name-only", f"main...{ending['branch']}").split() == ["app/f", "code.txt"]


def test_clean_keeps_a_tree_that_a_person_locked(team):
    team.start()
    tree = team.drive("", "--worktree")["worktree"]
    git(team.root, "worktree", "lock", "--reason", "kata demo", tree)
    assert team.do("run land")["worktree"]["reason"] == "It is locked."
    assert [found["removed"] for found in team.kata.json("run", "clean")] == [False]


def test_rework_merges_nothing_into_another_branch(team):
    team.start()
    tree = team.drive("", "--worktree")["worktree"]
    git(tree, "switch", "-c", "experiment")
    team.kata.write("code.txt", "Conflicting.\n")
    team.commit()
    team.refused("run land", "--rework")
    assert (team.status, git(tree, "status", "--porcelain")) == ("completed", "")


def test_a_sparse_checkout_commits_a_file_outside_it(team):
    team.start()
    git(team.root, "sparse-checkout", "set", ".kata")
    ending = team.drive("mkdir docs; touch docs/new.md", "--worktree")
    assert "docs/new.md" in git(team.root, "diff", "--name-only", f"main...{ending['branch']}")
