"""`cycle drive --land`."""

import pytest
from done.team import Team

from support.cli import git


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
    team.drive("touch broken", "--worktree")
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
    team.do("run land")
    git(team.root, "worktree", "lock", "--reason", "kata demo", tree)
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
