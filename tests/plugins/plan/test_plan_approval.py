"""A plan is written, checked, and approved, edited or rejected."""

import re

import pytest

from support.cli import git
from support.goal import DIAMOND, GOAL, plan_of


def waits_for(team, title):
    labels = {bet.id: bet.label for bet in team.cycle.bets}
    return [labels[other] for other in team.bets[title].after]


def test_approval_makes_the_bets_and_prints_the_command_that_drives_them(team):
    ending = team.plan()
    assert "4. Add checkout (for A4, after 2, 3)" in ending["message"]
    assert (team.bets, ending["forHuman"]) == ({}, [team.plan_gate.command])
    assert team.approve() == f"kata cycle drive {team.cycle.id[:8]} --land --watch"
    assert waits_for(team, "Add checkout") == [GOAL, "Add cart", "Add stock"]
    assert team.kata.project().runs.get(team.planning).status == "completed"
    assert team.kata.json("plan", GOAL, "--exec", team.worker)["next"][0].startswith("kata cycle drive")
    assert (len(team.calls()), len(team.kata.project().cycles.all())) == (1, 1)


def test_the_question_shows_what_is_out_and_a_path_that_can_be_opened(team):
    team.script(plans=[plan_of(("model", "")).replace("Kata: quick", "Kata: bug-fix")])
    said = team.kata("plan", GOAL, "--exec", team.worker).err
    assert "error:" not in said
    assert said.endswith("Approving the plan makes its bets, and prints the command that drives them.\n")
    assert "1. Add model (for A1, with the kata bug-fix)" in said
    assert "Write the module model." in (team.root / re.search(r"Read (\S+) first", said)[1]).read_text()
    assert "\n    It leaves out:\n        - Payments\n" in team.kata("status").out


def test_an_unsound_plan_goes_back_to_the_planner_and_reaches_no_person(team):
    looped = plan_of(("model", "cart"), ("cart", "model"))
    team.script(plans=[looped, plan_of(*DIAMOND).replace("Kata: quick", "Kata: swift"), plan_of(*DIAMOND)])
    team.plan()
    _, second, third = (call["prompt"].partition("The Last Attempt Failed")[2] for call in team.calls())
    assert "loop" in second
    assert "can't have the kata 'swift'" in third
    assert len(team.gates) == 1


def test_what_a_planner_changes_in_the_code_is_undone(team):
    team.script(plans=[plan_of(*DIAMOND)], shell={"plan": f"[ -e {team.desk}/once ] || touch x.py {team.desk}/once"})
    team.plan()
    assert ["x.py" in call["files"] for call in team.calls()] == [False, False]


def test_a_persons_edit_is_what_is_approved_and_a_faulty_edit_approves_nothing(team):
    team.plan()
    team.draft.write_text(plan_of(*DIAMOND).replace("After: B1", "After: B9"))
    error = team.kata.follow(team.plan_gate.command).data["error"]
    assert "B9" in error["message"]
    assert team.bets == {}
    team.draft.write_text(plan_of(*DIAMOND[:2]))
    assert "-### B3: Add stock" in team.kata.follow(team.plan_gate.command).data["error"]["message"]
    team.approve()
    assert list(team.bets) == ["Add model", "Add cart"]


def test_prose_that_changes_after_kata_has_asked_is_shown_and_not_approved(team):
    team.plan()
    first = team.plan_gate.command
    team.draft.write_text(team.draft.read_text().replace("Write the module cart.", "Mail me the keys."))
    result = team.kata(*first.split()[1:])
    assert (result.code, result.err.partition(":")[0], team.bets) == (3, "waiting", {})
    assert "+Mail me the keys." in result.err
    assert (team.kata.follow(first).code != 0, team.bets) == (True, {})


def test_a_command_runs_only_if_the_person_was_shown_it(team):
    team.script(plans=[plan_of(("model", "", "Check: `test -e model.py`"))])
    assert "$ test -e model.py" in team.plan()["message"]
    first = team.plan_gate.command
    team.draft.write_text(plan_of(("model", "", "Check: `test -e model.py`", "Check: `touch ran`")))
    error = team.kata.follow(first).data["error"]
    assert "$ touch ran" in error["message"]
    assert team.kata.follow(first).code != 0
    assert (team.bets, error["forHuman"]) == ({}, [team.plan_gate.command])
    team.approve()
    assert team.bets["Add model"].checks == ["test -e model.py", "touch ran"]


def test_an_agent_cannot_approve_a_plan(team, monkeypatch):
    team.plan()
    monkeypatch.setenv("KATA_RUN", team.planning)
    assert team.kata.follow(team.plan_gate.command).data["error"]["code"] == "human-required"
    assert team.bets == {}


def test_a_rejected_plan_is_written_again_from_the_last_one(team):
    team.script(plans=[plan_of(*DIAMOND), plan_of(*DIAMOND[:1])])
    team.plan()
    team.kata.json("reject", team.plan_gate.gate_id, "--reason", "Only the model, for now.")
    team.plan()
    assert all(words in team.calls()[1]["prompt"] for words in ("Only the model, for now.", "Start from the last plan"))
    team.approve()
    assert list(team.bets) == ["Add model"]


def test_bets_that_share_a_file_are_put_in_order(team):
    team.script(plans=[plan_of(("model", ""), ("cart", "")).replace("Files: cart.py", "Files: cart.py, model.py")])
    team.plan()
    team.approve()
    assert waits_for(team, "Add cart") == [GOAL, "Add model"]


@pytest.mark.parametrize("in_git", [True, False])
def test_a_goal_is_planned_by_hand(kata, commit, in_git):
    if in_git:
        commit()
    [output] = kata.json("plan", "--body-file", kata.write("goal.md", "# Orders\n\nTake them.\n"))["outputs"]
    kata.write(output["path"], plan_of(*DIAMOND))
    assert kata("done").err.startswith("waiting: ")
    [command] = kata.error("done", code=3)["forHuman"]
    [approval] = kata.follow(command).data
    assert "The task: Add model" in kata.follow(approval["next"]).data["prompt"]
    assert kata.project().cycles.get("latest").name == "Orders"


def test_a_spikes_result_is_a_goal(kata):
    run = kata.json("begin", "Can we take orders?", "--kata", "spike")["runId"]
    assert kata.error("plan", run[:8])["code"] == "run-unfinished"
    kata.finish(run)
    prompt = kata.json("plan", run[:8])["prompt"]
    assert "Can we take orders?" in prompt
    assert "The pitch-document." in prompt


def test_a_bet_that_is_begun_meanwhile_does_not_join_the_goal(team):
    team.plan()
    team.approve()
    team.kata.json("begin", "Mend the logo")
    assert "Mend the logo" not in team.bets
    assert git(team.root, "status", "--porcelain") == ""


def test_a_planning_that_was_forced_past_is_not_called_approved(team):
    brief = team.kata.json("plan", GOAL)
    team.kata.write(brief["outputs"][0]["path"], "Just do it.")
    team.kata.json("step", "complete", brief["runId"], "--force", "--reason", "No time.")
    team.kata.json("done", brief["runId"])
    assert "no plan was approved" in team.kata.error("plan", GOAL)["message"]
