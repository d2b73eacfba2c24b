"""What a newcomer is told when two ways of working meet."""

from kata import MethodChange
from support.cli import git

WORK = "sh -c 'echo new > new.txt'"


def in_git(kata):
    git(kata.root, "init", "-b", "main")
    git(kata.root, "commit", "--allow-empty", "-m", "Start")


def test_a_second_cycle_is_never_made_or_left_in_silence(kata):
    kata.json("cycle", "new", "--name", "Planned")
    kata.json("cycle", "add-bet", "Planned", "Export", "--kata", "quick")
    assert "Cycle Planned has not been started" in kata("begin", "Fix a typo").err
    assert "Next: kata next " in kata("cycle", "start", "Planned").out
    assert "Also active" in kata("status").out
    kata.json("done", kata.project().cycles.get("latest").bets[0].run_id, "--summary", "Fixed")
    assert "Cycle Planned is still active" in kata("cooldown", "latest").out
    assert "has no open proposal" in kata("cycle", "new", "--from", "latest").err


def test_a_bet_with_no_share_of_a_budget_is_warned_of(kata):
    kata.json("cycle", "new", "--budget", 1000)
    kata.json("cycle", "add-bet", "latest", "Everything", "--kata", "quick", "--appetite", 90)
    kata.json("cycle", "start", "latest")
    assert "0% of the cycle's budget" in kata("begin", "One more").err


def test_gaps_that_a_change_has_resolved_are_no_longer_listed(kata):
    for title in ("One", "Two", "Three"):
        kata.json("done", kata.json("begin", title)["runId"], "--gap", "medium", "No changelog entry")
    kata.json("done", kata.json("begin", "Four")["runId"], "--gap", "medium", "Nobody measures speed")
    project = kata.project()
    [recurring] = [one for one in project.cooldowns.run("latest").proposals if one.source == "cross-gap"]
    assert "- No changelog entry (3 times)" in kata("proposal", "show", recurring.id).out
    project.method.attach(recurring.id, MethodChange(learnings={"build": "Add to the changelog."}))
    project.method.apply(recurring.id)
    still_open = [one.label for one in project.proposals.all() if one.status == "open"]
    assert still_open == ["Address methodology gaps: Four"]


def test_finished_work_on_a_branch_says_how_it_lands(kata):
    in_git(kata)
    run = kata.json("begin", "Add a file", "--exec", WORK)["runId"]
    assert f"kata land {run[:8]}" in kata.json("next", run)["message"]
    heading, work, state, command = kata("status").out.splitlines()[:4]
    assert (heading, work.partition(",")[0]) == ("Needs you:", "  Add a file (unproven)")
    assert (state.strip(), command.strip()) == ("It is complete, and waits to land.", f"kata land {run[:8]}")


def test_a_run_that_is_being_built_by_hand_is_not_moved_away_from_its_work(kata):
    in_git(kata)
    run = kata.json("begin", "Add a file")["runId"]
    kata.write("half.txt", "Half done")
    assert "uncommitted work" in kata.error("cycle", "drive", "latest", "--jobs", 2, "--exec", WORK, code=3)["message"]
    assert "half.txt" in kata.json("run", "diff", run)["patch"]


def test_a_run_that_changed_nothing_is_not_said_to_land(kata):
    in_git(kata)
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "Nothing", "--kata", "quick")
    kata.json("cycle", "start", "latest")
    drive = ("cycle", "drive", "latest", "--land", "--exec", "true")
    assert "nothing to change" in kata(*drive).err
    kata.json("approve", kata.json("gate", "list")[0]["gateId"])
    printed = kata(*drive).out
    assert "There is nothing to land." in printed
    assert "has landed" not in printed


def test_the_drivers_gap_is_resolved_when_a_person_finishes_the_run(kata):
    run = kata.json("begin", "Add a file")["runId"]
    kata.error("run", "drive", run, "--exec", "false", "--attempts", 1, code=3)
    kata.json("done", "--summary", "By hand")
    assert [gap.resolved_at is not None for gap in kata.project().gaps.all()] == [True]
