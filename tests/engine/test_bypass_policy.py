import pytest

from kata import Blocked
from support.cli import HUMAN, gate, passes
from support.plugins import plugin
from support.trial import Trial, work

WAYS_ROUND = {
    "force": lambda project, run: project.steps.complete(run, force=True, reason="Known"),
    "stage-skip": lambda project, run: project.stages.skip(run, reason="Known"),
    "flavor-skip": lambda project, run: project.stages.skip_flavor(run, reason="Known"),
    "yolo": lambda project, run: project.decisions.record(
        run, decision_type="db", selection="a", confidence=0.1, reasoning="Known", yolo=True
    ),
}


@pytest.fixture
def trial(kata):
    return Trial(kata, work(exit=gate(passes("false"))))


@pytest.mark.filterwarnings("ignore:Plugin 'policy'")
@pytest.mark.parametrize("kind", WAYS_ROUND)
@pytest.mark.parametrize(
    ("policy", "reason"),
    [(lambda: "Not on Fridays.", "Not on Fridays"), (lambda: 1 / 0, "ZeroDivisionError"), (lambda: True, "returned")],
    ids=["refuses", "raises", "misanswers"],
)
def test_a_refused_bypass_opens_nothing(kata, trial, kind, policy, reason):
    before = kata.snapshot()
    project = kata.project(policy=plugin(refuse_bypass=policy), lenient=plugin(refuse_bypass=lambda: False))
    with pytest.raises(Blocked, match=f"'policy' refuses this {kind}: .*{reason}") as refusal:
        WAYS_ROUND[kind](project, trial.id)
    assert (refusal.value.code, trial.bypasses) == ("bypass-refused", [])
    if kind == "force":
        # The command did run, and its failure is worth keeping.
        assert (trial.steps[0]["status"], trial.do("run events")[-1]["passed"]) == ("running", False)
    else:
        assert kata.snapshot() == before


@pytest.mark.parametrize("kind", WAYS_ROUND)
def test_the_policy_is_shown_the_very_bypass_that_is_then_recorded(kata, trial, kind):
    shown = []
    project = kata.project(policy=plugin(refuse_bypass=lambda bypass: shown.append(bypass)))
    WAYS_ROUND[kind](project, trial.id)
    assert [(bypass.kind, bypass.reason) for bypass in shown] == [(kind, "Known")]
    assert list(project.runs.folder(trial.id).bypasses()) == shown


def test_a_force_that_passes_nothing_is_not_put_to_the_policy(kata):
    trial = Trial(kata)
    project = kata.project(policy=plugin(refuse_bypass=lambda: "Never."))
    assert WAYS_ROUND["force"](project, trial.id).status == "completed"


def test_nobody_is_asked_to_approve_a_force_that_would_be_refused(kata):
    trial = Trial(kata, work(exit=gate(passes("false"), HUMAN)))
    with pytest.raises(Blocked, match="Never"):
        WAYS_ROUND["force"](kata.project(policy=plugin(refuse_bypass=lambda: "Never.")), trial.id)
    assert trial.gates == []


@pytest.mark.filterwarnings("ignore:Plugin 'rule'")
@pytest.mark.parametrize(("rule", "confidence", "waits"), [(lambda: False, 0.1, 0), (lambda: 1 / 0, 1, 1)])
def test_a_plugin_can_replace_the_confidence_rule_and_a_broken_one_holds_the_run(kata, trial, rule, confidence, waits):
    project = kata.project(rule=plugin(doubt_decision=rule))
    project.decisions.record(trial.id, decision_type="db", selection="a", confidence=confidence)
    assert len(trial.gates) == waits
