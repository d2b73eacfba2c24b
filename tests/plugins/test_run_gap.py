import pytest


def proposed(kata, *options):
    return [p for p in kata.json("cooldown", "latest", *options)["proposals"] if p["source"] == "run-gap"]


def record(kata, run, *severities):
    for number, severity in enumerate(severities):
        kata.json("gap", "record", run, f"Gap {number}", "--severity", severity)


@pytest.mark.parametrize(
    ("severities", "priority", "appetite", "counts"),
    [(["low", "medium"], "medium", 10, "1 medium, 1 low"), (["low", "high"], "high", 20, "1 high, 1 low")],
)
def test_worst_gap_sets_priority_and_appetite(kata, severities, priority, appetite, counts):
    run, _ = kata.start("Search", "No gaps")
    record(kata, run, *severities)
    [found] = proposed(kata)
    assert (found["priority"], found["suggestedAppetite"]) == (priority, appetite)
    assert found["description"] == "Address methodology gaps: Search"
    assert found["rationale"] == f"The work met 2 gaps in the method ({counts})."


def test_evidence_is_capped_with_the_worst_first(kata):
    record(kata, kata.start()[0], *["low"] * 11, "high")
    [found] = proposed(kata)
    assert (len(found["evidence"]), found["evidenceTotal"], found["evidence"][0]["text"]) == (10, 12, "Gap 11")


def test_duplicates_merge_into_the_higher_priority(kata):
    for run, severity in zip(kata.start("Search", "SEARCH"), ["low", "high"], strict=True):
        record(kata, run, severity)
    [found] = proposed(kata)
    assert (found["priority"], len(found["relatedBetIds"])) == ("high", 2)


def test_a_merged_rationale_counts_the_gaps_of_every_run(kata):
    runs = kata.start("Search", "SEARCH", "search")
    for run, severities in zip(runs, [["low"] * 11, ["high"], ["medium", "high"]], strict=True):
        record(kata, run, *severities)
    [found] = proposed(kata)
    assert found["rationale"] == "The work met 14 gaps in the method (2 high, 1 medium, 11 low)."
    assert found["evidenceTotal"] == 14


def test_no_gap_proposal_appears_with_the_plugin_disabled(kata):
    record(kata, kata.start()[0], "high")
    assert len(proposed(kata)) == 1
    kata.write(".kata/config.json", {"plugins": {"disabled": ["run-gap"]}})
    result = kata.json("cooldown", "latest")
    assert [proposal["source"] for proposal in result["proposals"]] == ["unfinished"]
    assert result["runSummaries"][0]["gapCount"] == 1
