import pytest


@pytest.fixture
def project(kata):
    """A finished cycle whose proposals are to start Big (50%), Middle (30%) and Small (10%)."""
    project = kata.project()
    project.cycles.new("Old", token_budget=1000)
    for bet, appetite in (("Big", 50), ("Middle", 30), ("Small", 10)):
        project.cycles.add_bet("Old", bet, appetite=appetite, stages=["build"])
    project.cooldowns.run("Old")
    return project


def texts(items):
    return [item.description.removeprefix("Start: ") for item in items]


def test_draft_takes_what_fits_in_rank_order_and_says_what_did_not(kata, project):
    result = kata("cycle", "new", "--from", "Old", "--reserve", 40)
    assert result.out.splitlines()[-1].endswith("(30%) Start: Middle")
    drafted = project.cycles.get("latest")
    assert (texts(drafted.bets), drafted.free_appetite, drafted.budget.token_budget) == (["Big", "Small"], 0, 1000)
    assert [proposal.status for proposal in project.proposals.all("Old")] == ["accepted", "open", "accepted"]


def test_only_open_proposals_are_drafted(kata, project):
    project.proposals.dismiss(project.proposals.all("Old")[0].id)
    assert texts(project.cycles.draft("Old").cycle.bets) == ["Middle", "Small"]
    again = kata.json("cycle", "new", "--from", "Old")
    assert (again["cycle"]["bets"], again["didNotFit"]) == ([], [])


def test_carried_bets_keep_their_order(project):
    project.cycles.update_bet("Big", after=["Small"])
    big, middle, small = project.cycles.draft("Old").cycle.bets
    assert (big.after, middle.after, small.after) == ([small.id], None, None)


def test_bet_stays_behind_with_a_prerequisite_that_did_not_fit(project):
    project.cycles.update_bet("Middle", after=["Big"])
    drafted = project.cycles.draft("Old", reserve=70)
    assert (texts(drafted.cycle.bets), texts(drafted.did_not_fit)) == (["Small"], ["Big", "Middle"])


def test_cycle_without_a_cooldown_is_refused_and_nothing_is_made(kata):
    kata.json("cycle", "new")
    before = kata.snapshot()
    assert "no cooldown" in kata.error("cycle", "new", "--from", "latest")["message"]
    assert kata.snapshot() == before
