import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.cli import git
from support.watching import watching

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="An orphan is found through /proc.")


@contextmanager
def held_driver(kata, desk, run):
    """A driver in its own process, whose worker has reached a turn with `hold`."""
    argv = kata.argv("run", "drive", run, "--exec", desk.command)
    # A shell starts background jobs with Ctrl-C ignored, which a child inherits; a handler is not inherited.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with desk, subprocess.Popen(argv, cwd=kata.root) as driver:
        signal.signal(signal.SIGINT, previous)
        try:
            desk.await_hold()
            yield driver
        finally:
            driver.kill()


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_drive_leaves_no_worker_and_resumes_at_its_step(kata, desk, drive, name, code):
    (run,) = kata.start()
    desk.plan(run, {}, {"hold": True}, {})
    with held_driver(kata, desk, run) as driver:
        driver.send_signal(getattr(signal, name))
        assert driver.wait(30) == code
        desk.await_death()
    drive()
    assert desk.steps(run) == ["one", "two", "two"]
    assert kata.project().gaps.all(run=run) == []


def test_a_second_driver_leaves_a_taken_run_alone_and_drives_the_rest(kata, desk, drive):
    taken, free = kata.start("Taken", "Free")
    desk.plan(taken, {"hold": True}, {})
    with held_driver(kata, desk, taken) as driver:
        assert [ending["status"] for ending in drive(run=taken, code=1)] == ["busy"]
        assert [ending["status"] for ending in drive(code=3)] == ["busy", "completed"]
        desk.release()
        assert driver.wait(30) == 0
    assert desk.steps(taken) == desk.steps(free) == ["one", "two"]


def test_the_time_limit_kills_the_whole_tree(kata, desk, drive):
    (run,) = kata.start()
    desk.plan(run, {"hold": True})
    with desk:
        (ending,) = drive("--timeout", 2, "--attempts", 1, code=3)
        desk.await_hold()
        desk.await_death()
    assert "time limit of 2 s" in ending["message"]


@pytest.mark.parametrize(("is_committed", "is_wanted"), [(False, True), (True, False), (True, True)])
def test_edits_after_a_killed_review_are_neither_lost_nor_taken_unasked(
    kata, method, commit, tmp_path, is_committed, is_wanted
):
    kata.define("look", {"type": "look"}, stage="review")
    method({"type": "one"}, flavors={"default": {"build": "work", "review": "look"}})
    [run] = kata.start(stages="build,review")
    commit()
    script, edited = tmp_path / "worker.sh", tmp_path / "edited"
    script.write_text(f"""
        echo Ok > "$KATA_OUTPUT_DIR/notes.md"
        if [ "$KATA_STAGE" = build ]; then echo built > code.txt; exit; fi
        if [ -e {edited} ]; then cp code.txt {tmp_path}/seen; exit; fi
        echo more >> code.txt
        {"git commit --all -m Mend" if is_committed else ""}
        touch {edited}; exec sleep 90
    """)
    with watching(kata, "run", "drive", run, "--exec", f"sh {script}") as watcher:
        watcher.until(edited.exists)
    tree = kata.project().runs.state(run).tree
    (tree / "my notes.txt").write_text("mine")

    stop = kata("run", "drive", run)

    assert (stop.code, "has changed: code.txt, my notes.txt" in stop.err) == (3, True)
    git(tree, "gc", "--prune=now")
    if is_wanted:
        git(tree, *shlex.split(re.search(r"back: git (.*)", stop.err)[1]))
    kata.json("run", "drive", run)
    kata.json("run", "land", run)
    code = "built\nmore\n" if is_wanted else "built\n"
    assert (tmp_path / "seen").read_text() == (kata.root / "code.txt").read_text() == code
    assert ((kata.root / "my notes.txt").exists(), "Mend" in git(kata.root, "log")) == (is_wanted, False)
