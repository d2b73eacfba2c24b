"""How each run stands, with real drivers: working, needing a person, waiting for something else, or over."""

import json
import shlex
import subprocess
from contextlib import contextmanager

import pytest

from kata_plugins.overview.api import open_standings, standing_of
from support.cli import HUMAN, gate, git, passes
from support.watching import Watcher, watching

_CAPPED = """
from kata import Executor, WorkReport, hookimpl

@hookimpl
def kata_executors():
    return [Executor("capped", lambda assignment: WorkReport(problem="The cap is reached.", retry_after=3000))]
"""


@contextmanager
def running(kata, *args):
    """Run a command in a process of its own, which is killed at the end of the block."""
    log = kata.root.parent / "log"
    with log.open("w") as out, subprocess.Popen(kata.argv(*args), cwd=kata.root, stdout=out, stderr=out) as process:
        try:
            yield Watcher(process, log)
        finally:
            process.kill()


def standing(kata, run):
    """Return the run's standing, after checking that the list of open runs and `kata status` agree with it."""
    found = standing_of(kata.project(), run)
    expected = [] if found.state == "over" else [found.kind]
    assert [one.kind for one in open_standings(kata.project()) if one.run_id == run] == expected
    assert [one["kind"] for one in kata.json("status")["standings"] if one["runId"] == run] == expected
    return found


def brief(kata, run):
    found = standing(kata, run)
    return found.state, found.kind, found.is_driven


def follow(kata, run):
    assert standing(kata, run).command in kata("status").out
    return kata.follow(standing(kata, run).command)


@pytest.fixture
def built(kata, desk, method, drive, commit):
    """Return a run that is complete on a branch, and whose check fails once `main` has the file `broken`."""
    hold = f"if [ -e slow ]; then read line < {shlex.quote(str(desk.folder / 'release'))}; fi"
    method({"type": "one", "exitGate": gate(passes(f"{hold}; test ! -e broken"))})
    commit()
    [run] = kata.start()
    desk.plan(run, {"write": {"NOTES.md": "Ours"}})
    drive("--worktree")
    return run


def commit_to_main(kata, name):
    kata.write(name, "Theirs")
    git(kata.root, "add", name)
    git(kata.root, "commit", "-m", f"Add {name}")


def test_a_killed_drivers_runs_are_idle_and_their_commands_resume_them(kata, desk, method):
    first, second = kata.start("First", "Second")
    assert brief(kata, first) == ("waiting", "turn", False)
    desk.plan(first, {"hold": True}, {})
    with desk:
        with running(kata, "cycle", "drive", "latest", "--exec", desk.command):
            desk.await_hold()
            assert (brief(kata, first), brief(kata, second)) == (("working", "step", True), ("waiting", "turn", True))
            assert standing(kata, first).text == "A worker is on it, at one in the build stage."
            assert kata("status").out.startswith("Nothing needs you.\n\nWorking:\n  First")
        assert brief(kata, first) == brief(kata, second) == ("needs-you", "idle", False)
    assert kata("status").out.startswith("Needs you:\n")
    assert [follow(kata, run).code for run in (first, second)] == [0, 0]
    assert brief(kata, first) == ("over", "completed", False)
    assert list((kata.dir / "locks/drivers").iterdir()) == []


def test_a_gate_needs_you_and_after_the_answer_the_run_is_idle(kata, method, drive):
    method({"type": "one", "exitGate": gate(HUMAN)})
    [run] = kata.start()
    drive(code=3)
    assert brief(kata, run) == ("needs-you", "gate", False)
    assert follow(kata, run).code == 0
    assert standing(kata, run).text == "It was answered, and no driver has taken it up."
    assert follow(kata, run).code == 0
    assert standing(kata, run).state == "over"


def test_a_watch_that_rests_is_seen_until_it_is_killed(kata, desk, method):
    asking, failing = kata.start("Asking", "Failing")
    desk.plan(asking, {"kata": "ask {run} Which?"})
    desk.plan(failing, {"exit": 1})
    with watching(kata, "cycle", "drive", "latest", "--exec", desk.command, "--attempts", 1) as watcher:
        watcher.says("Failing: blocked.")
        assert brief(kata, asking) == ("needs-you", "gate", True)
        assert brief(kata, failing) == ("needs-you", "blocked", True)
    assert (brief(kata, asking), brief(kata, failing)) == (
        ("needs-you", "gate", False),
        ("needs-you", "blocked", False),
    )
    assert standing(kata, failing).text == "The driver gave up: Step one could not be completed unattended."


@pytest.mark.parametrize("flags", [["--watch"], ["--max-wait", 9000], ["--max-wait", 1]])
def test_a_run_waits_at_a_cap_only_while_its_driver_lives(kata, method, flags):
    kata.write(".kata/plugins/capped.py", _CAPPED)
    kata.json("plugins", "trust")
    [run] = kata.start()
    with running(kata, "run", "drive", run, "--executor", "capped", *flags) as driver:
        if flags[-1] == 1:
            assert driver.exit_code() == 3
        else:
            driver.until(lambda: standing_of(kata.project(), run).kind == "cap")
            found = standing_of(kata.project(), run)
            assert (found.state, found.command, found.text[:15]) == ("waiting", None, "It waits until ")
    assert brief(kata, run) == ("needs-you", "idle", False)
    assert "usage cap" in standing(kata, run).text


def test_work_by_hand_is_no_alarm_and_a_later_bet_waits_for_it(kata, method):
    [run] = kata.start("Base")
    base = kata.project().cycles.get("latest").bets[0].id
    kata.json("cycle", "add-bet", "latest", "Top", "--gyo", "build", "--appetite", 1, "--after", base)
    kata.json("cycle", "start", "latest")
    top = kata.project().cycles.get("latest").bets[1].run_id
    assert follow(kata, run).code == 0
    assert (brief(kata, run), standing(kata, top).text) == (("waiting", "by-hand", False), "It waits for: Base.")
    assert kata("status").out.startswith("Nothing needs you.")
    kata.json("run", "fail", run, "--reason", "No time")
    assert brief(kata, run) == ("over", "failed", False)


def test_a_landing_is_work_only_while_its_process_lives(kata, desk, built):
    commit_to_main(kata, "slow")
    with desk, running(kata, "run", "land", built) as lander:
        lander.until(lambda: standing_of(kata.project(), built).kind == "landing")
        assert brief(kata, built) == ("working", "landing", True)
    assert brief(kata, built) == ("needs-you", "land", False)


@pytest.mark.parametrize(("name", "words"), [("broken", "checks fail"), ("NOTES.md", "conflicts with main")])
def test_a_refused_landing_is_the_runs_state_until_it_is_sent_back(kata, built, name, words):
    commit_to_main(kata, name)
    assert kata.process("run", "land", built).code == 3
    found = standing(kata, built)
    assert (found.kind, words in found.text, name in found.detail) == ("blocked", True, True)
    assert follow(kata, built).data["error"]["reworked"]
    assert standing(kata, built).text == "It was sent back, and no driver has taken it up."


def test_a_refusal_is_gone_once_the_run_lands(kata, built):
    commit_to_main(kata, "broken")
    kata.error("run", "land", built, code=3)
    git(kata.root, "revert", "--no-edit", "HEAD")
    kata.json("run", "land", built)
    assert brief(kata, built) == ("over", "merged", False)


def test_a_run_with_an_open_request_waits(kata, built):
    with kata.project().runs.edit(built) as editor:
        editor.emit("pull-opened", number=7, url="https://forge.example/pull/7")
    assert brief(kata, built) == ("waiting", "request", False)
    assert "https://forge.example/pull/7" in kata("status").out


def test_an_old_run_is_found_until_it_is_merged_by_hand(kata, built):
    kata.json("cooldown", "latest")
    for number in range(6):
        kata.start(f"Later {number}")
        kata.json("cooldown", "latest")
    assert [(one.run_id, one.kind) for one in open_standings(kata.project())] == [(built, "land")]
    git(kata.root, "merge", kata.project().runs.get(built).branch)
    assert brief(kata, built) == ("over", "merged", False)


def test_a_merged_run_of_a_closed_cycle_is_open_again_after_a_commit_on_its_branch(kata, built, monkeypatch):
    run = kata.project().runs.state(built)
    git(kata.root, "merge", run.run.branch)
    kata.json("cooldown", "latest")
    assert open_standings(kata.project()) == []
    with monkeypatch.context() as patch:
        patch.setattr("kata_plugins.overview.survey.RunState", None)
        assert open_standings(kata.project()) == []
    (run.tree / "late.txt").write_text("Late")
    git(run.tree, "add", "late.txt")
    git(run.tree, "commit", "-m", "Add more")
    assert [(one.run_id, one.kind) for one in open_standings(kata.project())] == [(built, "land")]


def test_a_run_that_is_over_is_read_again_only_after_it_or_its_cycle_has_changed(kata, method, monkeypatch):
    done, dropped = kata.start("Done", "Dropped")
    kata.finish(done)
    file = f".kata/cycles/{kata.project().cycles.get('latest').id}.json"
    cycle = kata.read(file)
    kata.write(file, cycle | {"bets": [cycle["bets"][0], cycle["bets"][1] | {"outcome": "abandoned"}]})
    assert (standing(kata, done).kind, standing(kata, dropped).kind) == ("completed", "abandoned")
    with monkeypatch.context() as patch:
        patch.setattr("kata_plugins.overview.survey.RunState", None)
        assert open_standings(kata.project()) == []
    kata.json("run", "rework", done, "--to", "build", "--reason", "Again")
    assert standing(kata, done).kind == "by-hand"
    kata.write(file, cycle)
    kata.write(".kata/locks/over.json", json.dumps([1]))
    assert standing(kata, dropped).kind == "turn"


def test_a_damaged_run_is_listed_and_hides_no_other(kata, method):
    damaged, sound = kata.start("Damaged", "Sound")
    kata.write(f".kata/runs/{damaged}/events.jsonl", "{")
    found = standing(kata, damaged)
    assert (found.state, found.kind, "events.jsonl" in found.text) == ("needs-you", "damaged", True)
    assert standing(kata, sound).kind == "turn"
