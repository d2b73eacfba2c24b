import pytest

from support.cli import HUMAN, exists, gate, passes
from support.trial import FORCE, Trial, work


def test_complete_lists_each_unmet_condition_of_both_gates(kata):
    run = Trial(kata, work(entry=gate(exists("plan")), exit=gate(passes("exit 1"), passes("exit 0"), {"type": "odd"})))
    assert run.unmet() == ["artifact-exists", "command-passes", "odd"]
    assert run.steps[0]["status"] == "pending"


def test_a_passing_exit_gate_does_not_excuse_the_entry_gate(kata):
    run = Trial(kata, work(entry=gate(exists("plan")), exit=gate(passes("exit 0"))))
    assert run.unmet() == run.unmet() == ["artifact-exists"]
    run.record("plan.md")
    assert run.do("step complete")["status"] == "completed"


def test_an_optional_gate_is_stored_and_never_blocks(kata):
    optional = gate(exists("plan"), HUMAN, required=False)
    run = Trial(kata, work(entry=optional, exit=optional))
    assert run.do("step next")["status"] == "ready"
    run.do("step complete")
    assert run.steps[0]["exitCheck"]["conditions"][0]["status"] == "unmet"
    assert run.bypasses == []


@pytest.mark.parametrize(("verb", "side"), [("start", "entry"), ("complete", "exit")])
def test_force_needs_a_reason_and_records_what_it_passed(kata, verb, side):
    run = Trial(kata, work(**{side: gate(exists("plan"))}))
    assert "needs a reason" in kata("step", verb, run.id, "--force").err
    assert [c["type"] for c in run.do(f"step {verb}", *FORCE)["forced"]] == ["artifact-exists"]
    [bypass] = run.do("run status")["bypasses"]
    assert (bypass["kind"], bypass["reason"], bypass["step"]) == ("force", "Known fault", "work")
    assert bypass["unmet"] == ["artifact-exists: The run has no file named 'plan'."]


def test_config_can_forbid_force(kata):
    run = Trial(kata, work(exit=gate(exists("plan"))))
    run.configure(gates={"allowForce": False})
    assert run.refused("step complete", *FORCE, code=1)["code"] == "force-disabled"


@pytest.mark.parametrize("side", ["entry", "exit"])
def test_force_never_passes_a_human_and_tells_the_approver_what_failed(kata, side):
    run = Trial(kata, work(**{side: gate(passes("exit 1"), HUMAN)}))
    assert run.unmet("step complete", *FORCE) == ["human-approved"]
    assert "`exit 1` exited 1" in run.stage["pendingGate"]["reason"]
    run.approve()
    assert run.unmet() == ["command-passes"]
    run.do("step complete", *FORCE)
    assert run.bypasses == [("force", "Known fault")]


@pytest.mark.parametrize(
    "command",
    [
        "step start",
        "step complete",
        "step complete --force --reason x",
        "stage complete",
        "stage skip --reason x",
        "flavor skip --reason x",
    ],
)
def test_a_pending_gate_blocks_every_way_forward(kata, command):
    run = Trial(kata)
    run.do("gate set", "--gate-id", "look")
    before = kata.snapshot()
    assert run.refused(command)["code"] == "gate-pending"
    assert kata.snapshot() == before


def test_deleting_a_definition_opens_no_gate(kata):
    run = Trial(kata, work(entry=gate(exists("plan"))))
    (kata.dir / "stages/work.json").unlink()
    run.do("run replan")
    assert run.unmet() == ["artifact-exists"]


def test_a_step_that_was_never_defined_cannot_be_completed_until_the_plan_has_it(kata):
    kata.define("main", work())
    (kata.dir / "stages/work.json").unlink()
    [run] = kata.start()
    kata.json("stage", "start", run, "--flavor", "main")
    assert [one["type"] for one in kata.error("step", "complete", run, code=3)["unmet"]] == ["step-defined"]
    kata.write(".kata/stages/work.json", work())
    kata.json("run", "replan", run)
    assert kata.json("step", "complete", run)["status"] == "completed"


@pytest.mark.parametrize("exit", [None, gate(exists("plan"), required=False)])
def test_an_override_adds_an_approval_to_the_named_occurrence(kata, exit):
    run = Trial(kata, work(exit=exit), twice=True, overrides={"green": {"humanApproval": True}})
    run.do("step complete")
    assert run.unmet() == ["human-approved"]


def test_an_override_removes_the_approval_and_nothing_else(kata):
    run = Trial(kata, work(exit=gate(HUMAN, exists("plan"))), overrides={"work": {"humanApproval": False}})
    assert run.unmet() == ["artifact-exists"]


def test_an_override_sets_the_time_limit(kata):
    run = Trial(kata, work(exit=gate(passes("sleep 20", timeout=60))), overrides={"work": {"timeout": 0.1}})
    assert "time limit of 0.1 s" in run.refused("step complete")["message"]


def test_without_a_test_command_a_human_is_asked_whatever_the_override(kata):
    run = Trial(kata, work(exit=gate(passes("{{testCommand}}"))), overrides={"work": {"humanApproval": False}})
    run.configure(project={})
    run.do("run replan")
    assert run.unmet() == ["human-approved"]
