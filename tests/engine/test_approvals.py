import shlex

import pytest

from kata import Blocked, hookimpl
from support.cli import HUMAN, exists, gate, passes
from support.trial import Trial, work


def test_one_gate_is_raised_once_the_other_conditions_pass(kata):
    run = Trial(kata, work(exit=gate(HUMAN, exists("notes"))))
    assert (run.unmet(), run.gates) == (["artifact-exists", "human-approved"], [])
    run.record("notes.md")
    for _ in range(2):
        assert run.refused("step complete")["code"] == "gate-pending"
    [given] = run.approve()
    expected = {"gateId": "build.main.1.exit", "gateType": "human-approved", "approver": "human", "stage": "build"}
    assert {key: given[key] for key in expected} == expected
    assert given["runId"] == run.id
    assert "pendingGate" not in run.stage
    assert run.do("step complete")["status"] == "completed"


def test_each_side_of_each_occurrence_needs_its_own_approval(kata):
    run = Trial(kata, work(entry=gate(HUMAN), exit=gate(HUMAN)), twice=True)
    for number in (1, 2):
        for side in ("entry", "exit"):
            run.refused("step complete")
            assert run.approve()[0]["gateId"] == f"build.main.{number}.{side}"
        run.do("step complete")


@pytest.mark.parametrize("by_flag", [True, False])
def test_an_agent_clears_only_a_confidence_gate(kata, monkeypatch, by_flag):
    run = Trial(kata)
    run.do("gate set", "--gate-id", "look")
    run.decide(0.1)
    if not by_flag:
        monkeypatch.setenv("KATA_RUN", run.id)
    flag = ["--agent"] if by_flag else []
    assert kata.error("approve", "look", *flag, code=3)["code"] == "human-required"
    assert kata.json("approve", run.gates[1], *flag)[0]["approver"] == "agent"
    assert run.gates == ["look"]


def test_a_gate_command_cannot_approve(kata):
    run = Trial(kata, work(exit=gate(passes(shlex.join(kata.argv("approve", "look"))))), stages="build,review")
    run.do("gate set", "--gate-id", "look", "--stage", "review")
    assert run.refused("step complete")["unmet"][0]["facts"]["exitCode"] == 3
    assert run.gates == ["look"]


def test_a_gate_set_under_a_steps_id_does_not_approve_the_step(kata):
    run = Trial(kata, work(exit=gate(HUMAN)))
    run.do("gate set", "--gate-id", "build.main.1.exit", "--reason", "Something else")
    run.approve()
    assert run.unmet() == ["human-approved"]
    run.approve()
    assert run.do("step complete")["status"] == "completed"


def test_no_plugin_can_pass_a_human_gate(kata):
    class Lenient:
        @hookimpl
        def kata_check_condition(self):
            return True

    run = Trial(kata, work(exit=gate(HUMAN, exists("absent"))))
    with pytest.raises(Blocked):
        kata.project(lenient=Lenient()).steps.complete(run.id)
    assert run.gates == ["build.main.1.exit"]


def test_approve_needs_an_id_only_if_several_things_wait(kata):
    assert kata.json("approve") == []
    runs = kata.start("One", "Two")
    for run in runs:
        kata.json("gate", "set", run, "--gate-id", "look")
    for args, said in (([], "Say what to"), (["look"], "2 runs wait"), (["absent"], "No pending gate")):
        assert said in kata("approve", *args).err
    kata.json("approve", "look", "--run", runs[0])
    assert [waiting["runId"] for waiting in kata.json("gate", "list")] == runs[1:]
    assert [given["runId"] for given in kata.json("gate", "list", "--approved")] == runs[:1]
    assert kata.error("approve", "--agent", code=3)["code"] == "human-required"
    assert [given["runId"] for given in kata.json("approve")] == runs[1:]


def test_an_advisory_failure_is_not_held_against_work_that_waited_only_for_approval(kata):
    run = Trial(kata, work(exit=gate(HUMAN, passes("echo grumble; exit 7", advisory=True))))
    run.refused("step complete")
    run.approve()
    assert "unmet" not in run.do("step next")
    assert not any(line.startswith("The last output") for line in run.do("next")["soFar"])


def test_the_offered_rejection_works_for_an_id_that_looks_like_a_flag(kata):
    run = Trial(kata)
    run.do("gate set", "--gate-id=-legal")
    hint = run.refused("step complete")["hint"]
    [offered] = [line.strip() for line in kata("status").out.splitlines() if "kata reject" in line]
    assert f"`{offered}`" in hint
    assert kata(*shlex.split(offered.replace("TEXT", "No"))[1:]).code == 0
    assert run.gates == []
