import pytest


def outcomes(result):
    return [bet["outcome"] for bet in result["report"]["bets"]]


def decide(kata, run, confidence):
    kata.json("decision", "record", run, "--type", "retry", "--selected", "a", "--confidence", confidence, "--yolo")


def test_outcomes_follow_the_runs_and_are_stored(kata):
    done, failed, begun, _ = kata.start("Done", "Failed", "Begun", "Untouched")
    kata.finish(done)
    kata.json("run", "fail", failed)
    kata.json("stage", "start", begun)
    result = kata.json("ma", "latest")
    cycle = kata.json("cycle", "status", "latest")["cycle"]
    assert outcomes(result) == ["complete", "partial", "partial", "pending"]
    assert [bet["outcome"] for bet in cycle["bets"]] == outcomes(result)
    assert (cycle["state"], result["report"]["completionRate"]) == ("complete", 25)
    assert kata.json("proposal", "list") == result["proposals"]


def test_repeat_revises_derived_outcomes_and_keeps_stated_ones(kata):
    runs = kata.start("Derived", "a=b")
    kata.json("stage", "start", runs[0])
    assert outcomes(kata.json("cooldown", "latest", "--outcome", "a=b=Partial: x=1: slow")) == ["partial", "partial"]
    for run in runs:
        kata.finish(run)
    result = kata.json("cooldown", "latest")
    assert [(one["outcome"], one.get("notes"), one["derived"]) for one in result["betOutcomes"]] == [
        ("complete", None, True),
        ("partial", "x=1: slow", False),
    ]
    assert [proposal["description"] for proposal in result["proposals"]] == ["Continue: a=b"]


def test_stating_the_derived_outcome_pins_it(kata):
    [run] = kata.start()
    kata.json("stage", "start", run)
    kata.json("cooldown", "latest")
    kata.json("cooldown", "latest", "--outcome", "A bet=partial")
    kata.finish(run)
    assert outcomes(kata.json("cooldown", "latest")) == ["partial"]


@pytest.mark.parametrize(
    ("given", "code"),
    [
        (["A bet=done"], 2),
        (["A bet"], 2),
        (["A bet=complete", "A bet=partial"], 2),
        (["A bet=complete", "a BET=partial"], 1),
        (["Other=complete"], 1),
    ],
)
def test_bad_outcome_writes_nothing(kata, given, code):
    kata.start()
    before = kata.snapshot()
    kata.error("cooldown", "latest", *(f"--outcome={text}" for text in given), code=code)
    assert kata.snapshot() == before


def test_dry_run_previews_the_result_and_writes_nothing(kata):
    kata.start()
    command = ("cooldown", "latest", "--outcome", "A bet=abandoned")
    before = kata.snapshot()
    preview = kata.json(*command, "--dry-run")
    assert kata.snapshot() == before
    assert kata.json(*command) | {"generatedAt": ""} == preview | {"generatedAt": ""}


def test_repeat_duplicates_nothing(kata):
    kata.start()
    first, files = kata.json("cooldown", "latest"), kata.snapshot().keys()
    assert kata.json("cooldown", "latest")["proposals"] == first["proposals"]
    assert kata.snapshot().keys() == files


def test_proposals_rank_by_priority_then_source(kata):
    done, partial = kata.start("Done", "Partial", stages="research")
    kata.json("gap", "record", done, "Minor", "--severity", "low")
    kata.json("gap", "record", partial, "Major", "--severity", "high")
    decide(kata, done, 0.2)
    kata.json("knowledge", "add", "Test first", "--confidence", 0.9)
    result = kata.json("cooldown", "latest", "--outcome", "Done=complete", "--outcome", "Partial=partial")
    assert [(proposal["priority"], proposal["source"]) for proposal in result["proposals"]] == [
        ("high", "unfinished"),
        ("high", "run-gap"),
        ("medium", "dependency"),
        ("medium", "run-gap"),
        ("medium", "bypass"),
        ("low", "learning"),
        ("low", "low-confidence"),
    ]


def test_text_shows_a_block_for_each_bet(kata):
    done, begun = kata.start("Search", "Payments", stages="build,review")
    for severity in ("high", "medium"):
        kata.json("gap", "record", done, f"A {severity} gap", "--severity", severity)
    decide(kata, done, 0.72)
    kata.finish(done)
    kata.json("stage", "start", begun)
    text = kata("cooldown", "latest", "--all").out
    assert (
        "Run summaries:\n  ✓ Search\n"
        "    Stages: 2/2 completed  |  Gaps: 2 (H:1/M:1/L:0)  |  Avg confidence: 72%\n"
        f"    Artifacts: .kata/runs/{done}/stages/build/"
    ) in text
    assert "  ~ Payments\n    Stages: 0/2 completed  |  Gaps: 0  |  Avg confidence: no decisions recorded\n" in text
    assert text.index("Proposals:") < text.index("Run summaries:")
    assert (kata.root / text.split("Artifacts: ")[1].splitlines()[0]).is_file()
