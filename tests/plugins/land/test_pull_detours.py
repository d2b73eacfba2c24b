"""What people do to a pull request on a real Gitea while kata is in the middle of something."""

import shlex

import pytest

from support.gitea import needs_gitea
from support.reviewed import ReviewedTeam

pytestmark = needs_gitea


@pytest.fixture
def team(bare, tmp_path):
    return ReviewedTeam(bare, tmp_path / "desk")


def opened(team):
    request = team.begin_bet("Count the calls")
    return request["number"], request["head"]["ref"]


@pytest.mark.parametrize(("file", "calls"), [("notes.txt", 2), ("code.txt", 3)])
def test_a_commit_that_is_pushed_during_a_rework_is_kept(team, file, calls):
    repo, (number, branch) = team.repo, opened(team)
    theirs = repo.commit("aside", {file: "Theirs.\n"}, start=branch)
    repo.review(number, "REQUEST_CHANGES", "Again.")
    url = shlex.quote(repo.url_for("reviewer"))
    team.follow(script=f"[ $CALL != 2 ] || {{ git fetch {url} aside && git push {url} {theirs}:{branch}; }}")
    assert theirs in team.history(branch)
    assert (len(team.steps), team.pushed(branch, "code.txt")) == (calls, str(calls))
    [answer] = repo.comments(number, by="bot")
    assert "reviewer" in answer


def test_a_rebase_on_the_forge_is_built_on(team):
    repo, (number, branch) = team.repo, opened(team)
    repo.commit("main", {"other.txt": "Other.\n"}, user="owner")
    repo.api("reviewer", "POST", f"/pulls/{number}/update?style=rebase")
    rebased = repo.tip(branch)
    repo.review(number, "REQUEST_CHANGES", "Again.")
    team.follow()
    assert team.history(branch)[1] == rebased
    assert team.diff("main", branch) == ["code.txt", f"run-{team.run}.txt"]


def test_a_merge_ends_a_rework_that_is_stuck(team):
    repo, (number, _) = team.repo, opened(team)
    repo.review(number, "REQUEST_CHANGES", "Again.")
    team.follow("--attempts", 1, script="touch broken", code=3)
    merged = repo.merge(number, "rebase")
    assert team.follow()["pullRequest"]["state"] == "merged"
    assert (team.record_of().landed_commit, len(team.steps), repo.comments(number, by="bot")) == (merged, 2, [])


def test_a_request_that_is_reopened_is_followed_again(team):
    repo, (number, branch) = team.repo, opened(team)
    repo.close(number)
    team.follow()
    repo.api("reviewer", "PATCH", f"/issues/{number}", state="open")
    repo.review(number, "REQUEST_CHANGES", "Again.")
    assert team.follow()["pullRequest"]["state"] == "open"
    [bet] = team.kata.project().cycles.get("latest").bets
    assert (bet.outcome, team.pushed(branch, "code.txt"), len(repo.requests())) == ("pending", "2", 1)


def test_a_refused_push_costs_no_attempt_and_goes_through_later(team):
    repo, (number, branch) = team.repo, opened(team)
    repo.review(number, "REQUEST_CHANGES", "Again.")
    repo.api("owner", "POST", "/branch_protections", rule_name="kata/*")
    assert "refused the push" in team.follow(code=1)["message"]
    assert (team.pushed(branch, "code.txt"), repo.comments(number, by="bot")) == ("1", [])
    repo.api("owner", "DELETE", "/branch_protections/kata%2F*")
    team.follow()
    assert (team.pushed(branch, "code.txt"), len(team.steps), len(repo.comments(number, by="bot"))) == ("2", 2, 1)


def test_a_stack_takes_in_a_rework_of_the_request_below_that_was_squashed_meanwhile(team):
    repo, (_, top) = team.repo, team.start_stack()
    team.drive_cycle("--pr")
    below, above = repo.requests()
    lower, upper = below["head"]["ref"], above["head"]["ref"]
    repo.commit(lower, {"code.txt": "Theirs.\n", "notes.txt": "Notes.\n"})
    merged = repo.merge(below["number"], "squash")
    team.drive_cycle()
    assert merged in team.history(upper)
    assert (team.pushed(upper, "code.txt"), team.pushed(upper, "notes.txt")) == ("3", "Notes.")
    assert team.diff("main", upper) == ["code.txt", f"run-{top}.txt"]
    repo.merge(above["number"], "squash")
