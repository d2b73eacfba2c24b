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
    script = f"echo $KATA_RUN > code.txt; until [ $(wc -l < {team.desk}/steps) -gt 1 ]; do sleep 0.1; done"
    runs = team.kata.json("cycle", "drive", "latest", "--jobs", 2, "--land", "--exec", team.worker(script))["runs"]
    assert sorted((run["landedOn"], run["round"]) for run in runs) == [("main", 1), ("main", 2)]
    [second] = [run for run in runs if run["round"] == 2]
    assert git(team.root, "show", "main:code.txt") == second["runId"] == (team.root / "code.txt").read_text().strip()
    assert "code.txt" in team.prompt(3)


def test_a_worker_cannot_have_the_driver_land(team, monkeypatch):
    monkeypatch.setenv("KATA_RUN", team.start())
    assert team.kata.error("cycle", "drive", "latest", "--land", "--exec", "true", code=3)["code"] == "human-required"


def test_landing_refuses_checks_that_would_test_the_main_checkout(team):
    team.start()
    team.drive("", "--worktree")
    team.configure("project", testCommand=f"cd {team.root} && true")
    assert "main checkout's code" in team.refused("run land", code=1)["message"]
    assert git(team.root, "rev-parse", "main") == team.base
