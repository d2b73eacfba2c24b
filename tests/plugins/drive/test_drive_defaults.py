"""What a drive does with no flags: where it works, who works, and what `init` says of the workers."""

import os
import re
import shutil

import pytest

from support.cli import Kata, git

WRITE = {"write": {"code.txt": "the worker's"}}
FAIL = WRITE | {"exit": 1}


def test_a_blocked_bet_touches_neither_the_checkout_nor_the_next_bet(kata, desk, drive, commit):
    blocked, sound = kata.start("A", "B")
    kata.write("code.txt", "committed")
    commit()
    kata.write("code.txt", "mine")
    desk.plan(blocked, {"write": {"code.txt": "theirs", "leftover.txt": "x"}, "exit": 1})
    desk.plan(sound, WRITE)

    first, second = drive("--attempts", 1, code=3)

    assert (first["status"], second["status"]) == ("blocked", "completed")
    assert (kata.root / "code.txt").read_text() == "mine"
    assert git(kata.root, "status", "--porcelain", "--", ".", ":!.kata").split() == ["M", "code.txt"]
    assert git(kata.root, "diff", "--name-only", "main", second["branch"]) == "code.txt"


def test_a_repository_with_no_commit_is_worked_in_only_when_asked(kata, desk, drive):
    [run] = kata.start()
    git(kata.root, "init")

    refusal = kata("run", "drive", run, "--exec", desk.command)

    assert (refusal.code, "--in-place" in refusal.err, desk.calls(run)) == (1, True, [])
    assert drive("--in-place")[0]["status"] == "completed"


@pytest.mark.parametrize("other", [["--worktree"], ["--land"], ["--jobs", 2]])
def test_in_place_goes_with_no_flag_that_needs_a_worktree(kata, desk, other):
    kata.start()
    result = kata("cycle", "drive", "latest", "--exec", desk.command, "--in-place", *other)
    assert (result.code, "--in-place can't go with" in result.err) == (2, True)


@pytest.mark.parametrize("has_worked", [True, False])
def test_a_run_begun_by_hand_moves_to_a_worktree_unless_its_work_is_in_the_checkout(
    kata, desk, drive, commit, has_worked
):
    [run] = kata.start()
    commit()
    kata.write("unrelated.txt", "mine")
    kata.json("next", run)
    if has_worked:
        kata.write("code.txt", "half done")
    desk.plan(run, WRITE)

    [ending] = drive(run=run, code=3 if has_worked else 0)

    assert ("--in-place" in ending["message"], len(desk.calls(run))) == ((True, 0) if has_worked else (False, 2))


def test_each_run_remembers_its_own_worker(kata, desk, method, commit):
    runs = kata.start("A", "B")
    commit()
    for run, name in zip(runs, "ab", strict=True):
        desk.plan(run, FAIL, WRITE)
        assert kata("run", "drive", run, "--exec", f"{desk.command} {name}", "--attempts", 1).code == 3
    git(kata.root, "clean", "-fdx", "--exclude=/.kata")

    kata.json("cycle", "drive", "latest")

    assert [[call["argv"] for call in desk.calls(run)] for run in runs] == [[["a"]] * 3, [["b"]] * 3]
    stored = [path.read_text() for path in (kata.dir / "runs").rglob("*.json*")]
    assert stored and not any(str(desk.folder) in text for text in stored)


def test_a_worker_given_by_a_relative_path_is_found_again_from_another_folder(kata, desk, method):
    [run] = kata.start()
    desk.plan(run, FAIL, WRITE)
    kata.write("tools/work.sh", f"#!/bin/sh\nexec {desk.command}\n").chmod(0o755)
    assert Kata(kata.root / "tools").process("run", "drive", run, "--exec", "./work.sh", "--attempts", "1").code == 3

    assert kata.process("run", "drive", run).code == 0


def test_flags_replace_the_remembered_worker_which_replaces_the_configs(kata, desk, method):
    method({"type": "one"}, execution={"command": f"{desk.command} config", "attempts": 1})
    [run] = kata.start()
    desk.plan(run, FAIL)
    for flags in ([], ["--exec", f"{desk.command} first"], [], ["--exec", f"{desk.command} second"], []):
        kata("run", "drive", run, *flags)
    assert [call["argv"][0] for call in desk.calls(run)] == ["config", "first", "first", "second", "second"]


def test_a_run_stays_in_place_but_a_later_bet_takes_only_its_worker(kata, desk, drive, commit):
    begun, later = kata.start("A", "B")
    commit()
    desk.plan(begun, FAIL, WRITE)
    desk.plan(later, WRITE)
    drive("--in-place", "--attempts", 1, run=begun, code=3)

    first, second = kata.json("cycle", "drive", "latest")["runs"]

    assert {call["cwd"] for call in desk.calls(begun)} == {str(kata.root)}
    assert (first.get("branch"), second["branch"].startswith("kata/")) == (None, True)


def test_a_worker_is_told_what_it_wrote_before_its_driver_was_killed(kata, desk, drive, commit):
    [run] = kata.start()
    commit()
    script = 'echo x > code.txt; echo y > "$KATA_OUTPUT_DIR/notes.md"; kill -9 $PPID'
    kata.process("run", "drive", run, "--exec", f"sh -c '{script}'")

    drive(run=run)

    first, second = (call["prompt"].partition("## Work That Is Already There")[2] for call in desk.calls(run))
    assert ("- code.txt (new)" in first, "notes.md (an output)" in first, second) == (True, True, "")


def test_init_names_the_agent_programs_on_path_and_starts_none(bare, tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    os.symlink(shutil.which("git"), folder / "git")
    monkeypatch.setenv("PATH", str(folder))
    assert "No agent program" in bare("init").out
    for name in ("codex", "pi", "qwen"):
        (folder / name).write_text(f"#!/bin/sh\n: > {tmp_path}/started\n")
        (folder / name).chmod(0o755)

    said = bare("init").out

    assert "Agent programs on PATH: codex, pi, qwen." in said and "--executor pi" not in said
    assert "--executor codex" in said and "--executor acp --exec 'qwen --acp'" in said
    assert not (tmp_path / "started").exists()


MERGE = "git -C {root} commit -m Other other.txt; git merge --no-ff main"


@pytest.mark.parametrize("then", ["", "git add --all; git commit -m Mend", MERGE, f"{MERGE} --no-commit"])
def test_what_a_reviewer_changes_is_undone_but_kept_and_the_review_is_done_again(kata, method, commit, tmp_path, then):
    kata.define("look", {"type": "look"}, stage="review")
    method({"type": "one"}, flavors={"default": {"build": "work", "review": "look"}})
    [run] = kata.start(stages="build,review")
    kata.write("old.txt", "committed")
    kata.write("other.txt", "old")
    commit()
    git(kata.root, "branch", "-M", "main")
    kata.write("other.txt", "new")
    script = tmp_path / "worker.sh"
    script.write_text(f"""
        echo Ok > "$KATA_OUTPUT_DIR/notes.md"
        if [ "$KATA_STAGE" = build ]; then echo built > code.txt; exit; fi
        if [ -e {tmp_path}/reviewed ]; then cat > {tmp_path}/prompt; exit; fi
        touch {tmp_path}/reviewed
        echo unreviewed >> code.txt; rm old.txt; git log --output='*.txt'
        {then.format(root=kata.root)}
    """)

    result = kata("run", "drive", run, "--exec", f"sh {script}")
    kata.json("run", "land", run)

    assert git(kata.root, "diff", "--name-status", "HEAD^", "HEAD").split() == ["A", "code.txt"]
    assert (kata.root / "code.txt").read_text() == "built\n"
    assert "*.txt, code.txt, old.txt" in (tmp_path / "prompt").read_text()
    git(kata.root, "gc", "--prune=now")
    kept = re.search(r"refs/kata/kept/\w+", result.err)[0]
    assert "+unreviewed" in git(kata.root, "show", kept)
    assert kept in kata("--json", "run", "events", run).out


def test_a_project_that_an_outer_repository_ignores_is_worked_in_only_when_asked(kata, desk, drive):
    [run] = kata.start()
    outer = kata.root.parent
    git(outer, "init")
    (outer / ".git/info/exclude").write_text("*\n")
    git(outer, "commit", "--allow-empty", "-m", "Start")

    refusal = kata("run", "drive", run, "--exec", desk.command)

    assert (refusal.code, "--in-place" in refusal.err, git(outer, "branch", "--list", "kata/*")) == (1, True, "")
    assert drive("--in-place")[0]["status"] == "completed"


@pytest.mark.parametrize("is_dirty", [True, False])
def test_a_run_stays_in_the_users_own_worktree_but_waits_if_that_has_uncommitted_work(
    kata, desk, drive, commit, tmp_path, is_dirty
):
    [run] = kata.start()
    commit()
    own = Kata(tmp_path / "own")
    git(kata.root, "worktree", "add", own.root)
    own.json("next", run)
    if is_dirty:
        own.write("code.txt", "mine")
    desk.plan(run, WRITE)
    assert ", in place." in kata("run", "drive", run, "--exec", desk.command, "--dry-run").out

    [ending] = drive(run=run, code=3 if is_dirty else 0)

    if is_dirty:
        assert ("--in-place" in ending["message"], (own.root / "code.txt").read_text()) == (True, "mine")
        drive("--in-place", run=run)
    assert {call["cwd"] for call in desk.calls(run)} == {str(own.root)}
