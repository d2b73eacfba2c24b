"""From one sentence to merged work, with a replan and an open acceptance line: locally, and as pull requests."""

import time

import pytest

from support.cli import git
from support.gitea import Repository, needs_gitea
from support.goal import plan_of
from support.watching import watching

pytestmark = pytest.mark.timeout(900)
FIRST = plan_of(("model", ""), ("cart", "model"), ("stock", "model"), ("checkout", "cart stock"))
#: The checkout's worker finds its bet too large, and the second plan splits it.
SECOND = plan_of(("model", ""), ("cart", "model"), ("stock", "model"), ("totals", "cart stock"), ("receipt", "totals"))
MODULES = ["model", "cart", "stock", "totals", "receipt"]


def tell_the_story(team, *options, meanwhile=lambda: None):
    """Plan, approve, and run the printed command once. The person then answers only the new plan and the open line."""
    team.script(plans=[FIRST, SECOND], too_large=["checkout"], untested=["stock"])
    team.plan(*options)
    _, *command, last = team.approve().split()
    assert last == "--watch"

    def until(condition):
        return watcher.until(lambda: meanwhile() or condition())

    with watching(team.kata, *command) as watcher:
        for name in ("cart", "checkout"):
            until(lambda name=name: team.calls(name))
        until(lambda: team.plan_gate)
        watcher.says("+### B4: Add totals")
        team.approve()
        until(lambda: team.calls("receipt"))
        until(lambda: team.calls("review"))
        [gate] = until(lambda: team.gates)
        assert "The stock works" in gate.bet_prompt
        assert "open" in team.kata("status").out
        assert team.kata.follow(gate.command).code == 0
        until(lambda: watcher.process.poll() is not None)
        assert watcher.exit_code() == 0, watcher.output

    names = [call["name"] for call in team.calls()]
    assert names[:2] == ["plan", "model"]
    assert sorted(names[2:4]) == ["cart", "stock"]
    assert names[4:] == ["checkout", "plan", "totals", "receipt", "review", "stock_again", "review"]
    [totals] = team.calls("totals")
    assert {"cart.py", "stock.py", "model.py"} <= set(totals["files"])
    assert "The module cart has the function works." in totals["prompt"]
    assert {f"{name}.py" for name in MODULES} <= set(team.calls("review")[0]["files"])


def test_a_goal_is_merged_locally(team):
    tell_the_story(team)
    assert {f"{name}.py" for name in MODULES} <= set(git(team.root, "ls-files").split())
    _, left = git(team.root, "worktree", "list").splitlines()
    assert "kata/add-checkout-" in left


@needs_gitea
def test_a_goal_is_merged_through_pull_requests(team, monkeypatch):
    team.configure(forge={"kind": "gitea", "pollSeconds": 1})
    team.commit()
    repo, main = Repository(team.root), git(team.root, "rev-parse", "main")
    monkeypatch.setenv("GITEA_TOKEN", repo.server.tokens["bot"])

    def merge_what_is_ready():
        time.sleep(0.5)  # Asking without a pause would keep the server busy.
        for request in repo.requests():
            if (request["state"], request["base"]["ref"]) == ("open", "main"):
                repo.merge(request["number"], "squash")

    tell_the_story(team, "--pr", meanwhile=merge_what_is_ready)
    assert [(one["merged"], one["base"]["ref"]) for one in repo.requests()] == [(True, "main")] * 6
    assert {f"{name}.py" for name in MODULES} <= set(git(team.root, "ls-tree", "--name-only", "origin/main").split())
    assert git(team.root, "rev-parse", "main") == main
