"""The analyzer that proposes to drop a costly review that never changes anything."""

import pytest

from support.cli import HUMAN, gate
from support.history import History, made

VERDICT = gate({"type": "verdict", "artifactName": "notes"})
INSPECT = {"type": "inspect", "artifacts": [{"name": "notes"}], "exitGate": VERDICT}


def play(kata, *steps, stops=False, **settings):
    """Play three runs of the kata `careful`, whose first review step takes 40% of the tokens."""
    kata.define("look", *steps, stage="review")
    hints = {"review": {"recommended": ["look"], "strategy": "restrict"}}
    kata.write(".kata/katas/careful.json", {"name": "careful", "stages": ["build", "review"], "flavorHints": hints})
    history = History(kata, plugins={"settings": {"kata-idle-step": {"minRuns": 3} | settings}})
    project = history.project
    project.cycles.new()
    for name in ("Search", "Login", "Export"):
        project.cycles.add_bet("latest", name, kata="careful", appetite=10)
    for number, started in enumerate(project.cycles.start("latest").runs):
        run = started.run_id
        project.stages.start(run, flavors=["quick"])
        project.artifacts.record(run, history.notes, name="notes")
        project.usage.record(run, input_tokens=600, output_tokens=0)
        project.steps.complete(run)
        project.stages.complete(run)
        project.stages.start(run, flavors=["look"])
        review = kata.write("review.md", "Verdict: needs work" if stops and number == 0 else "Verdict: ready")
        project.artifacts.record(run, review, name=steps[0]["artifacts"][0]["name"])
        project.usage.record(run, input_tokens=400, output_tokens=0, step=steps[0]["type"])
        kata("step", "complete", run)
    return made(history.cool(), "idle-step")


def test_the_step_is_dropped_from_that_kata_after_a_trial(kata):
    [proposal] = play(kata, INSPECT)
    assert "40% of the tokens" in proposal.rationale
    trial = f"kata method trial {proposal.id[:8]} --kata careful"
    assert trial in kata("cooldown", "latest").out and trial in kata("proposal", "show", proposal.id).out
    kata.json("proposal", "apply", proposal.id)
    assert kata.read(".kata/katas/careful.json") == {"name": "careful", "stages": ["build"]}


def test_the_other_steps_of_its_flavor_stay(kata):
    [proposal] = play(kata, {"type": "skim", "artifacts": [{"name": "remarks"}]}, INSPECT)
    kata.json("proposal", "apply", proposal.id)
    method = kata.project().store.definitions
    hint = method.kata("careful").flavor_hints["review"]
    assert [step.step_type for step in method.flavor("review", *hint.recommended).steps] == ["inspect"]
    assert (hint.strategy, len(method.flavor("review", "look").steps)) == ("restrict", 2)


def test_a_step_whose_artifact_is_needed_asks_for_a_draft(kata):
    [proposal] = play(kata, {"type": "skim", "artifacts": [{"name": "notes"}]}, INSPECT)
    assert (proposal.change, proposal.needs_draft) == (None, True)


@pytest.mark.parametrize("options", [{"stops": True}, {"minRuns": 4}, {"costlyShare": 0.5}])
def test_a_review_that_once_stopped_work_or_is_new_or_cheap_stays(kata, options):
    assert play(kata, INSPECT, **options) == []


def test_a_step_that_asks_a_person_stays(kata):
    assert play(kata, INSPECT | {"exitGate": gate(HUMAN)}) == []
