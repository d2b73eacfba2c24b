import pytest

from support.history import History, made, section


def verdicts(cooldown):
    return [(one["finished"], one["cameBack"]) for one in section(cooldown, "Follow-through").data["proposals"]]


def test_fix_is_reported_in_its_cycle_and_later_only_if_the_gap_returns(kata):
    history = History(kata)
    history.gap(history.start("Search")[0], "No docs")
    [fix] = history.start(accept=made(history.cool(), "run-gap"))
    assert verdicts(history.cool(dry_run=True)) == [(False, None)]
    history.finish(fix)
    assert verdicts(history.cool()) == [(True, False)]
    [later] = history.start("Login")
    assert section(history.cool(dry_run=True), "Follow-through") is None
    history.gap(later, "NO DOCS")
    assert verdicts(history.cool()) == [(True, True)]


@pytest.mark.parametrize(("confidence", "came_back"), [(0.5, True), (0.9, False)])
def test_low_confidence_is_judged_by_the_bet_made_to_fix_it(kata, confidence, came_back):
    history = History(kata)
    history.decide(history.start("Search")[0], 0.4)
    [fix] = history.start(accept=made(history.cool(), "low-confidence"))
    history.decide(fix, confidence)
    assert verdicts(history.cool()) == [(False, came_back)]
    lenient = History(kata, plugins={"settings": {"low-confidence": {"threshold": 0}}})
    assert verdicts(lenient.cool()) == [(False, False)]


def test_dismissed_proposal_is_quiet_until_there_is_new_evidence(kata):
    history = History(kata)

    def overrun():
        [run] = history.start("Search", token_budget=100)
        history.project.usage.record(run, input_tokens=500, output_tokens=0)
        return made(history.cool(), "learning")

    history.project.proposals.dismiss(overrun()[0].id)
    for _ in range(2):
        history.start("Login")
        assert made(history.cool(), "learning") == []
    assert [proposal.status for proposal in overrun()] == ["open"]
