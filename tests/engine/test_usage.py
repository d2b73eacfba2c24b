import pytest


def spend(kata, run, tokens, *options):
    return kata.json("usage", "record", run, "--input-tokens", tokens - 1, "--output-tokens", 1, *options)


def status(kata):
    return kata.json("cycle", "status", "latest")["status"]


def test_usage_adds_up_by_bet_and_by_cycle(kata):
    one, two, _ = kata.start("One", "Two", "Three", budget=1000)
    spend(kata, one, 30, "--cost", 0.1)
    spend(kata, one[:8], 20, "--cost", 0.2)
    spend(kata, two, 150)
    found = status(kata)
    assert [(b["allocated"], b["used"], b["utilizationPercent"], b["usageRecorded"]) for b in found["perBet"]] == [
        (100, 50, 50, True),
        (100, 150, 150, True),
        (100, 0, 0, False),
    ]
    for total in (found, kata.json("cooldown", "latest")["report"]):
        assert (total["tokensUsed"], total["costUsed"], total["utilizationPercent"]) == (200, 0.3, 20)


def test_alert_rises_at_75_90_and_100_percent(kata):
    [run] = kata.start(budget=100)
    for tokens, level in [(74, None), (1, "info"), (14, "info"), (1, "warning"), (9, "warning"), (1, "critical")]:
        spend(kata, run, tokens)
        assert status(kata).get("alertLevel") == level


def test_cost_budget_raises_the_alert_too(kata):
    [run] = kata.start()
    kata.json("cycle", "update", "latest", "--cost-budget", 10)
    spend(kata, run, 1, "--cost", 9)
    assert (status(kata)["alertLevel"], status(kata)["perBet"][0]["costAllocated"]) == ("warning", 1)


def test_another_cycles_usage_is_not_counted(kata):
    spend(kata, kata.start()[0], 500)
    kata.start()
    assert "Tokens: none recorded" in kata("cycle", "status", "latest").out


def test_usage_belongs_to_the_current_stage_unless_one_is_named(kata):
    [run] = kata.start(stages="plan,build")
    assert spend(kata, run, 5)["stageCategory"] == "plan"
    assert spend(kata, run, 5, "--stage", "build")["stageCategory"] == "build"


@pytest.mark.parametrize("bad", [("--input-tokens", -1), ("--cost", -1), ("--cost", "nan"), ("--stage", "review")])
def test_impossible_usage_is_refused(kata, bad):
    [run] = kata.start()
    before = kata.snapshot()
    kata.error("usage", "record", run, "--input-tokens", 1, "--output-tokens", 1, *bad)
    assert kata.snapshot() == before


def test_tokens_in_both_history_and_the_run_file_count_once(kata):
    [run] = kata.start()
    path = f".kata/runs/{run}/run.json"
    stored = kata.read(path)
    kata.make_old(run, tokenUsage={"totalTokens": 70})
    assert status(kata)["tokensUsed"] == 70
    entry = {"cycleId": stored["cycleId"], "betId": stored["betId"], "tokenUsage": {"total": 70}}
    kata.write(".kata/history/one.json", entry)
    kata.write(".kata/history/two.json", {"cycleId": stored["cycleId"], "tokenUsage": {"total": 5}})
    assert status(kata)["tokensUsed"] == 75
