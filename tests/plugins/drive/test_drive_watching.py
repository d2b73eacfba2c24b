"""A drive with `--watch` stays, goes on when it can, and does nothing while nothing changes."""

import pytest

from kata_plugins.overview.api import ask_driver
from support.cli import HUMAN, gate, git
from support.watching import watching

_ASKS = {"kata": "ask {run} Which?"}
#: An executor that gives the reports in a file, one for each attempt, and then does the work.
_REPORTING = """
import json
from pathlib import Path
from kata import Executor, WorkReport, hookimpl

def work(assignment):
    with open({starts!r}, "a") as starts:
        print(assignment.attempt, file=starts)
    reports = json.loads(Path({reports!r}).read_text())
    (assignment.output_dir / "notes.md").write_text("Ok")
    Path({reports!r}).write_text(json.dumps(reports[1:]))
    return WorkReport(**reports[0]) if reports else WorkReport()

@hookimpl
def kata_executors():
    return [Executor("reporting", work)]
"""


@pytest.fixture
def watch(kata, desk, method):
    """Watch the cycle. Whatever is due by the clock is due at each turn, unless `poll` is long."""

    def watch(*options, poll=0.01, worker=("--exec", desk.command)):
        kata.write(".kata/config.json", kata.read(".kata/config.json") | {"forge": {"pollSeconds": poll}})
        return watching(kata, "cycle", "drive", "latest", *worker, *options)

    return watch


@pytest.fixture
def reporting(kata, tmp_path):
    """Script an executor's reports. Returns its flags, and a function that lists the numbers of its attempts."""

    def script(*reports):
        starts, file = kata.write(tmp_path / "starts", ""), kata.write(tmp_path / "reports", list(reports))
        kata.write(".kata/plugins/reporting.py", _REPORTING.format(starts=str(starts), reports=str(file)))
        kata.json("plugins", "trust")
        return ("--executor", "reporting"), lambda: starts.read_text().split()

    return script


def events(kata, run):
    return [event.type for event in kata.project().runs.events(run)]


def answer(kata, run, verb, *words):
    [pending] = kata.project().gates.pending(run=run)
    kata.json(verb, pending.gate_id, "--run", run, *words)


def add_bet(kata, text, *options):
    kata.json("cycle", "add-bet", "latest", text, "--gyo", "build", "--appetite", 1, *options)
    kata.json("cycle", "start", "latest")
    return kata.project().cycles.get("latest").bets[-1].run_id


def let_turns_pass(kata, watcher):
    """Have the drive take up and finish two new bets, one after the other, so that it has had time to do more."""
    for title in ("First filler", "Second filler"):
        watcher.says(f"{add_bet(kata, title)[:8]} {title}: completed.")


def abandon(kata, run):
    project = kata.project()
    with project.cycles.edit() as editor:
        cycle = project.cycles.get("latest")
        [bet] = [bet for bet in cycle.bets if bet.run_id == run]
        editor.save(cycle.with_bet(bet.replace(outcome="abandoned")))


def test_one_drive_goes_on_after_an_answer_a_rejection_and_an_approval(kata, desk, method, watch):
    method({"type": "one", "exitGate": gate(HUMAN)})
    [run] = kata.start()
    desk.plan(run, _ASKS, {})
    with watch(poll=3600) as watcher:
        watcher.says("--note ANSWER")
        answer(kata, run, "approve", "--note", "The blue one")
        watcher.says("To go on: kata approve", times=2)
        answer(kata, run, "reject", "--reason", "Too dark")
        watcher.says("To go on: kata approve", times=3)
        answer(kata, run, "approve")
        assert watcher.exit_code() == 0
    _, answered, rejected = desk.calls(run)
    assert "The blue one" in answered["prompt"]
    assert "Too dark" in rejected["prompt"]
    assert events(kata, run).count("drive-ended") == 1


def test_runs_that_wait_or_are_blocked_cost_nothing_and_hold_no_slot(kata, desk, watch):
    asking, failing = kata.start("Asking", "Failing")
    desk.plan(asking, _ASKS, {})
    desk.plan(failing, {"exit": 1}, {"exit": 1}, {"exit": 1}, {})
    with watch("--attempts", 2) as watcher:
        watcher.says("Failing: blocked.")
        before = events(kata, asking), events(kata, failing)
        let_turns_pass(kata, watcher)
        assert (events(kata, asking), events(kata, failing)) == before
        assert (len(desk.calls(asking)), len(desk.calls(failing))) == (1, 2)
        assert (watcher.output.count("Asking: waiting."), watcher.output.count("Failing: blocked.")) == (1, 1)

        kata.json("gap", "record", failing, "The tool was broken", "--severity", "low")
        watcher.says("Failing: completed.")
        answer(kata, asking, "approve", "--note", "That one")
        assert watcher.exit_code() == 0


def test_a_run_that_a_person_sends_back_is_driven_again(kata, desk, watch):
    done, asking = kata.start("Done", "Asking")
    desk.plan(asking, _ASKS)
    with watch(poll=3600) as watcher:
        watcher.says("Asking: waiting.")
        kata.json("run", "rework", done, "--to", "build", "--reason", "Once more")
        watcher.says("Done: completed.", times=2)
        kata.json("run", "fail", asking, "--reason", "Not needed")
        assert watcher.exit_code() == 3
    assert desk.steps(done) == ["one", "two"] * 2


def test_a_run_that_is_over_budget_goes_on_when_the_budget_is_raised(kata, desk, watch):
    [run] = kata.start(budget=1000)
    desk.plan(run, {"kata": "usage record {run} --input-tokens 900 --output-tokens 0"}, {})
    with watch() as watcher:
        watcher.says("over-budget.")
        kata.json("cycle", "update", "latest", "--budget", 100_000)
        assert watcher.exit_code() == 0
    assert events(kata, run).count("run-blocked") == 1


def test_a_bet_begins_once_a_person_has_landed_its_prerequisites(kata, desk, watch, commit):
    left, right = kata.start("Left", "Right")
    both = add_bet(kata, "Both", "--after", "Left", "--after", "Right")
    desk.plan(left, {"write": {"left": "1"}})
    desk.plan(right, {"write": {"right": "2"}})
    commit()
    with watch(poll=3600) as watcher:
        watcher.says("Both: waiting.")
        kata.json("run", "land", left)
        kata.json("run", "land", right)
        assert watcher.exit_code() == 0
    assert {"left", "right"} <= set(
        git(kata.root, "ls-tree", "--name-only", kata.project().runs.get(both).branch).split()
    )


def test_a_drive_of_one_run_sees_its_prerequisite_completed_elsewhere(kata, desk, drive):
    [base] = kata.start("Base")
    top = add_bet(kata, "Top", "--after", "Base")
    with watching(kata, "run", "drive", top, "--exec", desk.command) as watcher:
        watcher.says("waits for these bets: Base")
        drive(run=base)
        assert watcher.exit_code() == 0


def test_long_work_keeps_no_other_run_waiting_and_ends_when_its_bet_is_abandoned(kata, desk, watch, commit):
    slow, asking = kata.start("Slow", "Asking")
    desk.plan(slow, {"hold": True})
    desk.plan(asking, _ASKS, {})
    commit()
    with desk, watch("--jobs", 2) as watcher:
        desk.await_hold()
        watcher.says("Asking: waiting.")
        answer(kata, asking, "approve", "--note", "That one")
        watcher.says("Asking: completed.")
        abandon(kata, slow)
        assert watcher.exit_code() == 0
        desk.await_death()
    assert len(desk.calls(slow)) == 1


def test_a_failed_run_whose_bet_is_then_abandoned_does_not_fail_the_drive(kata, desk, watch):
    replaced, asking = kata.start("Replaced", "Asking")
    desk.plan(asking, _ASKS, {})
    kata.json("run", "fail", replaced, "--reason", "A new plan has taken its place.")
    with watch() as watcher:
        watcher.says("Replaced: failed.")
        watcher.says("Asking: waiting.")
        abandon(kata, replaced)
        answer(kata, asking, "approve", "--note", "That one")
        assert watcher.exit_code() == 0


def test_ctrl_c_says_where_each_run_stands_and_leaves_them_resumable(kata, desk, watch, drive):
    asking, working, queued = kata.start("Asking", "Working", "Queued")
    desk.plan(asking, _ASKS, {})
    desk.plan(working, {"hold": True}, {})
    with desk, watch() as watcher:
        desk.await_hold()
        assert watcher.interrupt() == 130
        desk.await_death()
        summary = watcher.output.partition("interrupted: ")[2]
    assert all(f"{run[:8]} " in summary for run in (asking, working, queued))
    assert "--note ANSWER" in summary
    answer(kata, asking, "approve", "--note", "That one")
    assert [ending["status"] for ending in drive()] == ["completed"] * 3


def test_a_cap_of_days_is_waited_for_without_a_claim_on_the_run(kata, watch, reporting, drive):
    worker, starts = reporting({"problem": "The cap is reached.", "retry_after": 3 * 86400})
    [run] = kata.start()
    with watch(worker=worker, poll=3600) as watcher:
        watcher.says("waiting 3 days")
        watcher.until(lambda: kata("run", "drive", run, "--exec", "false", "--attempts", 1).code == 3)
        drive(run=run)
        assert watcher.exit_code() == 0
    assert starts() == ["1"]


def test_stop_and_resume_end_the_wait_at_a_cap(kata, watch, reporting):
    worker, _ = reporting({"problem": "The cap is reached.", "retry_after": 3 * 86400})
    [run] = kata.start()
    with watch(worker=worker, poll=3600) as watcher:
        watcher.says("waiting 3 days")
        ask_driver(kata.project(), run, "stop")
        ask_driver(kata.project(), run, "resume")
        assert watcher.exit_code() == 0


def test_each_result_is_printed_in_full_once(kata, desk, watch, commit):
    first, last = kata.start("First", "Last")
    for run in (first, last):
        desk.plan(run, {"write": {run: "1"}})
    commit()
    with watch() as watcher:
        assert watcher.exit_code() == 0
        assert [watcher.output.count(f"kata land {run[:8]}") for run in (first, last)] == [1, 1]
        assert watcher.output.count("Last: completed.") == 1


def test_the_drive_goes_on_after_a_cap_which_gives_no_fresh_attempts(kata, watch, reporting):
    cap, failure = {"problem": "The cap is reached.", "retry_after": 1}, {"problem": "No."}
    worker, starts = reporting(failure, cap, failure)
    kata.start()
    with watch("--attempts", 2, worker=worker, poll=3600) as watcher:
        watcher.says("blocked.")
    assert starts() == ["1", "2", "2"]


@pytest.mark.parametrize(
    ("report", "code"),
    [({"problem": "The key was refused.", "fatal": True}, 1), ({"problem": "A cap.", "retry_after": 3600}, 3)],
)
def test_a_fault_that_stops_every_run_ends_the_drive(kata, watch, reporting, report, code):
    worker, starts = reporting(report)
    kata.start("A", "B")
    with watch("--max-wait", 60, worker=worker) as watcher:
        assert watcher.exit_code() == code
    assert starts() == ["1"]


def test_begin_stays_for_the_answer(kata, desk, method):
    method({"type": "one", "exitGate": gate(HUMAN)})
    kata.write(".kata/katas/small.json", {"name": "small", "stages": ["build"]})
    with watching(kata, "begin", "A bet", "--kata", "small", "--in-place", "--exec", desk.command) as watcher:
        watcher.says("To go on: kata approve")
        answer(kata, kata.project().cycles.get("latest").bets[0].run_id, "approve")
        assert watcher.exit_code() == 0


def test_a_run_that_only_waits_is_not_called_an_error(kata, desk, method):
    [run] = kata.start()
    desk.plan(run, _ASKS)
    result = kata("run", "drive", run, "--exec", desk.command)
    assert result.code == 3
    assert "\nwaiting: " in result.err
    assert "error" not in result.err


def test_a_fleet_is_not_watched(kata, method):
    kata.start()
    assert "waits at gates" in kata.error("cycle", "drive", "latest", "--fleet", "--watch", code=2)["message"]
