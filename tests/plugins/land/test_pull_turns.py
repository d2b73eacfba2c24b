"""What else can happen to a run's pull request, on a real Gitea."""

from pathlib import Path

import pytest

from support.cli import git
from support.gitea import needs_gitea

pytestmark = needs_gitea


def delivery(team):
    [summary] = team.kata.project().cooldowns.run("latest", dry_run=True).run_summaries
    return summary.delivery


@pytest.mark.parametrize(
    ("act", "setbacks"), [("update", []), ("commit", ["edited"]), ("review", ["changes-requested"])]
)
def test_what_people_did_just_before_a_squash_is_in_the_delivery(team, act, setbacks):
    number, branch = team.open_request()
    team.repo.commit("main", {"other.txt": "Other.\n"}, user="owner")
    if act == "update":
        team.repo.api("reviewer", "POST", f"/pulls/{number}/update")
    elif act == "commit":
        team.repo.commit(branch, {"code.txt": "Better.\n"})
    else:
        team.repo.review(number, "REQUEST_CHANGES", "Again.", user="owner")
    team.repo.merge(number)
    team.follow()
    assert (delivery(team).merged, delivery(team).setbacks) == (True, setbacks)


def test_rounds_bound_the_reworks_until_a_person_allows_more(team):
    _, branch = team.open_request()
    team.repo.set_status(team.repo.tip(branch), "failure")
    team.follow("--rounds", 2)
    team.repo.set_status(team.repo.tip(branch), "failure")
    for _ in range(2):
        ending = team.follow("--rounds", 2, code=3)
        assert (ending["status"], len(team.steps)) == ("waiting", 2)
    team.answer("approve")
    assert (team.follow("--rounds", 2)["status"], team.pushed(branch, "code.txt")) == ("completed", "3")


def test_a_request_that_is_merged_while_its_rounds_are_used_up_lands(team):
    number, branch = team.open_request()
    team.repo.set_status(team.repo.tip(branch), "failure")
    team.follow("--rounds", 1, code=3)
    team.repo.merge(number, "rebase")
    assert (team.follow()["landedOn"], team.gates, len(team.steps)) == ("origin/main", [], 1)


def test_a_rework_that_changes_nothing_is_not_repeated(team):
    number, branch = team.open_request()
    team.repo.set_status(team.repo.tip(branch), "failure")
    for _ in range(2):
        ending = team.follow(script="echo 1 > code.txt")
        assert "the rework for it changed nothing" in ending["message"]
    assert (len(team.steps), len(team.repo.comments(number, by="bot"))) == (2, 1)


def test_the_config_makes_a_request_the_default_and_unpushed_commits_stay_here(team):
    team.configure("landing", via="pr")
    team.kata.write("private.txt", "Not for the team.\n")
    main = team.commit()
    team.start()
    assert team.follow()["pullRequest"]["state"] == "open"
    assert team.record_of().base_commit == team.repo.tip("main")
    assert main not in team.history(team.record_of().branch)
    assert git(team.root, "rev-parse", "main") == main


def test_a_run_that_began_on_unpushed_commits_is_not_pushed(team):
    team.kata.write("private.txt", "Not for the team.\n")
    team.commit()
    team.start()
    team.follow()
    assert team.command("run", "land", team.run, "--pr", code=3)["error"]["code"] == "prerequisite"
    assert team.repo.tip(team.record_of().branch) is None
    assert team.command("run", "land", team.run, "--no-pr")["target"] == "main"


def test_run_land_names_the_feedback_and_reworks_only_when_asked(team):
    team.start()
    team.follow()
    number = team.command("run", "land", team.run, "--pr")["pullRequest"]["number"]
    team.repo.review(number, "REQUEST_CHANGES", "Count in twos.")
    error = team.command("run", "land", team.run, code=3)["error"]
    assert (error["code"], error["feedback"][0]["text"], team.status) == ("feedback", "Count in twos.", "completed")
    team.command("run", "land", team.run, "--rework", code=3)
    team.follow()
    assert "Count in twos." in team.prompt(2)


def test_a_commit_that_is_pushed_during_a_rework_is_merged_and_its_conflict_goes_to_the_worker(team):
    number, branch = team.open_request()
    team.repo.review(number, "REQUEST_CHANGES", "Again.")
    other = team.desk / "other"
    git(None, "clone", "--branch", branch, team.repo.url_for("reviewer"), other)
    (other / "code.txt").write_text("The reviewer's.\n")
    git(other, "commit", "-am", "Edit by hand")
    team.follow(script=f"[ $CALL = 2 ] && git -C {other} push -q")
    assert git(other, "rev-parse", "HEAD") in team.history(branch)
    assert (team.pushed(branch, "code.txt"), len(team.repo.comments(number, by="bot"))) == ("3", 1)


def test_a_rebase_on_the_forge_is_followed(team):
    number, branch = team.open_request()
    before = team.repo.tip(branch)
    team.repo.commit("main", {"other.txt": "Other.\n"}, user="owner")
    team.repo.api("reviewer", "POST", f"/pulls/{number}/update?style=rebase")
    rebased = team.repo.tip(branch)
    team.repo.review(number, "REQUEST_CHANGES", "Again.")
    team.follow()
    assert team.history(branch)[1] == rebased
    assert before not in team.history(branch)
    assert "other.txt" not in team.do("run diff")["patch"]
    assert delivery(team).setbacks == ["changes-requested"]


def test_a_merge_during_a_rework_ends_the_run_and_keeps_the_uncommitted_work(team):
    number, _ = team.open_request()
    team.repo.review(number, "REQUEST_CHANGES", "Again.")
    team.follow(script='kata ask "$KATA_RUN" "Which way?"', code=3)
    team.repo.merge(number)
    ending = team.follow()
    assert (ending["landedOn"], team.gates, len(team.steps)) == ("origin/main", [], 2)
    assert Path(ending["worktree"], "code.txt").read_text() == "2\n"


def test_reopening_a_closed_request_takes_the_bet_up_again(team):
    number, branch = team.open_request()
    team.repo.close(number)
    team.follow()
    assert delivery(team).given_up
    team.repo.api("reviewer", "PATCH", f"/issues/{number}", state="open")
    team.repo.review(number, "REQUEST_CHANGES", "Again.")
    assert team.follow()["pullRequest"] == {
        "number": number,
        "url": team.repo.request(number)["html_url"],
        "state": "open",
    }
    [bet] = team.kata.project().cycles.get("latest").bets
    assert (bet.outcome, team.pushed(branch, "code.txt")) == ("pending", "2")
    assert not delivery(team).is_settled


def test_a_stacked_run_that_conflicts_after_a_squash_gets_only_its_own_conflict(team):
    _, top = team.start_stack()
    team.drive_cycle("--pr")
    below, above = team.repo.requests()
    team.repo.merge(below["number"], "squash", delete_branch=False)
    on_main = team.repo.commit("main", {"code.txt": "From main.\n"}, user="owner")
    team.drive_cycle()
    branch = team.record_of(top).branch
    assert git(team.root, "rev-parse", f"{team.repo.tip(branch)}^2") == on_main
    assert (team.diff("main", branch), len(team.steps)) == (["code.txt", f"run-{top}.txt"], 3)
    assert team.repo.request(above["number"])["base"]["ref"] == "main"


def test_a_revert_on_the_remote_is_seen(team):
    number, _ = team.open_request()
    merged = team.repo.merge(number)
    team.follow()
    assert team.do("run status")["landing"]["state"] == "landed"
    git(team.root, "merge", "--ff-only", merged)
    git(team.root, "revert", "--no-edit", merged)
    git(team.root, "push", team.repo.url_for("owner"), "main")
    git(team.root, "fetch", "origin")
    assert team.do("run status")["landing"]["state"] == "reverted"


def test_a_refused_push_costs_no_attempt_and_the_next_drive_opens_the_request(team):
    team.repo.api("owner", "POST", "/branch_protections", rule_name="kata/*")
    team.start()
    assert "refused the push" in team.follow("--pr", code=1)["message"]
    team.repo.api("owner", "DELETE", "/branch_protections/kata%2F*")
    assert (team.follow()["pullRequest"]["state"], len(team.steps)) == ("open", 1)


def test_begin_with_no_remote_leaves_no_bet_behind(team):
    git(team.root, "remote", "remove", "origin")
    error = team.command("begin", "Count the calls", "--pr", "--exec", team.worker(""), code=1)["error"]
    assert (error["code"], team.kata.project().cycles.all()) == ("no-remote", [])
