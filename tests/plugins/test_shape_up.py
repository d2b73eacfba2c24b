import json
from pathlib import Path

import pytest

import kata_plugins.shape_up

METHOD = Path(kata_plugins.shape_up.__file__).parent / "method"
FLAVORS = [path.stem.split(".") for path in sorted(METHOD.glob("flavors/*.json"))]
STAGES = ["research", "plan", "build", "review"]


def finish_with_approvals(kata, run):
    while (reply := kata.finish(run))["forHuman"]:
        assert kata.follow(reply["forHuman"][0]).code == 0
    assert (reply["status"], reply["scope"]) == ("complete", "run")
    assert kata.json("run", "status", run)["bypasses"] == []


@pytest.mark.parametrize(("stage", "name"), FLAVORS)
def test_every_flavor_is_valid_and_can_be_completed_alone(kata, stage, name):
    assert kata.json("flavor", "validate", name) == {"valid": True, "errors": [], "warnings": []}
    if name in ("split", "goal-review"):
        return  # These need a goal, and tests/plugins/plan/ completes them.
    # Test-first work has a suite that fails until the code is written.
    kata.json("init", "--test-command", 'test "$KATA_STEP" != write-failing-tests')
    [run] = kata.start(stages=stage)
    kata.json("stage", "start", run, "--flavor", name)
    finish_with_approvals(kata, run)


@pytest.mark.parametrize(
    ("name", "flavors"),
    [
        ("full-feature", ["survey", "pitch", "implement", "code-review"]),
        ("bug-fix", ["diagnose", "fix", "code-review"]),
        ("spike", ["survey", "pitch"]),
    ],
)
def test_every_kata_can_be_completed(kata, name, flavors):
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "A bet", "--kata", name)
    run = kata.json("cycle", "start", "latest")["runs"][0]["runId"]
    finish_with_approvals(kata, run)
    assert [stage["selectedFlavors"] for stage in kata.json("run", "status", run)["stages"]] == [[f] for f in flavors]


def test_every_stage_has_a_choice_of_flavors():
    assert all([stage for stage, _ in FLAVORS].count(wanted) >= 2 for wanted in STAGES)


@pytest.mark.parametrize("name", [name for stage, name in FLAVORS if stage == "build"])
def test_every_build_flavor_ends_on_the_test_command(name):
    last = json.loads((METHOD / f"flavors/build.{name}.json").read_text())["steps"][-1]["stepType"]
    conditions = json.loads((METHOD / f"stages/{last}.json").read_text())["exitGate"]["conditions"]
    assert "{{testCommand}}" in [condition.get("command") for condition in conditions]
