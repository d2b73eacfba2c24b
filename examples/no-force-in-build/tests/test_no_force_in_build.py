import kata_no_force_in_build
import pytest

from kata import Blocked, Flavor, Step

pytest_plugins = ["kata.testing"]

OWN_STAGES = [{"name": "deploy", "kind": "build"}, {"name": "audit", "kind": "review"}]


@pytest.fixture
def blocked_in(make_project):
    """A project and its run, at a step of the stage whose gate needs the file `ready`."""

    def make(stage, gate="exit_gate"):
        plugins = {"no-force-in-build": kata_no_force_in_build}
        project = make_project("Search", stages=[stage], config={"stages": OWN_STAGES}, plugins=plugins)
        conditions = [{"type": "command-passes", "command": "test -f ready"}]
        project.definitions.add_step(Step.build(type="check", **{gate: {"conditions": conditions}}))
        steps = [{"stepName": "check", "stepType": "check"}]
        flavor = Flavor.build(name="checked", stage_category=stage, steps=steps, synthesis_artifact="notes")
        project.definitions.add_flavor(flavor)
        run = project.cycles.get("latest").bets[0].run_id
        project.stages.start(run, flavors=["checked"])
        return project, run

    return make


def bypass_kinds(project, run):
    return [bypass.kind for bypass in project.runs.folder(run).bypasses()]


@pytest.mark.parametrize("gate", ["entry_gate", "exit_gate"])
@pytest.mark.parametrize("stage", ["build", "deploy"])
def test_a_gate_in_a_build_stage_must_really_pass(blocked_in, stage, gate):
    project, run = blocked_in(stage, gate)
    with pytest.raises(Blocked, match=f"The {stage} stage is build work") as refusal:
        project.steps.complete(run, force=True, reason="In a hurry")
    assert refusal.value.code == "bypass-refused"
    (project.work_dir / "ready").touch()
    assert project.steps.complete(run).status == "completed"
    assert bypass_kinds(project, run) == []


@pytest.mark.parametrize("stage", ["research", "plan", "review", "audit"])
def test_other_stages_can_be_forced(blocked_in, stage):
    project, run = blocked_in(stage)
    assert project.steps.complete(run, force=True, reason="In a hurry").status == "completed"
    assert bypass_kinds(project, run) == ["force"]


def test_other_bypasses_are_allowed_in_build(blocked_in):
    project, run = blocked_in("build")
    project.decisions.record(run, decision_type="library", selection="SQLite", confidence=0.1, yolo=True)
    project.stages.skip_flavor(run, reason="Not needed")
    project.stages.skip(run, reason="Not needed")
    assert bypass_kinds(project, run) == ["yolo", "flavor-skip", "stage-skip"]
