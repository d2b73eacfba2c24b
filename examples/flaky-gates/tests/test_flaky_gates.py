import shlex
from contextlib import suppress

import kata_flaky_gates
import pytest

from kata import Blocked, Flavor, Git, Step

pytest_plugins = ["kata.testing"]


@pytest.fixture
def flaky(tmp_path):
    """A command that fails and passes by turns, because of a file that it leaves outside the project."""
    leftover = shlex.quote(str(tmp_path / "leftover"))
    return f"rm {leftover} || {{ touch {leftover}; exit 1; }}"


@pytest.fixture
def gated_by(make_project):
    """A project and its runs, each at a step whose exit gate has the commands."""

    def make(*commands, bets=("Search",), git=True):
        project = make_project(*bets, stages=["build"])
        (project.work_dir / "app.txt").write_text("broken")
        if git:
            Git(project.work_dir).run("init")
            Git(project.work_dir).run("add", "app.txt")
        conditions = [{"type": "command-passes", "command": command} for command in commands]
        project.definitions.add_step(Step.build(type="check", exit_gate={"conditions": conditions}))
        steps = [{"stepName": "check", "stepType": "check"}]
        flavor = Flavor.build(name="checked", stage_category="build", steps=steps, synthesis_artifact="notes")
        project.definitions.add_flavor(flavor)
        runs = [bet.run_id for bet in project.cycles.get("latest").bets]
        for run in runs:
            project.stages.start(run, flavors=["checked"])
        return project, runs

    return make


def passes(project, run):
    with suppress(Blocked):
        return project.steps.complete(run).status == "completed"
    return False


def test_a_command_that_fails_then_passes_on_the_same_files_is_proposed(gated_by, flaky, run_plugin):
    project, [run] = gated_by("exit 0", flaky)
    assert not passes(project, run)
    assert passes(project, run)
    [proposal] = run_plugin(kata_flaky_gates, project=project).proposals
    assert proposal.subject == flaky
    assert proposal.rationale.startswith("It failed 1 of 2 checks")
    failure, success = proposal.evidence
    assert failure.text.startswith(f"build/checked/check, on tree {Git(project.work_dir).tree_id()[:12]}")
    assert failure.text.endswith("exited 1.")
    assert success.text.endswith("exited 0.")


def test_results_from_two_runs_make_one_proposal(gated_by, flaky, run_plugin):
    project, runs = gated_by(flaky, bets=["Search", "Login"])
    assert [passes(project, run) for run in runs] == [False, True]
    [proposal] = run_plugin(kata_flaky_gates, project=project).proposals
    assert proposal.related_bet_ids == [bet.id for bet in project.cycles.get("latest").bets]


def test_a_failure_that_an_uncommitted_edit_fixed_is_not_flaky(gated_by, run_plugin):
    project, [run] = gated_by("grep -q fixed app.txt")
    assert not passes(project, run)
    (project.work_dir / "app.txt").write_text("fixed")
    assert passes(project, run)
    assert run_plugin(kata_flaky_gates, project=project).proposals == []


def test_a_steady_failure_that_was_forced_is_not_flaky(gated_by, run_plugin):
    project, [run] = gated_by("exit 1")
    assert not passes(project, run)
    assert project.steps.complete(run, force=True, reason="A known failure").forced
    assert run_plugin(kata_flaky_gates, project=project).proposals == []


def test_nothing_is_proposed_without_a_tree_id(gated_by, flaky, run_plugin):
    project, [run] = gated_by(flaky, git=False)
    assert not passes(project, run)
    assert passes(project, run)
    assert run_plugin(kata_flaky_gates, project=project).proposals == []
