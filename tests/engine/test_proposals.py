import pytest

from kata import Proposal, hookimpl


@pytest.fixture
def proposal(kata):
    """The one proposal of the closed cycle `Old`; `latest` is an empty cycle being planned."""
    kata.start("Search", stages="plan,build", name="Old")
    [made] = kata.json("cooldown", "Old")["proposals"]
    kata.json("cycle", "new")
    return made


def accept(kata, proposal, *options):
    return kata.json("proposal", "accept", proposal["id"][:8], "--cycle", "latest", *options)["bet"]


def bets(kata):
    return kata.json("cycle", "status", "latest")["cycle"]["bets"]


def statuses(kata):
    return [proposal["status"] for proposal in kata.json("proposal", "list")]


def test_accepting_makes_one_bet_that_remembers_the_proposal(kata, proposal):
    bet = accept(kata, proposal)
    assert (bet["description"], bet["appetite"], bet["proposal"]["id"]) == ("Start: Search", 10, proposal["id"])
    assert bet["kata"]["stages"] == ["plan", "build"]
    assert accept(kata, proposal) == bet
    assert (bets(kata), statuses(kata)) == ([bet], ["accepted"])


def test_kata_and_appetite_can_be_chosen(kata, proposal):
    bet = accept(kata, proposal, "--kata", "spike", "-a", 33)
    assert (bet["kata"]["pattern"], bet["appetite"]) == ("spike", 33)


def test_proposal_with_no_source_bet_gets_the_full_feature_stages(kata):
    class Ours:
        @hookimpl
        def kata_analyze(self):
            yield Proposal(description="Tidy up", rationale="It is untidy", priority="low", source="ours")

    kata.json("cycle", "new")
    kata.project(ours=Ours()).cooldowns.run("latest")
    [proposal] = kata.json("proposal", "list")
    kata.json("cycle", "new")
    assert accept(kata, proposal)["kata"]["stages"] == ["research", "plan", "build", "review"]


def test_accepted_proposal_cannot_be_accepted_elsewhere_or_dismissed(kata, proposal):
    accept(kata, proposal)
    kata.json("cycle", "new")
    assert kata.error("proposal", "accept", proposal["id"], "--cycle", "latest")["code"] == "already-accepted"
    assert kata.error("proposal", "dismiss", proposal["id"])["code"] == "already-accepted"


@pytest.mark.parametrize(
    ("options", "code"),
    [(["--cycle", "Old"], "wrong-state"), (["-a", 95], "over-appetite"), (["--kata", "spoke"], "not-found")],
)
def test_refused_accept_writes_nothing(kata, proposal, options, code):
    before = kata.snapshot()
    assert kata.error("proposal", "accept", proposal["id"], "--cycle", "latest", *options)["code"] == code
    assert kata.snapshot() == before


def test_removing_the_bet_opens_the_proposal_again(kata, proposal):
    kata.json("cycle", "remove-bet", accept(kata, proposal)["id"])
    assert kata.json("proposal", "list") == [proposal]


def test_dismissal_survives_a_repeat_and_can_be_overruled(kata, proposal):
    kata.json("proposal", "dismiss", proposal["id"], "--reason", "Not now")
    [kept] = kata.json("cooldown", "Old")["proposals"]
    assert (kept["status"], kept["dismissalReason"]) == ("dismissed", "Not now")
    assert kata.json("proposal", "list", "--status", "open") == []
    accept(kata, proposal)
    assert statuses(kata) == ["accepted"]


@pytest.mark.parametrize("options", [[], ["--outcome", "Search=complete"]], ids=["still-made", "no-longer-made"])
def test_accept_survives_a_repeat(kata, proposal, options):
    bet = accept(kata, proposal)
    [kept] = kata.json("cooldown", "Old", *options)["proposals"]
    assert (kept["id"], kept["status"], kept["betId"]) == (proposal["id"], "accepted", bet["id"])


def test_verdict_holds_when_the_other_of_two_duplicates_survives(kata):
    one, two = kata.start("Search", "search")

    def cool_down():
        return [p for p in kata.json("cooldown", "latest")["proposals"] if p["source"] == "run-gap"]

    kata.json("gap", "record", one, "Minor", "--severity", "low")
    [first] = cool_down()
    kata.json("proposal", "dismiss", first["id"])
    kata.json("gap", "record", two, "Major", "--severity", "high")
    for _ in range(2):
        assert [(p["id"], p["status"], p["priority"]) for p in cool_down()] == [(first["id"], "dismissed", "high")]


def test_listing_before_any_cooldown(kata):
    kata.start()
    assert kata.json("proposal", "list") == []
    assert "kata cooldown" in kata.error("proposal", "list", "--cycle", "latest")["hint"]
