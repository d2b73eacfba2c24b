"""What became of runs that were driven on branches, and the figures that lead with it."""

import pytest
from done.team import NEEDS_WORK, Team

from support.cli import git
from support.landing import commit_file, landing, tree


def deliveries(kata):
    return [run.delivery for run in kata.project().cooldowns.run("latest", dry_run=True).run_summaries]


def test_each_fate_is_told_apart_and_a_later_merge_or_revert_shows(kata, built):
    runs = built(*({name: name} for name in "abcdef"), {})
    clean, edited, rebased, reverted, dropped, late, _empty = runs
    kata.json("usage", "record", clean, "--input-tokens", 100, "--output-tokens", 20, "--cost", 0.5)
    commit_file(tree(kata, edited), "b", "better")
    for run in (clean, edited):
        kata.json("run", "land", run)
    git(tree(kata, rebased), "rebase", landing(kata, rebased)["target"])
    git(kata.root, "merge", landing(kata, rebased)["branch"])
    undone = kata.json("run", "land", reverted, "--squash")["commit"]
    kata.json("run", "rework", dropped, "--to", "build", "--reason", "This is the wrong way")
    kata.json("run", "fail", dropped, "--reason", "It is not worth it")
    *found, nothing = deliveries(kata)
    assert [(one.merged, one.given_up, one.setbacks) for one in found] == [
        (True, False, []),
        (True, False, ["edited"]),
        (True, False, []),
        (True, False, []),
        (False, True, ["rejected"]),
        (False, False, []),
    ]
    assert (nothing, found[0].tokens, found[0].cost, found[1].cost) == (None, 120, 0.5, None)
    assert kata.json("cooldown", "latest")["sections"][0]["summary"].startswith("Merged as delivered: 60% (3 of 5;")

    git(kata.root, "revert", "--no-edit", undone)
    git(kata.root, "merge", "--no-edit", landing(kata, late)["branch"])
    lead = "Merged as delivered: 50% (3 of 6; 95% interval 19-81%)"
    assert kata("stats").out.startswith(lead)
    assert list(kata.json("stats")) == ["delivery", "cycles"]
    for form in ("html", "markdown"):
        report = kata("report", "latest", "--format", form).out.replace("\\", "")
        assert report.index("Merged as delivered: 50% (3 of 6)") < report.index("Every task") < report.index(lead)
        assert "60% (3 of 5" not in report
    kata.start("Another")
    assert kata.json("cooldown", "latest")["sections"][0]["summary"].startswith(lead)


def test_a_revert_that_a_cooldown_saw_still_counts_once_the_work_is_put_back(kata, built):
    [run] = built({"a": "a"})
    git(kata.root, "revert", "--no-edit", kata.json("run", "land", run, "--squash")["commit"])
    kata.json("cooldown", "latest")
    git(kata.root, "revert", "--no-edit", "HEAD")
    assert kata("stats").out.startswith("Merged as delivered: 0% (0 of 1;")


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "desk")


def test_a_rework_for_the_runs_own_review_is_no_rejection(team):
    team.start("build,review")
    team.drive(f"[ $CALL = 2 ] && review '{NEEDS_WORK}'", "--worktree", "--model", "small")
    team.do("run land")
    [found] = deliveries(team.kata)
    assert (found.as_delivered, found.rounds, found.worker, found.model) == (True, 2, "command", "small")


def test_work_in_place_and_a_bet_dropped_before_any_work_have_no_delivery(team):
    team.start()
    team.drive()
    assert deliveries(team.kata) == [None]
    team.kata.json("cooldown", "latest")
    team.commit()
    team.start()
    team.drive('rm code.txt; git checkout .; kata ask "$KATA_RUN" "Is this too large?"', "--worktree")
    team.do("run fail", "--reason", "A new plan replaced it")
    assert deliveries(team.kata) == [None]


def test_a_run_with_no_build_stage_has_no_delivery(team):
    team.start("review")
    team.drive("", "--worktree")
    commit_file(tree(team.kata, team.run), "scratch", "An experiment.")
    assert deliveries(team.kata) == [None]
