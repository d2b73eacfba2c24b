"""A run is judged by the gates that it began with."""

import pytest
from done.team import CHANGE, CONFIG, FLAVOR

from support.cli import exists, gate, passes
from support.trial import FORCE, Trial, work


def the_tests(step):
    return step["exitGate"]["conditions"][1]


LOOSENINGS = {
    "gate removed": (CHANGE, lambda step: step.pop("exitGate")),
    "gate made optional": (CHANGE, lambda step: step["exitGate"].update(required=False)),
    "condition removed": (CHANGE, lambda step: step["exitGate"]["conditions"].pop(1)),
    "condition changed": (CHANGE, lambda step: the_tests(step).update(command="true")),
    "condition made advisory": (CHANGE, lambda step: the_tests(step).update(advisory=True)),
    "test command edited": (CONFIG, lambda config: config["project"].update(testCommand="true")),
}
each_loosening = pytest.mark.parametrize("loosening", LOOSENINGS.values(), ids=LOOSENINGS)


def break_and_loosen(team, loosening=LOOSENINGS["gate removed"]):
    team.begin()
    team.kata.write("broken", "")
    team.edit(*loosening)


@each_loosening
def test_a_loosened_gate_holds_until_a_person_approves_the_change(team, loosening):
    break_and_loosen(team, loosening)
    refusal = team.refused("step complete")
    assert [condition["type"] for condition in refusal["unmet"]] == ["command-passes"]
    assert team.test_command in team.gates[0]["reason"]
    assert team.bypasses == []
    assert team.kata.follow(refusal["forHuman"][0]).code == 0
    team.kata.finish(team.run)
    assert (team.status, team.bypasses) == ("completed", ["gate-changed"])


def test_without_ask_a_change_applies_and_is_recorded_with_before_and_after(team):
    team.configure("gates", onChange="record")
    break_and_loosen(team, LOOSENINGS["condition changed"])
    team.do("step complete")
    [bypass] = team.do("run status")["bypasses"]
    assert bypass["kind"] == "gate-changed"
    assert team.test_command in str(bypass["before"])
    assert "`true`" in str(bypass["after"])


def test_switching_to_record_does_not_loosen_a_run_that_began_with_ask(team):
    break_and_loosen(team)
    team.configure("gates", onChange="record")
    assert team.unmet() == ["command-passes"]


def test_after_a_rejected_change_the_old_gate_holds_and_can_be_met(team):
    break_and_loosen(team)
    team.refused("step complete")
    team.answer("reject", "--reason", "Keep the tests")
    team.record("change-notes")
    assert (team.unmet(), team.gates) == (["command-passes"], [])
    (team.root / "broken").unlink()
    team.kata.finish(team.run)
    assert (team.status, team.bypasses) == ("completed", [])


def test_work_that_meets_the_old_gate_needs_no_answer(team):
    break_and_loosen(team)
    team.refused("step complete")
    (team.root / "broken").unlink()
    team.kata.finish(team.run)
    assert (team.status, team.gates) == ("completed", [])


def test_approving_one_change_does_not_approve_another(team):
    break_and_loosen(team, (CHANGE, lambda step: the_tests(step).update(command="test -e other")))
    team.refused("step complete")
    team.answer("approve")
    team.edit(CHANGE, lambda step: the_tests(step).update(command="true"))
    assert team.unmet() == ["command-passes"]


def test_an_added_condition_applies_at_once_and_is_then_kept(team):
    team.begin()
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"].append(exists("changelog")))
    assert (team.unmet(), team.gates, team.bypasses) == (["artifact-exists"], [], [])
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"].pop())
    assert team.unmet() == ["artifact-exists"]


def test_a_reworded_or_reordered_gate_is_no_change(team):
    team.configure("gates", onChange="record")
    team.begin()
    team.edit(CHANGE, lambda step: the_tests(step).update(description="Green"))
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"].reverse())
    team.kata.finish(team.run)
    assert (team.status, team.bypasses) == ("completed", [])


def test_a_change_before_the_first_stage_starts_is_no_bypass(team):
    team.start()
    team.kata.write("broken", "")
    team.edit(*LOOSENINGS["condition removed"])
    team.kata.finish(team.run)
    assert (team.status, team.bypasses) == ("completed", [])


def test_prompts_stay_live(kata):
    kata.write(".kata/prompts/work.md", "The old way.")
    trial = Trial(kata, work(promptTemplate="../prompts/work.md"))
    kata.write(".kata/prompts/work.md", "The new way.")
    assert "The new way." in trial.do("step next")["prompt"]
    trial.do("step complete")
    assert trial.bypasses == []


def test_a_changed_schema_file_is_a_changed_gate(kata):
    kata.write(".kata/stages/schemas/plan.json", {"required": ["owner"]})
    artifacts = [{"name": "plan", "schema": "schemas/plan.json"}]
    trial = Trial(kata, work(exit=gate({"type": "schema-valid"}), artifacts=artifacts))
    trial.record("plan.json", {})
    kata.write(".kata/stages/schemas/plan.json", {})
    assert trial.unmet() == ["schema-valid"]
    trial.approve()
    trial.do("step complete")
    assert [kind for kind, _ in trial.bypasses] == ["gate-changed"]


@pytest.mark.parametrize(
    "change",
    [
        lambda flavor: flavor.pop("overrides"),
        lambda flavor: flavor["overrides"]["recommend-release"].update(humanApproval=False),
        lambda flavor: flavor.update(steps=flavor["steps"][:1], overrides={}, synthesisArtifact="review-findings"),
    ],
    ids=["override removed", "override false", "step dropped"],
)
@pytest.mark.parametrize("on_change", ["ask", "record"])
def test_a_sign_off_taken_from_a_later_flavor_is_asked_about_or_recorded(team, change, on_change):
    team.configure("gates", onChange=on_change)
    team.ask_for_sign_off()
    team.begin("build,review")
    team.edit(".kata/flavors/review.sign-off.json", change)
    team.kata.finish(team.run)
    if on_change == "ask":
        assert (team.status, bool(team.gates)) == ("running", True)
    else:
        assert (team.status, team.bypasses) == ("completed", ["gate-changed"])


def test_an_override_for_no_step_stops_the_stage_from_starting(team):
    team.edit(FLAVOR, lambda flavor: flavor.update(overrides={"Write-Change": {"humanApproval": True}}))
    result = team.kata("stage", "start", team.start())
    assert result.code != 0
    assert "Write-Change" in result.err
    assert team.do("run status")["stages"][0]["status"] == "pending"


def test_a_persons_new_test_command_takes_effect_and_is_recorded(team):
    team.begin()
    team.kata.write("broken", "")
    team.kata.json("init", "--test-command", "true")
    team.kata.finish(team.run)
    assert (team.status, team.bypasses) == ("completed", ["gate-changed"])


def test_an_agent_cannot_set_the_test_command(team, monkeypatch):
    monkeypatch.setenv("KATA_RUN", team.start())
    before = team.kata.snapshot()
    assert team.kata.error("init", "--test-command", "true", code=3)["code"] == "human-required"
    assert team.kata.snapshot() == before


BYPASSES = {
    "force": ("step complete", *FORCE),
    "stage-skip": ("stage skip", "--reason", "No time"),
    "flavor-skip": ("flavor skip", "--flavor", "implement", "--reason", "No time"),
}


@pytest.mark.parametrize("kind", BYPASSES)
@pytest.mark.parametrize(
    ("gates", "allowed"), [({"agentBypass": False}, False), ({"agentBypass": True}, True), ({}, False)]
)
def test_an_agent_forces_and_skips_only_if_agent_bypass_allows(team, monkeypatch, kind, gates, allowed):
    team.edit(CONFIG, lambda config: config.update(gates=gates))
    team.begin("build,review")
    team.kata.write("broken", "")
    monkeypatch.setenv("KATA_RUN", "x")
    (team.do if allowed else team.refused)(*BYPASSES[kind])
    assert team.bypasses == ([kind] if allowed else [])


@pytest.mark.parametrize(
    ("setting", "kind"), [("agentBypass", "force"), ("allowForce", "force"), ("allowSkip", "stage-skip")]
)
def test_a_bypass_setting_loosened_during_a_run_needs_approval(team, monkeypatch, setting, kind):
    team.configure("gates", **{"agentBypass": True, setting: False})
    team.begin("build,review")
    team.kata.write("broken", "")
    team.configure("gates", **{setting: True})
    monkeypatch.setenv("KATA_RUN", "x")
    [approve] = team.refused(*BYPASSES[kind])["forHuman"]
    assert team.kata.follow(approve).code == 3
    monkeypatch.delenv("KATA_RUN")
    assert team.kata.follow(approve).code == 0
    monkeypatch.setenv("KATA_RUN", "x")
    team.do(*BYPASSES[kind])
    assert team.bypasses == ["gate-changed", kind]


@pytest.mark.parametrize("situation", ["not started", "started", "flavor", "edited away", "gate set"])
def test_an_agent_never_skips_an_approval(team, monkeypatch, situation):
    team.configure("gates", agentBypass=True)
    if situation != "gate set":
        team.ask_for_sign_off()
    team.build()
    if situation in ("started", "flavor"):
        team.do("stage start")
    elif situation == "edited away":
        team.edit(".kata/flavors/review.sign-off.json", lambda flavor: flavor.pop("overrides"))
    elif situation == "gate set":
        team.do("gate set", "--gate-id", "legal")
    monkeypatch.setenv("KATA_RUN", "x")
    skip = ("flavor skip", "--flavor", "sign-off") if situation == "flavor" else ("stage skip",)
    team.refused(*skip, "--reason", "No time")
    assert (team.status, team.bypasses) == ("running", [])


def test_project_checks_are_reported_one_by_one_and_kept(team):
    team.configure("project", checks={"lint": "exit 1", "types": "exit 2", "spelling": "true"})
    team.begin()
    lint, types = team.refused("step complete")["unmet"]
    assert "lint" in lint["detail"]
    assert "types" in types["detail"]
    team.configure("project", checks={})
    assert team.unmet() == ["command-passes"] * 2


def test_an_advisory_condition_is_shown_and_does_not_block(kata):
    trial = Trial(kata, work(exit=gate(passes("exit 7", advisory=True))))
    result = kata("step", "complete", trial.id)
    assert result.code == 0
    assert "exit 7" in result.out + result.err
    kata.finish(trial.id)
    assert (trial.do("run status")["run"]["status"], trial.bypasses) == ("completed", [])


@pytest.mark.parametrize("text", ["", " \n\t\n"])
def test_a_shipped_step_refuses_a_blank_artifact(team, text):
    team.begin()
    team.record("change-notes", text)
    assert team.unmet() == ["artifact-exists"]
