import pytest

from support.cli import gate
from support.landing import CHECK
from support.reviewed import ReviewedTeam


@pytest.fixture
def team(bare, tmp_path):
    return ReviewedTeam(bare, tmp_path / "desk")


@pytest.fixture
def built(kata, desk, method, drive, commit):
    """Drive one bet for each set of files, on branches. Returns the runs."""

    def built(*works, checks=(CHECK,), stacked=False, code=0):
        method({"type": "one", "exitGate": gate(*checks)})
        kata.write("shared", "old\n")
        kata.write("mine", "old\n")
        kata.json("cycle", "new")
        for number in range(len(works)):
            kata.json("cycle", "add-bet", "latest", f"Bet {number}", "--gyo", "build", "--appetite", 10)
        if stacked:
            top, bottom = kata.project().cycles.get("latest").bets
            kata.json("cycle", "update-bet", top.id, "--after", bottom.id)
        runs = [started["runId"] for started in kata.json("cycle", "start", "latest")["runs"]]
        commit()
        for run, files in zip(runs, works, strict=True):
            desk.plan(run, {"write": files})
        drive("--jobs", 2, code=code)
        return runs

    return built
