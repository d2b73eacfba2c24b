import pytest

from kata import RatingTally
from kata_plugins.analyzers import calibration
from support.history import History, section

pytest_plugins = ["kata.testing"]


@pytest.fixture
def judge(run_plugin, make_summary):
    def run(*tallies):
        ratings = [RatingTally(decision_type=k, confidence=c, outcome=o, count=n) for k, c, o, n in tallies]
        return run_plugin(calibration, make_summary(ratings=ratings))

    return run


def test_brier_score_matches_a_worked_case(kata):
    history = History(kata)
    [run] = history.start("Search")
    history.decide(run, 0.9, "good")  # (0.9 - 1)^2 = 0.01
    history.decide(run, 1, "poor")  # (1 - 0)^2 = 1
    history.decide(run, 0.8, "partial")  # (0.8 - 0.5)^2 = 0.09
    history.decide(run, 0.7, "poor", "good")  # The newest counts: (0.7 - 1)^2 = 0.09
    history.decide(run, 0.95, "poor", "unknown")
    history.decide(run, 0.95)
    found = section(history.cool(), "Calibration")
    assert (found.data["brier"], found.data["rated"]) == (0.2975, 4)  # 1.19 / 4
    assert found.rows == [
        ["70% to under 80%", 1, "70%", "100%"],
        ["80% to under 90%", 1, "80%", "50%"],
        ["90% to 100%", 2, "95%", "50%"],
    ]


@pytest.mark.parametrize(
    "tallies",
    [
        [("retry", 0.9, "poor", 9)],
        [("retry", 0.9, "good", 9), ("retry", 0.9, "poor", 1)],
        [("retry", 0.5, "good", 20)],
        [("retry", 0.7, "good", 5), ("retry", 0.7, "poor", 5)],
    ],
    ids=["too few", "calibrated", "under-confident", "within chance"],
)
def test_nothing_is_proposed_without_clear_over_confidence(judge, tallies):
    assert judge(*tallies).proposals == []


def test_proposal_names_the_types_at_fault_and_the_supported_threshold(judge):
    [proposal] = judge(("library", 0.8, "poor", 6), ("retry", 0.95, "good", 4)).proposals
    assert proposal.description == "Correct over-confidence in decisions of type library"
    assert "`execution.confidenceThreshold` of 0.95, not 0.7" in proposal.rationale
    assert proposal.change.config == {"execution.confidenceThreshold": 0.95}
    assert [item.text for item in proposal.evidence] == ["library: 6 rated, stated 80%, turned out 0%"]


@pytest.mark.parametrize(("confidence", "advice"), [(0.9, "Threshold` of 0.91."), (1, "have a human approve")])
def test_advice_goes_above_every_level_when_none_was_reliable(judge, confidence, advice):
    assert advice in judge(("retry", confidence, "poor", 10)).proposals[0].rationale


def test_there_is_no_section_without_ratings(judge):
    assert judge().sections == []
