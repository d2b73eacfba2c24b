from kata import StageDetail
from kata_plugins.analyzers import convergence
from support.history import History, criteria, section

pytest_plugins = ["kata.testing"]


def test_finished_cycle_converges_with_a_row_for_each_criterion(kata):
    history = History(kata)
    [run] = history.start("Search")
    history.decide(run, 0.9, "poor", "good")
    history.finish(run)
    cooldown = history.cool()
    verdict = section(cooldown, "Convergence")
    assert verdict.data["converged"] is True
    assert [row[1:] for row in verdict.rows] == [["no", "none"]] * 7
    assert section(cooldown, "Decisions by stage").rows == [["build", 1]]


def test_criteria_that_hold_cite_their_evidence(kata):
    history = History(kata)
    run, _ = history.start("Search", "Login")
    history.gap(run, "No docs", "high")
    history.decide(run, 0.9, "poor")
    history.finish(run)
    state = f".kata/runs/{run}/stages/build/state.json"
    kata.write(state, kata.read(state) | {"decisions": []})
    cooldown = history.cool()
    assert section(cooldown, "Convergence").summary == (
        "Another cycle is needed: a bet is unfinished; a serious gap was recorded; a decision was rated poor; "
        "a stage and its decision log disagree; a new gap was recorded."
    )
    assert criteria(cooldown) == {
        "unfinished-bet": ["Login (pending)"],
        "high-gap": ["No docs (Search)"],
        "poor-decision": ["1 in Search, such as retry: chose 'a' at 90% confidence"],
        "log-mismatch": ["1 decision(s) in build of Search"],
        "new-gap": ["No docs"],
    }


def test_completed_stage_needs_an_artifact_or_a_synthesis(run_plugin, make_summary):
    stages = [
        StageDetail(category="research", status="completed", has_synthesis=True),
        StageDetail(category="plan", status="completed", artifact_count=1),
        StageDetail(category="build", status="completed"),
        StageDetail(category="review", status="skipped"),
    ]
    summary = make_summary("Search", stage_details=stages)
    cooldown = run_plugin(convergence, summary, settings={"ignore": ["unfinished-bet"]})
    assert criteria(cooldown) == {"empty-stage": ["build of Search"]}


def test_cycle_without_bets_gets_no_verdict(kata):
    history = History(kata)
    history.project.cycles.new()
    assert history.cool().sections == []
