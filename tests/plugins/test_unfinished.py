import pytest

from support.history import History, made


def proposed(kata, *options):
    return [p for p in kata.json("cooldown", "latest", *options)["proposals"] if p["source"] == "unfinished"]


@pytest.mark.parametrize(
    ("outcome", "appetite", "expected"),
    [
        ("partial", 26, [("Continue: Search", "high", 16)]),
        ("partial", 0.5, [("Continue: Search", "high", 1)]),
        ("abandoned", 26, [("Reconsider: Search", "medium", 26)]),
        (None, 26, [("Start: Search", "medium", 26)]),
        ("complete", 26, []),
    ],
)
def test_outcome_sets_wording_priority_and_appetite(kata, outcome, appetite, expected):
    kata.start("Search")
    kata.json("cycle", "update-bet", "Search", "-a", appetite)
    found = proposed(kata, *([f"--outcome=Search={outcome}"] if outcome else []))
    assert [(p["description"], p["priority"], p["suggestedAppetite"]) for p in found] == expected


def test_bet_carried_over_twice_has_one_prefix_and_its_note(kata):
    kata.start("Continue: Search")
    [found] = proposed(kata, "--outcome", "Continue: Search=partial:No index")
    assert found["description"] == "Continue: Search"
    assert found["rationale"] == "The bet was left partly done (0 of 1 stages completed). Notes: No index"


@pytest.mark.parametrize(
    "record", [lambda history, run: history.gap(run, "A gap"), lambda history, run: history.decide(run, 1)]
)
def test_a_run_with_a_record_has_begun_though_no_stage_has(kata, record):
    history = History(kata)
    record(history, history.start("Search")[0])
    assert [proposal.description for proposal in made(history.cool(), "unfinished")] == ["Continue: Search"]


def test_damaged_run_is_not_called_never_begun(kata):
    kata.write(f".kata/runs/{kata.start()[0]}/events.jsonl", "{")
    assert proposed(kata) == []


def test_untouched_bet_is_proposed_without_run_summaries(kata):
    kata.start("Search")
    kata.write(".kata/config.json", {"plugins": {"disabled": ["run-summary"]}})
    assert [found["description"] for found in proposed(kata)] == ["Start: Search"]
