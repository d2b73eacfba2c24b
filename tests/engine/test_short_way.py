"""`kata begin`, `kata next` and `kata done`."""

import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from done.team import NEEDS_WORK, Team

from support.cli import Kata, exists, gate, git, passes

RIDERS = ("--decision", "library", "sqlite", "90%", "It needs queries", "--gap", "low", "No migration step")


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "team")


@pytest.fixture
def three_steps(team):
    """A run whose steps have no artifact, and whose gates leave a new file each time that they are checked."""
    litter = gate(passes("mktemp litter.XXXXXX"))
    team.kata.define("ours", *({"type": name, "exitGate": litter} for name in ("one", "two", "three")))
    team.kata.write(".kata/katas/ours.json", {"name": "ours", "stages": ["build"]})
    team.edit(".kata/config.json", lambda config: config["flavors"]["default"].update(build="ours"))
    return begin(team, "Work", "--kata", "ours")


def begin(team, *args):
    reply = team.kata.json("begin", *args)
    team.run = reply["runId"]
    team.kata.write("NOTES.md", "A build that changes nothing is refused.\n")
    return reply


def do(team, reply, *more, text="Verdict: ready\n"):
    for output in reply["outputs"]:
        Path(output["path"]).write_text(text)
    [command] = reply["next"]
    return team.kata.json(*shlex.split(command)[1:], *more)


def records(team):
    return [len(team.kata.json(kind, "list", "--run", team.run)) for kind in ("decision", "gap", "artifact")]


def test_a_quick_bet_takes_two_calls_and_must_pass_its_own_check(team):
    assert "Fix the typo" in begin(team, "Fix the typo", "--check", "test -e fixed")["prompt"]
    assert "test -e fixed" in team.kata.error("done", code=3)["message"]
    team.kata.write("fixed", "")
    assert team.kata.json("done", "--summary", "It says the")["status"] == "complete"
    assert team.status == "completed"
    assert [one["summary"] for one in team.kata.json("artifact", "list")] == ["It says the"]


def test_a_bug_fix_takes_five_calls_that_say_nothing_twice(team):
    replies = [begin(team, "Totals are wrong", "--kata", "bug-fix")]
    while replies[-1]["status"] == "ready":
        replies.append(do(team, replies[-1]))
    assert [one.get("step") for one in replies] == ["find-cause", "reproduce-bug", "repair-bug", "inspect-change", None]
    for reply in replies[:-1]:
        assert json.dumps(reply).count(reply["outputs"][0]["path"]) == json.dumps(reply).count("Totals are wrong") == 1
    assert "diagnosis.md" in replies[1]["prompt"]
    assert (team.status, records(team), team.has_fault) == ("completed", [0, 0, 4], False)


def test_a_step_that_lacks_its_artifact_is_told_where_to_write_it(team):
    [output] = begin(team, "Totals are wrong", "--kata", "bug-fix")["outputs"]
    assert output["path"] in team.kata.error("done", code=3)["hint"]


def test_a_gate_does_not_inherit_what_kata_sets_for_its_own_start(team):
    begin(team, "Work", "--check", 'test -z "$PYDANTIC_DISABLE_PLUGINS"')
    assert team.kata.process("done").code == 0


def test_begin_joins_the_active_cycle_even_when_it_is_full_and_a_repeat_adds_no_bet(team):
    team.kata.json("cycle", "new", "--name", "Now")
    team.kata.json("cycle", "add-bet", "Now", "Large", "--kata", "spike", "--appetite", 90)
    team.kata.json("cycle", "start", "Now")
    team.kata.json("cycle", "new", "--name", "Later")
    assert begin(team, "Urgent")["runId"] == begin(team, "Urgent")["runId"]
    assert [len(view["cycle"]["bets"]) for view in team.kata.json("cycle", "list")] == [2, 0]


def test_begins_at_the_same_time_share_one_cycle(team):
    with ThreadPoolExecutor() as pool:
        assert {one.code for one in pool.map(lambda text: team.kata.process("begin", text), "abc")} == {0}
    assert [len(view["cycle"]["bets"]) for view in team.kata.json("cycle", "list")] == [3]


@pytest.mark.parametrize(
    "mistake",
    [[" "], ["A", "--kata", "nope"], ["A", "--executor", "nope"], ["A", "--model", "m"], ["A", "--check", ""]],
)
def test_a_mistaken_begin_leaves_nothing_behind(team, mistake):
    assert team.kata("begin", *mistake).code in (1, 2)
    assert team.kata.json("cycle", "list") == []


def test_a_driven_begin_ends_with_a_branch_that_lands(team):
    result = team.kata("begin", "Add a file", "--check", "test -e new", "--exec", "touch new")
    assert result.code == 0 and "kata run report " in result.out and not (team.root / "new").exists()
    team.kata.json(*result.out.splitlines()[-1].partition("kata ")[2].split())
    assert (team.root / "new").exists()


def test_a_driven_begin_that_stops_exits_3_and_a_repeat_resumes_it(team):
    bet = ("begin", "Add a file", "--check", "test -e new", "--attempts", 1, "--exec")
    [stopped] = team.kata.error(*bet, "true", code=3)["runs"]
    assert team.kata.json(*bet, "touch new")["runId"] == stopped["runId"]


@pytest.mark.parametrize("named", [(), ("--step", "one")])
def test_a_repeated_done_completes_no_other_step_and_records_nothing_twice(team, three_steps, named):
    replies = [team.kata.json("done", *named, "-m", "Did it", *RIDERS) for _ in range(3)]
    replies.append(team.kata.json("done"))
    assert [reply["step"] for reply in replies] == ["two"] * 4
    assert ["notices" in reply for reply in replies] == [False, True, True, True]
    assert records(team) == [1, 1, 1]


def test_a_step_is_completed_by_new_work_or_by_name(team, three_steps):
    team.kata.json("done")
    team.kata.write("work", "More")
    reply = team.kata.json("done")
    assert (reply["step"], do(team, reply)["status"]) == ("three", "complete")
    assert team.kata.json("done")["status"] == "complete"


def test_a_done_that_is_killed_after_its_step_passed_is_finished_by_its_repeat(team, three_steps):
    killer = "def kata_event(event):\n    if event.type == 'step-completed': os.kill(os.getpid(), 9)\n"
    plugin = team.kata.write(".kata/plugins/killer.py", f"import os, kata\n@kata.hookimpl\n{killer}")
    team.kata.json("plugins", "trust")
    assert team.kata.process("done", *RIDERS).code == -9
    plugin.unlink()
    assert (team.kata.json("done", *RIDERS)["step"], records(team)) == ("two", [1, 1, 0])
    team.kata.write("work", "More")
    assert team.kata.json("done")["step"] == "three"


def test_two_calls_at_once_complete_one_step(team, three_steps):
    calls = [subprocess.Popen(team.kata.argv("done", *RIDERS), cwd=team.root) for _ in range(2)]
    assert [call.wait() for call in calls] == [0, 0]
    assert (team.kata.json("next")["step"], records(team)) == ("two", [1, 1, 0])


def test_the_repeat_of_a_last_done_does_not_complete_another_runs_step(team):
    begin(team, "First")
    team.kata.json("cycle", "add-bet", "latest", "Second", "--kata", "quick")
    assert [team.kata.json("done")["status"] for _ in range(3)] == ["complete", "ready", "ready"]


def test_the_repeat_of_a_last_done_records_nothing_in_another_run(team):
    begin(team, "First")
    team.kata.json("cycle", "add-bet", "latest", "Second", "--kata", "quick")
    replies = [team.kata.json("done", *RIDERS) for _ in range(3)]
    assert "had not begun" in replies[1]["notices"][0]
    assert [len(team.kata.json(kind, "list")) for kind in ("decision", "gap")] == [1, 1]


def test_a_step_that_is_named_out_of_turn_records_nothing(team, three_steps):
    assert team.kata.error("done", "--step", "two", *RIDERS, code=3)["code"] == "out-of-order"
    assert records(team) == [0, 0, 0]


def test_a_repeat_that_brings_one_more_gap_records_only_that(team):
    begin(team, "Work")
    team.kata.json("done", *RIDERS)
    team.kata.json("done", *RIDERS, "--gap", "low", "Forgotten")
    assert records(team) == [1, 2, 0]


def test_a_summary_that_comes_too_late_is_said_to_be_left_out(team, three_steps):
    team.kata.json("done")
    assert "summary was not recorded" in team.kata("done", "--step", "one", "-m", "Late").out


def test_next_tells_an_agent_what_was_decided_tried_and_refused(team):
    reply = begin(team, "Totals are wrong", "--kata", "bug-fix", "--check", "echo off by one; false")
    reply = do(team, do(team, reply, *RIDERS))
    Path(reply["outputs"][0]["path"]).write_text("Mended")
    for _ in range(2):
        team.kata.error("done", code=3)
    text = team.kata("next").out
    assert text.count("Refused (repair-bug") == 1
    for expected in ("Done: find-cause", "Decided library: sqlite", "Refused (repair-bug", "\noff by one", "kata done"):
        assert expected in text


def test_a_review_that_wants_more_work_blocks_and_next_gives_the_new_round(team):
    reply = begin(team, "Totals are wrong", "--kata", "bug-fix")
    for _ in range(3):
        reply = do(team, reply)
    Path(reply["outputs"][0]["path"]).write_text(NEEDS_WORK)
    [rework] = team.kata.error("done", code=3)["next"]
    assert team.kata.json("next")["next"] == [rework]
    team.kata.follow(rework)
    reply = team.kata.json("next")
    assert "The empty list is not handled." in reply["prompt"]
    for _ in range(3):
        reply = do(team, reply)
    assert reply["status"] == "complete"


def test_after_a_failed_last_check_next_offers_both_ways_on(team):
    team.kata.write("mended", "")
    reply = begin(team, "Totals are wrong", "--kata", "bug-fix", "--check", "test -e mended")
    for _ in range(3):
        reply = do(team, reply)
    (team.root / "mended").unlink()
    Path(reply["outputs"][0]["path"]).write_text("Verdict: ready\n")
    team.kata.error("done", *RIDERS, code=3)
    assert [command.split()[1] for command in team.kata.json("next")["next"]] == ["done", "run"]
    team.kata.write("mended", "")
    assert (team.kata.json("done", *RIDERS)["status"], records(team)) == ("complete", [1, 1, 4])


def test_an_unsure_decision_waits_for_approval_and_is_recorded_once(team):
    begin(team, "Work")
    unsure = ("done", "--decision", "cause", "A race", "0.2", "A guess")
    assert team.kata.error(*unsure, code=3)["code"] == "gate-pending"
    assert team.kata.json("next")["forHuman"]
    team.answer("approve")
    assert (team.kata.json(*unsure)["status"], records(team)) == ("complete", [1, 0, 0])


def test_an_entry_gate_that_refuses_is_said_and_next_tries_it_again(team):
    steps = [{"type": "one"}, {"type": "two", "entryGate": gate(passes("test -e key")), "exitGate": gate(exists("a"))}]
    team.kata.define("ours", *steps)
    team.start()
    team.do("stage start", "--flavor", "ours")
    reply = team.kata.json("done")
    assert (reply["waitingFor"], reply["next"]) == ("entry-gate", [f"kata next {team.run[:8]}"])
    team.kata.write("key", "")
    assert team.kata.json("next")["step"] == "two"


def test_the_run_is_settled_by_the_variable_the_worktree_or_being_the_only_one(team, monkeypatch, tmp_path):
    assert "kata begin" in team.kata.error("next")["hint"]
    first = begin(team, "First")["runId"]
    git(team.root, "worktree", "add", tmp_path / "tree")
    second = Kata(tmp_path / "tree").json("begin", "Second")["runId"]
    assert team.kata.error("done")["code"] == "ambiguous"
    assert Kata(tmp_path / "tree").json("next")["runId"] == second
    monkeypatch.setenv("KATA_RUN", first)
    assert team.kata.json("done")["runId"] == first
    monkeypatch.setenv("KATA_RUN", "1")
    assert team.kata.json("next")["runId"] == second
    assert [run["id"] for run in team.kata.json("run", "list", "--status", "completed")] == [first]
