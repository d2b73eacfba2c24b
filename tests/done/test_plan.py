"""A run is judged by the plan that it began with, until a person replaces that."""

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
def test_a_loosened_gate_holds_until_a_person_replaces_the_plan(team, loosening):
    break_and_loosen(team, loosening)
    refusal = team.refused("step complete")
    assert [condition["type"] for condition in refusal["unmet"]] == ["command-passes"]
    assert f"kata run replan {team.run[:8]}" in refusal["hint"]
    assert team.bypasses == []
    team.do("run replan")
    team.kata.finish(team.run)
    assert (team.status, team.bypasses) == ("completed", ["gate-changed"])


def test_a_replaced_plan_is_recorded_with_before_and_after(team):
    break_and_loosen(team, LOOSENINGS["condition changed"])
    team.do("run replan")
    [bypass] = team.do("run status")["bypasses"]
    command = team.kata.project().store.masked(team.test_command)  # Its path has the user's name in it.
    assert bypass["before"] == [f"build/implement/write-change: command-passes `{command}`"]
    assert bypass["after"] == ["build/implement/write-change: command-passes `true`"]


@pytest.mark.parametrize("gates", [{"onChange": "record"}, {}])
def test_an_old_projects_config_does_not_let_a_loosened_gate_apply(team, gates):
    team.edit(CONFIG, lambda config: config.update(gates=gates))
    break_and_loosen(team, LOOSENINGS["test command edited"])
    assert team.unmet() == ["command-passes"]


def test_an_agent_cannot_replace_the_plan(team, monkeypatch):
    break_and_loosen(team)
    monkeypatch.setenv("KATA_RUN", "x")
    assert team.refused("run replan")["code"] == "human-required"
    assert team.unmet() == ["command-passes"]


def test_work_that_meets_the_plan_needs_no_answer(team):
    break_and_loosen(team)
    team.refused("step complete")
    (team.root / "broken").unlink()
    team.kata.finish(team.run)
    assert (team.status, team.gates, team.bypasses) == ("completed", [], [])


def test_a_plan_that_only_adds_a_condition_is_no_bypass(team):
    team.begin()
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"].append(exists("changelog")))
    team.do("run replan")
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"].pop())
    assert (team.unmet(), team.bypasses) == (["artifact-exists"], [])


def test_only_a_person_can_start_a_flavor_that_was_written_after_the_plan(team, monkeypatch):
    team.build()
    team.kata.define("nod", {"type": "nod"}, stage="review")
    monkeypatch.setenv("KATA_RUN", "x")
    assert team.refused("stage start", "--flavor", "nod", code=1)["code"] == "not-found"
    monkeypatch.delenv("KATA_RUN")
    assert team.do("stage start", "--flavor", "nod")["selectedFlavors"] == ["nod"]


def test_an_agent_cannot_choose_a_flavor_that_sheds_the_usual_approval(team, monkeypatch):
    team.ask_for_sign_off()
    team.build()
    monkeypatch.setenv("KATA_RUN", "x")
    [start] = team.refused("stage start", "--flavor", "code-review")["forHuman"]
    monkeypatch.delenv("KATA_RUN")
    assert team.kata.follow(start).data["selectedFlavors"] == ["code-review"]


def test_a_reworded_or_reordered_gate_is_no_change(team):
    team.begin()
    team.edit(CHANGE, lambda step: the_tests(step).update(description="Green"))
    team.edit(CHANGE, lambda step: step["exitGate"]["conditions"].reverse())
    team.do("run replan")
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
    trial.do("run replan")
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
def test_a_sign_off_taken_from_a_later_flavor_is_still_asked_for(team, change):
    team.ask_for_sign_off()
    team.begin("build,review")
    team.edit(".kata/flavors/review.sign-off.json", change)
    team.kata.finish(team.run)
    assert (team.status, bool(team.gates)) == ("running", True)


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
def test_a_bypass_setting_loosened_during_a_run_needs_a_new_plan(team, monkeypatch, setting, kind):
    team.configure("gates", **{"agentBypass": True, setting: False})
    team.begin("build,review")
    team.kata.write("broken", "")
    team.configure("gates", **{setting: True})
    monkeypatch.setenv("KATA_RUN", "x")
    assert "when this run began" in team.refused(*BYPASSES[kind], code=3 if setting == "agentBypass" else 1)["message"]
    monkeypatch.delenv("KATA_RUN")
    team.do("run replan")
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
