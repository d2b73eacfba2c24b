"""A change to the method is judged once, and chance seldom passes for an effect. Useless learnings are retired."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count
from types import SimpleNamespace

import pytest

from kata import Blocked, Delivery, MethodChange, Proposal, RunSummary, StepTries
from kata_plugins.analyzers.follow_through import kata_enrich_run_summary
from kata_plugins.improve.changes import AppliedChange
from kata_plugins.improve.effects import effect_of
from support.cli import git
from support.history import History, made, section

START = datetime(2025, 1, 1, tzinfo=UTC)


def summary(minute, passed, **more):
    moment = START + timedelta(minutes=minute)
    tries = StepTries(
        stage="build", flavor="quick", step="work", step_number=1, tries=1, first_tried_at=moment, passed_first=passed
    )
    return RunSummary(bet_id="bet", run_id="run", step_tries=[tries], **more)


shared_summary = cache(summary)


def simulate(dice, rate, size, rate_after):
    """Make a change after the first cycle of eight that is worse than usual, and return five cooldowns' verdicts."""
    clock, cycles = count(), {}

    def play(chance):
        results = [dice.random() < chance for _ in range(size)]
        cycles[str(len(cycles))] = [shared_summary(next(clock), passed) for passed in results]
        return sum(results)

    play(rate)
    while play(rate) >= rate * size - (rate * (1 - rate) * size) ** 0.5 / 2 and len(cycles) < 8:
        pass
    moment = START + timedelta(minutes=next(clock))
    change = AppliedChange(id="change", applied_at=moment, reason="Try", cycle_id=str(len(cycles) - 1))
    verdicts = set()
    for _ in range(5):
        play(rate_after)
        effect = effect_of(change, cycles, [change])
        verdicts |= {effect.verdict} if effect.judged else set()
    return verdicts


def shares(rate, size, rate_after, times=200):
    dice = random.Random(1)
    outcomes = [simulate(dice, rate, size, rate_after) for _ in range(times)]
    assert all(len(verdicts) == 1 for verdicts in outcomes)
    return Counter({verdict: number / times for verdict, number in Counter(one.pop() for one in outcomes).items()})


@pytest.mark.parametrize("size", [4, 8, 20])
@pytest.mark.parametrize("rate", [0.3, 0.6, 0.85])
def test_a_useless_change_made_after_a_bad_cycle_is_called_better_or_worse_at_most_one_time_in_twenty(rate, size):
    found = shares(rate, size, rate)
    assert found["better"] <= 0.05 and found["worse"] <= 0.05


def test_a_real_gain_or_harm_is_found_and_a_gain_is_not_taken_for_no_difference():
    gain = shares(0.4, 8, 0.9)
    assert gain["better"] >= 0.8 and gain["no difference"] + gain["worse"] <= 0.01
    assert shares(0.8, 8, 0.3)["worse"] >= 0.8


@pytest.mark.parametrize(("measure", "passed"), [("first-try", 0), ("delivered", 1), ("ci", 2)])
def test_a_change_is_counted_by_its_own_measure_and_an_open_request_is_not_counted(measure, passed):
    def run(was_red=None, **delivery):
        extras = {} if was_red is None else {"follow-through": {"hadRedCheck": was_red}}
        return summary(1, False, delivery=Delivery(began_at=START, **delivery), extras=extras)

    runs = [
        run(False, merged=True),
        run(False, merged=True, setbacks=["edited"]),
        run(True, setbacks=["rejected"]),
        run(),
    ]
    change = AppliedChange(id="change", applied_at=START, reason="Try", measure=measure)
    after = effect_of(change, {"cycle": runs}, [change]).after
    assert (after.passed, after.runs) == (passed, 4 if measure == "first-try" else 3)


def checked_history(kata, **config):
    history = History(kata, **config)
    gate = {"type": "exit", "conditions": [{"type": "command-passes", "command": "test ! -e untidy"}]}
    kata.define("quick", {"type": "work", "artifacts": [{"name": "notes"}], "exitGate": gate})
    history.project.reload()
    return history


@pytest.fixture
def history(kata):
    return checked_history(kata, plugins={"settings": {"follow-through": {"minRuns": 4}}})


def play(history, passing, runs=None):
    """Finish a cycle of four bets. Those that are not to pass fail their first check."""
    project, untidy = history.project, history.notes.with_name("untidy")
    for run in runs or history.start(*"ABCD"):
        project.stages.start(run, flavors=["quick"])
        project.artifacts.record(run, history.notes, name="notes")
        if not passing:
            untidy.touch()
            with pytest.raises(Blocked):
                project.steps.complete(run)
            untidy.unlink()
        project.steps.complete(run)
        project.stages.complete(run)
    return project.cooldowns.run(project.runs.get(run).cycle_id, strict=True)


def advise(history, source="ours"):
    facts = {"description": "Advise", "rationale": "It may help.", "priority": "low", "source": source}
    proposal = history.project.proposals.add(Proposal(change=MethodChange(learnings={"work": "Take notes."}), **facts))
    return history.project.method.apply(proposal.id)


@pytest.mark.parametrize(("source", "measure"), [("reviews", "delivered"), ("edits", "delivered"), ("ci-check", "ci")])
def test_the_measure_and_the_sample_size_are_fixed_when_a_change_is_made(history, source, measure):
    change = advise(history, source)
    assert (change.measure, change.sample_size) == (measure, 4)


def test_one_verdict_and_a_revert_show_in_the_log_the_report_and_a_cycle_that_was_planned_earlier(kata, history):
    cycles = history.project.cycles
    planned = cycles.new().id
    cycles.add_bet(planned, "Late", stages=["build"], appetite=10)
    play(history, passing=False)
    play(history, passing=False)
    change = advise(history)
    first = play(history, True, history.start("A", "B"))
    assert "2 of 2 runs passed work" in section(first, "Follow-through").summary
    assert "better" not in section(first, "Follow-through").summary + kata("method", "log").out
    counts = "4 of 4 runs passed work at the first try after it, and 0 of 4 before"
    answer = f"{counts} (0 of 4 in the cycles that prompted it): better."
    assert answer in section(play(history, passing=True), "Follow-through").summary

    kata.json("method", "revert", change.id)
    late = play(history, False, [started.run_id for started in cycles.start(planned).runs])
    for text in (
        section(late, "Follow-through").summary,
        kata("method", "log").out,
        kata("report", first.report.cycle_id).out,
    ):
        assert f"{answer} It was reverted" in " ".join(text.replace("\\", "").split())
    assert kata.json("method", "log")[0]["effect"]["verdict"] == "better"
    report = kata("report", first.report.cycle_id).out
    assert "## 1 change to the way of working helped" in report
    assert "It helped. After it, 4 of 4 tasks passed at the first try, against 0 of 8 before. It was undone." in report


def test_a_learning_after_which_as_many_runs_fail_is_retired_but_not_on_a_few_runs(kata):
    history = checked_history(kata)

    def half_fail(bets):
        history.project.cycles.new()
        for number in range(bets):
            history.project.cycles.add_bet("latest", f"Bet {number}", stages=["build"], appetite=1)
        runs = [started.run_id for started in history.project.cycles.start("latest").runs]
        play(history, True, runs[::2])
        return play(history, False, runs[1::2])

    half_fail(4)
    play(history, passing=True)
    play(history, passing=True)
    advise(history)
    assert made(half_fail(4), "retire") == []
    [proposal] = made(half_fail(16), "retire")
    assert "10 of 20 runs" in proposal.rationale and proposal.change.archive == proposal.related_learning_ids


def test_a_learning_whose_files_were_deleted_is_archived_by_its_proposal_and_comes_back_with_a_revert(kata):
    git(kata.root, "init", "-b", "main")
    for name in ("old/a.py", "kept/b.py"):
        kata.write(name, "")
    git(kata.root, "add", "old", "kept")
    git(kata.root, "commit", "-m", "Start")
    git(kata.root, "rm", "-r", "old")
    git(kata.root, "commit", "-m", "Remove the old part")
    history = History(kata)
    for folder in ("old", "kept", "unmerged"):
        history.project.knowledge.add(f"Mind {folder}.", category="general", files=[f"{folder}/*.py"])

    def in_force():
        return sorted(learning["content"] for learning in kata.json("knowledge", "query"))

    history.start("A")
    [proposal] = made(history.cool(), "retire")
    assert "-In the prompts of general, for old/*.py: Mind old." in kata.json("proposal", "show", proposal.id)["diff"]
    before = in_force()
    change = kata.json("proposal", "apply", proposal.id)["id"]
    assert set(before) - set(in_force()) == {"Mind old."}
    kata.json("method", "revert", change)
    assert in_force() == before


@pytest.mark.parametrize(
    ("check_id", "is_merged", "known"),
    [("lint", False, {"hadRedCheck": True}), ("own:1", True, {"hadRedCheck": False}), (None, False, None)],
)
def test_a_summary_says_whether_the_forge_had_a_red_check_once_that_is_known(history, check_id, is_merged, known):
    [run] = history.start("A")
    with history.project.runs.edit(run) as editor:
        if check_id:
            editor.emit(
                "pull-feedback", feedback=[{"id": check_id, "kind": "check", "source": "CI", "text": "It failed."}]
            )
        if is_merged:
            editor.emit("pull-merged", commit="0" * 40)
    delivered = RunSummary(bet_id="bet", run_id=run, delivery=Delivery())
    assert kata_enrich_run_summary(delivered, SimpleNamespace(store=history.project.store)) == known
