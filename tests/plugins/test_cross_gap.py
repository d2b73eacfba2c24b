from kata_plugins.analyzers import cross_gap
from support.history import History, made

pytest_plugins = ["kata.testing"]


def test_gap_matches_whatever_its_case_punctuation_and_spacing(run_plugin, make_summary):
    wordings = ["No load test", "no load-test.", "NO  LOADTEST", "No unit test"]
    runs = [make_summary(f"Bet {n}", gaps={text: "low"}) for n, text in enumerate(wordings)]
    [proposal] = run_plugin(cross_gap, *runs).proposals
    assert (proposal.priority, proposal.related_bet_ids) == ("high", [run.bet_id for run in runs[:3]])
    assert [item.text for item in proposal.evidence] == wordings[:3]
    assert proposal.rationale.endswith("The bets: Bet 0; Bet 1; Bet 2.")
    assert run_plugin(cross_gap, *runs, settings={"min_bets": 4}).proposals == []


def test_gap_repeated_within_one_bet_is_no_pattern(run_plugin, make_summary):
    assert run_plugin(cross_gap, make_summary(gaps={"No docs": "high", "no docs!": "high"})).proposals == []


def test_it_ranks_just_before_the_run_gaps_and_replaces_none(kata):
    history = History(kata)
    for run in history.start("Search", "Login"):
        history.gap(run, "No docs", "high")
        history.finish(run)
    assert [proposal.source for proposal in history.cool().proposals] == ["cross-gap", "run-gap", "run-gap"]


def test_lookback_limits_the_cycles_compared(kata):
    history = History(kata)
    for text in ("No docs", "Something else", "No docs"):
        history.gap(history.start("A bet")[0], text)
        cooldown = history.cool()
    assert "2 bets across 2 cycles" in made(cooldown, "cross-gap")[0].rationale
    narrow = History(kata, plugins={"settings": {"cross-gap": {"lookback": 1}}})
    assert made(narrow.cool(), "cross-gap") == []


def test_the_report_names_the_bet_of_each_sighting(kata):
    history = History(kata)
    for bet in ("Search", "Login"):
        history.gap(history.start(bet)[0], "No docs")
        history.cool()
    for form in ("markdown", "html"):
        report = kata.json("report", "latest", "--format", form)["content"]
        assert "No docs (in Login)" in report and "No docs (in Search)" in report
