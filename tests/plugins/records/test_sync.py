"""`kata sync` between real clones."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from support.cli import Kata, git
from support.clones import begin, clone, commit, decide, decisions, faults, records

REF = "refs/kata/records"
#: Runs kata, and kills it outright at its Nth start of a program or change of a file's name.
KILLED = """
import itertools, os, signal, sys
from kata.cli.main import main
left = itertools.count(int(sys.argv.pop(1)), -1)
def audit(event, _):
    if event in ("subprocess.Popen", "os.rename") and next(left) == 0:
        os.killpg(0, signal.SIGKILL)
sys.addaudithook(audit)
main()
"""


@pytest.fixture
def origin(kata):
    git(kata.root, "init", "--initial-branch", "main")
    commit(kata)
    git(kata.root.parent, "clone", "--bare", kata.root.name, "origin.git")
    return kata.root.parent / "origin.git"


@pytest.fixture
def ann(origin):
    return clone(origin, "ann")


@pytest.fixture
def bob(origin):
    return clone(origin, "bob", "--config", "core.autocrlf=true")


def sync(*sides):
    return [side.json("sync") for side in sides][-1]


def work(kata, text):
    run = begin(kata, text)
    kata.write(f"{run}.txt", "Work.")
    kata.json("done", run, "--summary", f"{text} is done.")
    return run


def cooled(kata):
    return {summary["runId"] for summary in kata.json("cooldown", "latest", "--dry-run")["runSummaries"]}


def labels(kata):
    return [bet.label for bet in kata.project().cycles.get("latest").bets]


def hook(repository, name, script):
    Kata(repository).write(f"hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


@pytest.mark.parametrize("has_a_cycle", [True, False])
def test_two_clones_work_at_once_and_a_cooldown_in_either_sees_all_the_runs(ann, bob, has_a_cycle):
    runs = {work(ann, "First")} if has_a_cycle else set()
    sync(ann, bob)
    runs |= {work(ann, "Ann's"), work(bob, "Bob's"), work(bob, "Bob's second")}
    sync(bob, ann, bob)
    assert records(ann) == records(bob)
    for side in (ann, bob):
        assert (cooled(side), faults(side)) == (runs, [])
        git(side.root, "clean", "-fdx")
        assert (cooled(side), len(side.project().cycles.all())) == (runs, 1)
    assert sync(ann) == {"remote": "origin", "ref": REF, "received": 0, "sent": 0}


def test_a_teammates_run_is_meant_only_when_it_is_named(ann, bob):
    own = begin(ann, "Ann's")
    theirs = begin(bob, "Bob's")
    sync(bob, ann)
    decide(ann, theirs, "click")
    git(ann.root, "clean", "-fdx")
    for command in (["run", "status", "latest"], ["run", "status"]):
        assert ann.json(*command)["run"]["id"] == own
    assert ann.json("next")["runId"] == own
    ann.write("work.txt", "Work.")
    for _ in range(2):
        assert ann.json("done", "--summary", "Done.")["runId"] == own
    assert ann.json("run", "status", theirs)["run"]["status"] == "running"


def test_a_run_belongs_to_the_clone_that_works_on_it(ann, bob):
    ann.json("cycle", "new")
    for text in ("First", "Second"):
        ann.json("cycle", "add-bet", "latest", text, "--kata", "quick")
    ann.json("cycle", "start", "latest")
    first, second = (bet.run_id for bet in ann.project().cycles.get("latest").bets)
    sync(ann, bob)
    for command in (["run", "status", "latest"], ["run", "status"], ["next"], ["done"]):
        assert "kata run list" in bob(*command).err
    bob.json("next", second)
    sync(bob, ann)
    for side, own in ((ann, first), (bob, second)):
        assert side.json("next")["runId"] == side.json("run", "status", "latest")["run"]["id"] == own


def test_a_sync_that_is_killed_at_any_point_loses_nothing_and_is_finished_by_the_next(origin, ann, bob, tmp_path):
    runs = {work(bob, "Bob's"), work(ann, "Ann's")}
    sync(bob)
    folders = [origin, ann.root, bob.root]
    for folder in folders:
        shutil.copytree(folder, tmp_path / "saved" / folder.name)
    for point in count(step=2):
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "saved" / folder.name, folder)
        argv = [sys.executable, "-c", KILLED, str(point), "sync"]
        code = subprocess.run(argv, cwd=ann.root, start_new_session=True, capture_output=True).returncode
        if point % 4:
            git(ann.root, "clean", "-fdx")
        assert ann("status").code == 0
        sync(ann, bob)
        assert (cooled(ann), cooled(bob), faults(ann), records(ann)) == (runs, runs, [], records(bob)), point
        if code != -signal.SIGKILL:
            break
    assert (code, point > 20) == (0, True)


def test_a_sync_that_is_killed_while_the_remote_takes_its_push_is_finished_by_the_next(origin, ann, bob):
    runs = {work(ann, "Ann's")}
    hook(origin, "pre-receive", 'rm "$0"; kill -9 0')
    assert ann.process("sync", start_new_session=True).code == -signal.SIGKILL
    sync(ann, bob)
    assert cooled(bob) == runs


def test_a_kill_while_git_moves_the_ref_leaves_no_lock(ann, bob, tmp_path, monkeypatch):
    runs = {work(ann, "Ann's")}
    sync(ann)
    lock = bob.root / ".git" / f"{REF}.lock"
    lock.parent.mkdir(exist_ok=True)
    killing = f'rm "$0"; touch "{lock}"; kill -9 -$PPID; exec rm "{lock}"'
    hook(tmp_path, "git", f'case "$*" in *update-ref*) {killing};; esac; exec "{shutil.which("git")}" "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "hooks"), prepend=os.pathsep)
    assert bob.process("sync", start_new_session=True).code == -signal.SIGKILL
    sync(bob)
    assert cooled(bob) == runs


def test_clones_that_sync_at_the_same_time_all_get_through(origin):
    sides = [clone(origin, f"clone-{number}") for number in range(3)]
    runs = {work(side, side.root.name) for side in sides}
    with ThreadPoolExecutor(3) as pool:
        assert [result.code for result in pool.map(lambda side: side.process("sync"), sides)] == [0, 0, 0]
    sync(*sides, *sides)
    assert [cooled(side) for side in sides] == [runs] * 3


def test_a_remote_that_moves_during_a_sync_is_merged_again(origin, ann, bob):
    runs = {work(ann, "Ann's"), work(bob, "Bob's")}
    overtake = (
        f"env -u GIT_DIR -u GIT_QUARANTINE_PATH -u GIT_OBJECT_DIRECTORY {sys.executable} -m kata --cwd {bob.root} sync"
    )
    hook(origin, "pre-receive", f'rm "$0"; unset GIT_ALTERNATE_OBJECT_DIRECTORIES; {overtake}')
    sync(ann)
    assert cooled(ann) == runs


def test_two_people_who_add_to_one_run_and_one_cycle_both_keep_their_changes(ann, bob):
    run = begin(ann, "Shared")
    sync(ann, bob)
    for side, name in ((ann, "a"), (bob, "b"), (ann, "c")):
        decide(side, run, name)
        side.json("gap", "record", run, f"Gap {name}", "--severity", "low")
    ann.json("cycle", "update", "latest", "--name", "Spring")
    bob.json("cycle", "update", "latest", "--budget", 500)
    bob.write("work.txt", "Work.")
    bob.json("done", run, "--summary", "Done.")
    sync(ann, bob, ann)
    cycle, folder = ann.project().cycles.get("latest"), ann.project().runs.folder(run)
    assert (cycle.name, cycle.budget.token_budget, folder.run().status) == ("Spring", 500, "completed")
    assert (decisions(ann, run)[-3:], len(folder.stage("build").gaps)) == (["a", "b", "c"], 3)
    assert (records(ann), faults(ann)) == (records(bob), [])


def test_two_files_that_were_recorded_under_one_name_are_both_kept(ann, bob):
    run = begin(ann, "Shared")
    sync(ann, bob)
    contents = {ann: b"Ann's\r\n\xff", bob: b"Bob's\n"}
    for side, content in contents.items():
        side.json("artifact", "record", run, "--file", side.write("notes.json", content))
    sync(ann, bob, ann)
    assert {file.read_bytes() for file in ann.dir.glob("runs/**/artifacts/notes*")} == set(contents.values())


def test_planned_cycles_stay_apart(ann, bob):
    runs = {name: side.start(name, name=name) for side, name in ((ann, "Ann's"), (bob, "Bob's"))}
    sync(ann, bob, ann)
    assert {cycle.name: [bet.run_id for bet in cycle.bets] for cycle in ann.project().cycles.all()} == runs


@pytest.fixture
def started_twice(ann, bob):
    """Both clones start one cycle of three bets. Gives the runs of each."""
    ann.json("cycle", "new")
    for text in ("Ann's", "Bob's", "Shared"):
        ann.json("cycle", "add-bet", "latest", text, "--kata", "quick")
    sync(ann, bob)
    return [[run["runId"] for run in side.json("cycle", "start", "latest")["runs"]] for side in (ann, bob)]


def spend(kata, *runs):
    for run in runs:
        kata.json("usage", "record", run, "--input-tokens", 1, "--output-tokens", 0)


def test_a_cycle_that_two_clones_start_keeps_every_run_that_was_worked_on(ann, bob, started_twice):
    anns, bobs = started_twice
    spend(ann, anns[0], anns[2])
    spend(bob, bobs[1], bobs[2])
    sync(ann, bob, ann)
    worked = {anns[0], bobs[1], anns[2], bobs[2]}
    for side in (ann, bob):
        assert {run["id"] for run in side.json("status")["runs"]} == cooled(side) == worked
        assert (side.json("cycle", "status", "latest")["status"]["tokensUsed"], faults(side)) == (4, [])
        assert (labels(side), set(side.project().store.run_ids())) == (
            ["Ann's", "Bob's", "Shared", "Second run: Shared"],
            worked,
        )
    assert records(ann) == records(bob)


def test_a_spare_run_that_one_clone_removed_comes_back_if_the_other_worked_on_it(ann, bob, started_twice):
    anns, bobs = started_twice
    sync(ann)
    spend(bob, bobs[0])
    sync(bob)
    spend(ann, anns[0])
    sync(ann, bob)
    for side in (ann, bob):
        assert (cooled(side), faults(side)) == ({*anns, bobs[0]}, [])


def test_starting_afresh_removes_nothing_from_the_remote(ann, bob):
    run = work(ann, "Ann's")
    sync(ann)
    shutil.rmtree(ann.dir)
    ann.json("init")
    sync(ann, bob)
    assert cooled(ann) == cooled(bob) == {run}


def test_a_bet_that_a_cooldown_did_not_see_opens_its_cycle_again(ann, bob):
    first = work(ann, "First")
    sync(ann, bob)
    ann.json("cooldown", "latest")
    late = work(bob, "Late")
    sync(ann, bob, ann)
    assert (ann.project().cycles.get("latest").state, cooled(ann)) == ("active", {first, late})


def test_cooldowns_in_both_clones_merge_with_the_rulings_of_both(ann, bob):
    for text in ("One", "Two"):
        ann.json("gap", "record", begin(ann, text), f"A gap in {text}", "--severity", "low")
    sync(ann, bob)
    for side, place in ((ann, 0), (bob, 1)):
        side.json("proposal", "dismiss", side.json("cooldown", "latest")["proposals"][place]["id"], "--reason", "No")
    sync(ann, bob, ann)
    assert [proposal.status for proposal in ann.project().cooldowns.get("latest").proposals[:2]] == ["dismissed"] * 2
    assert (records(ann), faults(ann)) == (records(bob), [])


def test_removals_reach_the_other_clone_unless_it_went_on_with_the_run(ann, bob):
    gone, continued = begin(ann, "Gone"), begin(ann, "Continued")
    ann.json("cycle", "new")
    ann.json("cycle", "add-bet", "latest", "Dropped")
    sync(ann, bob)
    ann.json("cycle", "remove-bet", "Dropped")
    for folder in (ann.dir, ann.root / ".git/kata/records"):
        for run in (gone, continued):
            shutil.rmtree(folder / "runs" / run)
    decide(bob, continued, "a")
    bob.json("cycle", "add-bet", "latest", "Added")
    sync(ann, bob, ann)
    for side in (ann, bob):
        assert (side.project().store.run_ids(), labels(side)) == ([continued], ["Added"])
        assert decisions(side, continued)[-1] == "a"


def test_a_clone_without_the_branch_knows_of_a_landing(ann, bob):
    ann.json("begin", "Ann's", "--kata", "quick", "--exec", "sh -c 'echo work > work.txt; echo Done.'")
    [run] = ann.project().store.run_ids()
    ann.json("run", "land", run)
    git(ann.root, "push")
    git(bob.root, "pull")
    sync(ann, bob)
    assert bob.json("run", "status", run)["landing"]["state"] == "landed"
    assert bob("cycle", "land", "latest").code == 0


def test_only_sync_pushes_and_it_pushes_only_records(origin, ann):
    ann.json("begin", "Ann's", "--kata", "quick", "--exec", "sh -c 'echo work > work.txt; echo Done.'")
    git(ann.root, "push", "--all")
    assert git(origin, "for-each-ref", "refs/kata") == ""
    sync(ann)
    assert git(origin, "for-each-ref", "--format=%(refname)", "refs/kata") == REF
    assert set(git(origin, "ls-tree", "-r", "--name-only", REF).split()) == set(records(ann))


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone_gets_the_records(origin, ann, option):
    git(origin, "config", "uploadpack.allowFilter", "true")
    run = work(ann, "Ann's")
    sync(ann)
    other = clone(origin, "other", option)
    sync(other)
    assert cooled(other) == {run}


def test_a_remote_can_write_nothing_but_records(origin, ann, bob):
    run = work(ann, "Ann's")
    sync(ann)
    strays = ["config.json", "plugins/x.py", "runs/../agent.json", f"runs/{run}/proof/base", "runs/a/.git/config"]
    strays += ["runs/a\\..\\b/run.json", "cycles/torn.json"]
    lines = [f"commit {REF}", "committer x <x@example.invalid> 0 +0000", "data 0", f"from {REF}^0"]
    lines += [f"M 100644 inline {name}\ndata 1\n{{" for name in strays]
    lines.append("M 120000 inline cycles/link.json\ndata 2\n{}")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=origin, input="\n".join(lines).encode(), check=True)
    result = bob("sync")
    assert (result.code, "7 file(s) on the remote are no records" in result.err) == (0, True)
    assert (records(bob), git(bob.root, "status", "--porcelain")) == (records(ann), "")
    assert not (bob.dir / f"runs/{run}/proof").exists()


def test_a_refused_push_and_an_outage_are_named_and_lose_nothing(origin, ann, bob):
    runs = {work(ann, "Ann's"), work(bob, "Bob's")}
    sync(bob)
    hook(origin, "pre-receive", "echo Ask the owner; exit 1")
    refusal = ann.error("sync")
    assert (refusal["code"], "Ask the owner" in refusal["message"], cooled(ann)) == ("push-refused", True, runs)
    os.remove(origin / "hooks/pre-receive")
    away = origin.rename(origin.with_name("away"))
    assert ann.error("sync")["code"] == "remote"
    away.rename(origin)
    sync(ann, bob)
    assert cooled(bob) == runs


def test_sync_needs_a_repository_a_remote_and_a_person(kata, monkeypatch):
    assert "not in a git repository" in kata.error("sync")["message"]
    git(kata.root, "init")
    assert "git remote add" in kata.error("sync")["hint"]
    git(kata.root.parent, "init", "--bare", "backup.git")
    git(kata.root, "remote", "add", "backup", "../backup.git")
    assert kata.json("sync")["remote"] == "backup"
    assert "backup" in kata.error("sync", "--remote", "other")["hint"]
    monkeypatch.setenv("KATA_RUN", "a-run")
    assert kata.error("sync", code=3)["code"] == "human-required"
