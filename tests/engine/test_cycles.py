from pathlib import Path

import pytest

from kata import KataError


def plan(kata, *options):
    return kata.json("cycle", "new", *options)["cycle"]


def add(kata, text, *options):
    return kata.json("cycle", "add-bet", "latest", text, *options)["cycle"]["bets"][-1]


def latest(kata):
    return kata.json("cycle", "status", "latest")["cycle"]


def test_new_cycle_is_stored_in_planning_with_its_budgets(kata):
    cycle = plan(kata, "-n", "Spring", "-b", 1000, "--cost-budget", 2.5, "-t", "2 weeks")
    assert kata.read(f".kata/cycles/{cycle['id']}.json") == cycle
    assert (cycle["name"], cycle["state"], cycle["cooldownReserve"]) == ("Spring", "planning", 10)
    assert cycle["budget"] == {"tokenBudget": 1000, "costBudget": 2.5, "timeBudget": "2 weeks"}


@pytest.mark.parametrize("listing", ["list", "status"])
def test_cycles_are_listed_oldest_first(kata, listing):
    assert kata.json("cycle", listing) == []
    for name in "CAB":
        plan(kata, "-n", name)
    assert [view["cycle"]["name"] for view in kata.json("cycle", listing)] == ["C", "A", "B"]


def test_cycle_is_found_by_id_prefix_name_or_latest(kata):
    first, second = plan(kata, "-n", "Spring"), plan(kata)
    for ref, cycle in [(first["id"], first), (first["id"][:8], first), ("spring", first), ("latest", second)]:
        assert kata.json("cycle", "status", ref)["cycle"] == cycle
    assert kata.error("cycle", "status", "Winter")["code"] == "not-found"


def test_shared_name_is_ambiguous(kata):
    ids = [plan(kata, "-n", "Spring")["id"] for _ in range(2)]
    error = kata.error("cycle", "status", "Spring")
    assert error["code"] == "ambiguous"
    assert all(cycle_id in error["hint"] for cycle_id in ids)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["add-bet", "latest", "More", "-a", 0.5], "over-appetite"),
        (["update-bet", "Search", "-a", 91], "over-appetite"),
        (["update", "latest", "--reserve", 11], "over-appetite"),
        (["update", "latest", "--budget", 0], "invalid-input"),
        (["update-bet", "Search", "--kata", "spike", "--gyo", "build"], "invalid-input"),
        (["update-bet", "Search", "--gyo", "build,build"], "invalid-input"),
        (["update-bet", "Search", "--gyo", "deploy"], "invalid-input"),
        (["update-bet", "Search", "--gyo", ""], "invalid-input"),
        (["update-bet", "Search", "-d", " "], "invalid-input"),
        (["update-bet", "Search", "--kata", "spoke"], "not-found"),
        (["remove-bet", "Other"], "not-found"),
    ],
)
def test_refused_change_writes_nothing(kata, command, code):
    plan(kata)
    add(kata, "Search", "-a", 90)
    before = kata.snapshot()
    assert kata.error("cycle", *command)["code"] == code
    assert kata.snapshot() == before


def test_decimal_appetites_may_fill_the_cycle_exactly(kata):
    plan(kata)
    for appetite in (30.1, 30.2, 29.7):
        add(kata, f"Bet {appetite}", "-a", appetite)
    assert "Appetite free: 0%" in kata("cycle", "status", "latest").out


def test_planned_bets_can_be_changed_and_removed(kata):
    plan(kata)
    bet = add(kata, "Search", "--kata", "spike")
    assert (bet["appetite"], bet["kata"]) == (20, {"type": "named", "pattern": "spike"})
    add(kata, "Export")
    kata.json("cycle", "update-bet", bet["id"][:8], "-d", "Find", "-a", 35, "--gyo", "plan,build")
    kata.json("cycle", "remove-bet", "Export")
    stages = {"type": "ad-hoc", "stages": ["plan", "build"]}
    assert latest(kata)["bets"] == [bet | {"description": "Find", "title": "Find", "appetite": 35, "kata": stages}]


@pytest.mark.parametrize(
    "command",
    [
        ["remove-bet", "A bet"],
        ["update-bet", "A bet", "-d", "Other"],
        ["update-bet", "A bet", "--kata", "spike"],
    ],
)
def test_active_cycle_keeps_its_bets(kata, command):
    kata.start()
    assert kata.error("cycle", *command)["code"] == "wrong-state"


def test_active_cycle_takes_new_budgets_and_appetites(kata):
    kata.start(budget=1000)
    kata.json("cycle", "update", "latest", "--budget", 4000)
    view = kata.json("cycle", "update-bet", "A bet", "-a", 50)
    assert (view["cycle"]["state"], view["status"]["perBet"][0]["allocated"]) == ("active", 2000)


def test_start_makes_run_trees_and_links_each_bet(kata):
    cycle = plan(kata)
    add(kata, "Search", "--kata", "spike")
    add(kata, "Export", "--gyo", "build,review")
    started = kata.json("cycle", "start", "latest")
    stored = kata.read(f".kata/cycles/{cycle['id']}.json")
    assert started["status"] == stored["state"] == "active"
    assert [(run["betPrompt"], run["kataPattern"], run["stageSequence"]) for run in started["runs"]] == [
        ("Search", "spike", ["research", "plan"]),
        ("Export", "build,review", ["build", "review"]),
    ]
    for bet, run in zip(stored["bets"], started["runs"], strict=True):
        folder = Path(run["runDir"])
        assert bet["runId"] == run["runId"] == folder.name
        assert kata.read(folder / "run.json")["betId"] == bet["id"]
        assert {path.parent.name for path in folder.glob("stages/*/state.json")} == set(run["stageSequence"])


def test_start_names_every_faulty_bet_and_makes_no_run(kata):
    plan(kata)
    assert "no bets" in kata.error("cycle", "start", "latest")["message"]
    add(kata, "Sound", "--gyo", "build")
    add(kata, "Bare")
    add(kata, "Lost", "--kata", "spike")
    (kata.dir / "katas/spike.json").unlink()
    before = kata.snapshot()
    message = kata.error("cycle", "start", "latest")["message"]
    assert [name for name in ("Sound", "Bare", "Lost") if name in message] == ["Bare", "Lost"]
    assert kata.snapshot() == before


def test_repeated_start_changes_nothing(kata):
    runs = kata.start("One", "Two")
    before = kata.snapshot()
    assert [run["runId"] for run in kata.json("cycle", "start", "latest")["runs"]] == runs
    assert kata.snapshot() == before


def test_start_adopts_a_run_that_its_bet_does_not_point_at(kata):
    runs = kata.start("One", "Two")
    cycle = latest(kata) | {"state": "planning"}
    del cycle["bets"][1]["runId"]
    kata.write(f".kata/cycles/{cycle['id']}.json", cycle)
    kata.json("cycle", "start", "latest")
    assert [bet["runId"] for bet in latest(kata)["bets"]] == runs


def test_closed_cycle_cannot_start_again(kata):
    kata.start()
    kata.json("cooldown", "latest")
    assert kata.error("cycle", "start", "latest")["code"] == "wrong-state"


def test_last_run_id_set_on_a_bet_wins(kata):
    one, two = kata.start("One", "Two")
    for run in (two, two, one):
        kata.project().cycles.set_run_id("latest", "One", run)
        assert [bet["runId"] for bet in latest(kata)["bets"]] == [run, two]


@pytest.mark.parametrize(("cycle", "bet", "kind"), [("Winter", "A bet", "cycle"), ("latest", "Other", "bet")])
def test_run_id_needs_a_known_cycle_and_bet(kata, cycle, bet, kind):
    [run] = kata.start()
    with pytest.raises(KataError, match=f"No {kind} matches"):
        kata.project().cycles.set_run_id(cycle, bet, run)
