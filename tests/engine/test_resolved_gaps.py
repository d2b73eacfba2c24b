import json


def test_resolving_marks_every_open_gap_with_those_words_and_no_other(kata):
    run, other = kata.start("One", "Two", stages="plan,build")
    gaps = kata.project().gaps
    gaps.record(run, "Stuck", severity="high", stage="plan")
    gaps.record(run, "Stuck", severity="low", stage="build")
    gaps.record(run, "Stuck again", severity="low", stage="build")
    gaps.record(other, "Stuck", severity="low")
    gaps.resolve_described(run, "Stuck")
    assert ["resolvedAt" in gap for gap in kata.json("gap", "list", "--run", run)] == [True, True, False]
    assert gaps.all(run=other)[0].resolved_at is None
    assert kata("gap", "list").out.count("resolved") == 2
    before = kata.snapshot()
    gaps.resolve_described(run, "Stuck")
    gaps.resolve_described(run, "stuck again")
    assert kata.snapshot() == before


def test_a_resolved_gap_counts_nowhere_until_it_is_recorded_again(kata):
    [run] = kata.start()
    gaps = kata.project().gaps
    first = gaps.record(run, "Stuck on tests", severity="high", once=True)
    kata.finish(run)

    def mentions():
        cooldown = kata.json("cooldown", "latest", "--dry-run")
        report = kata("run", "report", run)
        assert report.code == 0, report.err
        return "Stuck on tests" in json.dumps(cooldown), cooldown["runSummaries"][0]["gapCount"], "Stuck" in report.out

    gaps.resolve_described(run, "Stuck on tests")
    assert mentions() == (False, 0, False)
    assert gaps.record(run, "Stuck on tests", severity="high", once=True) == first
    assert mentions() == (True, 1, True)
