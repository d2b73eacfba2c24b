from pathlib import Path

import kata_release_train
import pytest

from kata import Blocked

pytest_plugins = ["kata.testing"]


@pytest.fixture
def project(make_project):
    config = {"project": {"testCommand": "test ! -f broken"}}
    return make_project(methodology="release-train", config=config, plugins={"release-train": kata_release_train})


@pytest.fixture
def run(project):
    """A run that has been planned, and whose deploy stage has started."""
    project.cycles.add_bet("latest", "Ship 2.0", kata="release")
    project.cycles.start("latest")
    run = project.cycles.get("latest").bets[0].run_id
    project.stages.start(run)
    finish_stage(project, run)
    project.stages.start(run)
    return run


def finish_stage(project, run):
    """Do the stage's one step as an agent would."""
    manifest = project.steps.next(run)
    assert "The release: Ship 2.0" in manifest.prompt
    [output] = manifest.outputs
    Path(output.path).write_text(f"The {output.name} of 2.0.")
    project.artifacts.record(run, output.path, name=output.name)
    project.steps.complete(run)
    project.stages.complete(run)


def test_init_adds_the_stages_with_their_kinds(project):
    assert [project.config.stage_kind(stage) for stage in ("deploy", "observe")] == ["build", "review"]
    assert project.doctor().findings == []


def test_nobody_is_asked_to_approve_a_deploy_while_the_tests_fail(project, run):
    (project.work_dir / "broken").touch()
    with pytest.raises(Blocked, match="exited 1"):
        project.steps.start(run)
    assert project.gates.pending(run=run) == []


def test_a_bet_goes_through_every_stage_to_a_cooldown(project, run):
    with pytest.raises(Blocked, match="A person agrees to deploy"):
        project.steps.start(run)
    [gate] = project.gates.pending(run=run)
    project.gates.approve(gate.gate_id, run=run)
    project.steps.start(run)
    finish_stage(project, run)
    project.stages.start(run)
    project.gaps.record(run, "No alert on the error rate", severity="high")
    finish_stage(project, run)
    assert project.runs.get(run).status == "completed"

    cooldown = project.cooldowns.run("latest", strict=True)
    [summary] = cooldown.run_summaries
    assert [stage.category for stage in summary.stage_details] == ["plan", "deploy", "observe"]
    assert project.cycles.get("latest").bets[0].outcome == "complete"
    [proposal] = cooldown.proposals
    assert [evidence.text for evidence in proposal.evidence] == ["No alert on the error rate"]
    assert project.doctor().findings == []
