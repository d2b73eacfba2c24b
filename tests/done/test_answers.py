"""What a person meets when a run waits: how it is shown, and what their answer does."""

import pytest
from done.team import CHANGE, NEEDS_WORK

from support.cli import Kata, git


def test_status_shows_a_review_that_calls_for_rework(team):
    team.build()
    team.review(NEEDS_WORK)
    [offer] = team.refused("step complete")["next"]
    assert offer.endswith("--reason 'The verdict in review-findings is: needs work.'")
    assert "calls for rework" in team.kata("status").out


def test_a_question_that_is_approved_without_words_tells_the_worker_to_go_on(team):
    team.begin()
    team.do("ask", "Commas or tabs?")
    team.answer("approve")
    assert "Commas or tabs?\n  The answer is: Go on" in team.do("step next")["prompt"]


def test_rejecting_an_edit_that_is_still_there_says_so(team):
    team.start()
    team.drive("echo more >> .kata/prompts/write-change.md")
    assert "still edited" in team.kata("reject", "method", "--reason", "No").err


def test_a_gate_that_is_made_stricter_is_no_bypass(team):
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"][0].pop("notBlank"))
    team.begin()
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"][0].update(notBlank=True))
    team.do("step complete")
    assert team.bypasses == []


@pytest.mark.parametrize(
    ("merge", "is_deleted"), [("--no-ff", True), ("--squash", True), ("--squash", False), (None, True), (None, False)]
)
def test_a_run_can_be_finished_in_the_checkout_that_its_branch_was_merged_into(team, tmp_path, merge, is_deleted):
    team.start()
    tree = tmp_path / "own"
    git(team.root, "worktree", "add", "-b", "feature", tree)
    Kata(tree).json("stage", "start", team.run)
    (tree / "code.txt").write_text("New code.\n")
    git(tree, "add", "code.txt")
    git(tree, "commit", "-m", "Add code")
    team.record("change-notes")
    team.do("step complete")
    if merge:
        git(team.root, "merge", merge, "feature", "-m", "Merge")
        team.commit()
        team.kata.write("code.txt", "Changed again since.\n")
        team.commit()
    git(team.root, "worktree", "remove", "--force", tree)
    if is_deleted:
        git(team.root, "branch", "-D", "feature")
    result = team.kata("stage", "complete", team.run, *team.synthesis)
    assert (result.code == 0) == bool(merge), result.err
