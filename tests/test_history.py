import shutil

import pytest

from kata import KataWarning, hookimpl
from support.history import History, criteria, made, section


def findings(cooldown):
    return [(proposal.source, proposal.description.partition(": ")[2]) for proposal in cooldown.proposals]


def test_four_cycles_yield_exactly_the_planted_findings(kata):
    history = History(kata)
    search, login = history.start("Search", "Login")
    history.gap(search, "No load test")
    history.decide(login, 0.3, yolo=True, reasoning="Nobody was about")
    history.finish(search, login)
    first = history.cool()
    assert findings(first) == [("run-gap", "Search"), ("bypass", "Login"), ("low-confidence", "Login")]
    assert criteria(first) == {"bypass": ["yolo in build of Login"], "new-gap": ["No load test"]}

    export, fix = history.start("Export", accept=made(first, "run-gap"), token_budget=1000)
    history.gap(export, "no  LOAD-test!")
    history.project.usage.record(export, input_tokens=200, output_tokens=50)
    history.finish(export, fix)
    second = history.cool()
    # The finished bet resolved the first sighting, so it is follow-through that tells of the second.
    assert findings(second) == [("run-gap", "Export"), ("budget", "Export")]
    assert section(second, "Follow-through").rows == [
        ["Address methodology gaps: Search", "complete, but nothing was changed", "yes: no  LOAD-test!"]
    ]
    assert criteria(second) == {}

    schema, _ = history.start("Schema", "Import", after={"Import": ["Schema"]})
    for outcome in ["good"] * 4 + ["poor"] * 6:
        history.decide(schema, 0.9, outcome, kind="library")
    history.finish(schema)
    third = history.cool()
    assert [(proposal.source, proposal.description) for proposal in third.proposals] == [
        ("unblocked", "Now unblocked: Import"),
        ("calibration", "Correct over-confidence in decisions of type library"),
    ]
    assert list(criteria(third)) == ["unfinished-bet", "poor-decision"]

    [resumed] = history.start(accept=made(third, "unblocked"))
    history.decide(resumed, 0.9, "good", kind="library")
    history.finish(resumed)
    fourth = history.cool()
    assert (fourth.proposals, criteria(fourth)) == ([], {})
    assert section(fourth, "Follow-through").rows == [["Now unblocked: Import", "complete", "does not apply"]]


def test_clean_history_yields_no_findings(kata):
    history = History(kata)
    for number in range(4):
        [run] = history.start(f"Feature {number}", token_budget=1000)
        history.project.usage.record(run, input_tokens=60, output_tokens=30)
        for outcome in ("good", "good", "good", "partial"):
            history.decide(run, 0.85, outcome)
        history.finish(run)
        cooldown = history.cool()
        assert (cooldown.proposals, criteria(cooldown)) == ([], {})
    assert section(cooldown, "Calibration").data["rated"] == 16
    assert (section(cooldown, "Bypasses"), section(cooldown, "Follow-through")) == (None, None)


def test_earlier_cycles_come_from_their_cooldowns_or_else_their_runs(kata):
    history = History(kata)
    runs, cycles = [], []
    for bet in ("Stored", "Not stored", "Current"):
        runs += history.start(bet)
        history.gap(runs[-1], "No load test")
        history.decide(runs[-1], 0.8, "good")
        cycles.append(history.cool().report.cycle_id)
    shutil.rmtree(kata.dir / "runs" / runs[0])
    [stored] = [path for path in kata.dir.rglob(f"*{cycles[1]}*") if "cooldown" in str(path.relative_to(kata.dir))]
    stored.unlink()

    cooldown = history.cool()
    assert [item.cycle_id for item in made(cooldown, "cross-gap")[0].evidence] == cycles[::-1]
    assert section(cooldown, "Calibration").data["rated"] == 3
    assert history.project.cooldowns.get(cycles[1]) is None


def test_outlines_of_earlier_cycles_are_the_same_from_a_damaged_cooldown(kata):
    class Witness:
        @hookimpl
        def kata_analyze(self, context):
            self.past = list(context.earlier_cycles())

    history, witness, cooldowns = History(kata), Witness(), []
    for bet in ("First", "Second"):
        [run] = history.start(bet)
        history.gap(run, f"{bet} gap")
        history.decide(run, 0.1, yolo=True)
        history.finish(run)
        cooldowns.append(history.cool())
    [dismissed] = made(cooldowns[1], "run-gap")
    kata.json("proposal", "dismiss", dismissed.id, "--reason", "Known")
    history.start("Third")

    def outlines():
        kata.project(witness=witness).cooldowns.run("latest", dry_run=True)
        return witness.past

    second, first = outlines()
    [bet] = cooldowns[1].report.bets
    assert [second.cycle_id, first.cycle_id] == [cooldown.report.cycle_id for cooldown in reversed(cooldowns)]
    assert second.outcomes == {bet.bet_id: "complete"}
    assert [gap.description for gap in second.gaps[bet.bet_id]] == ["Second gap"]
    assert ([(one.id, one.status) for one in second.ruled], first.ruled) == ([(dismissed.id, "dismissed")], [])

    [stored] = [path for path in kata.dir.rglob(f"*{first.cycle_id}*") if "cooldown" in str(path.relative_to(kata.dir))]
    stored.write_text("{")
    with pytest.warns(KataWarning, match="runs are read instead"):
        assert outlines() == [second, first]
