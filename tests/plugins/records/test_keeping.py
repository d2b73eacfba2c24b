"""Records stay out of the commits, and survive what git does to a checkout."""

import errno
import json
import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from kata.store import notices
from support.cli import Kata, gate, git, passes
from support.clones import COMMITTING, begin, clone, commit, decide, decisions, faults, records

pytestmark = pytest.mark.filterwarnings("ignore:.*were put back")

SWEEPS = ["clean -fd", "clean -fdx", "stash -u", "stash --all"]


@pytest.fixture
def new(kata):
    """A project in a repository with one commit, which does not have `.kata/` yet."""
    git(kata.root, "init", "--initial-branch", "main")
    git(kata.root, "commit", "--allow-empty", "--message", "Start")
    return kata


@pytest.fixture
def project(new):
    commit(new)
    return new


@pytest.fixture
def committing(new):
    """A project that commits its records."""
    new.write(".kata/.gitignore", COMMITTING)
    commit(new)
    return new


def finish(kata, run):
    kata.write(f"{run}.txt", "Work.")
    kata.json("done", run, "--summary", "Done.")


def status(kata, run):
    return kata.json("run", "status", run)["run"]["status"]


def worker(script=""):
    return shlex.join(["sh", "-c", f'{script}\necho work > "$KATA_RUN.txt"; echo Done.'])


def test_after_five_landed_bets_and_a_cooldown_git_has_nothing_of_katas(project):
    start = git(project.root, "rev-parse", "HEAD")
    for number in range(5):
        project.json("begin", f"Bet {number}", "--kata", "quick", "--exec", worker())
        project.json("run", "land", project.project().cycles.get("latest").bets[-1].run_id)
    project.json("cooldown", "latest")
    project.json("knowledge", "add", "Small bets land.")
    assert git(project.root, "status", "--porcelain", "--untracked-files=all") == ""
    assert git(project.root, "log", "--branches", f"^{start}", "--", ".kata") == ""
    assert len(git(project.root, "diff", "--name-only", start).split()) == 5
    assert set(git(project.root, "ls-tree", "-r", "--name-only", "refs/kata/records").split()) == set(records(project))
    assert git(project.root, "rev-list", "--count", "refs/kata/records") == "1"


@pytest.mark.parametrize("sweep", SWEEPS)
@pytest.mark.parametrize("state", ["new", "project"])
def test_records_come_back_at_the_next_command(request, state, sweep):
    kata = request.getfixturevalue(state)
    done, run = begin(kata, "One"), begin(kata, "Two")
    finish(kata, done)
    decide(kata, run, "a")
    before, config = records(kata), kata.read(".kata/config.json")
    git(kata.root, *sweep.split())
    kata.json("usage", "record", run, "--input-tokens", 1, "--output-tokens", 0)
    (usage,) = records(kata).keys() - before.keys()
    before[usage] = records(kata)[usage]
    assert (records(kata), kata.read(".kata/config.json"), faults(kata)) == (before, config, [])
    finish(kata, run)
    assert status(kata, run) == "completed"


@pytest.mark.parametrize("sweep", SWEEPS)
@pytest.mark.parametrize("state", ["new", "project"])
def test_a_drive_goes_on_when_the_checkout_is_swept_under_it(request, state, sweep):
    kata = request.getfixturevalue(state)
    runs = [begin(kata, "One"), begin(kata, "Two")]
    script = f"git -C {shlex.quote(str(kata.root))} {sweep}"
    result = kata("--json", "cycle", "drive", "latest", "--exec", worker(script))
    assert result.code == 0, result.out + result.err
    assert [status(kata, run) for run in runs] == ["completed", "completed"]
    assert faults(kata) == []


def test_a_preset_is_tried_again_when_a_clean_takes_its_logs_and_its_check_cleans_too(project, tmp_path, monkeypatch):
    cleaner = Kata(tmp_path).write("clean.sh", f"git -C {shlex.quote(str(project.root))} clean -fdxq")
    clean = shlex.join(["sh", str(cleaner)])
    project.json("init", "--test-command", clean)
    commit(project)
    usage = {"input_tokens": 1, "cached_input_tokens": 0, "output_tokens": 1}
    events = [{"type": "thread.started", "thread_id": "t"}, {"type": "turn.completed", "usage": usage}]
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}
    lines = shlex.join(map(json.dumps, [events[0], said, events[1]]))
    script = f"#!/bin/sh\n{clean}\ntest -e tried || {{ touch tried; echo '{{}}'; exit 1; }}\nprintf '%s\\n' {lines}\n"
    program = Kata(tmp_path).write("bin/codex", script)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    run = begin(project, "One")
    project.json("run", "drive", run, "--executor", "codex")
    ends = [event.ok for event in project.project().runs.events(run) if event.type == "attempt-ended"]
    assert (status(project, run), ends[0], ends[-1]) == ("completed", False, True)


def test_a_run_that_is_out_with_the_fleet_stays_so_until_it_is_taken_back(project):
    run, loans = begin(project, "One"), project.project().loans
    loans.lend(run, {"job": "a"})
    git(project.root, "clean", "-fdx")
    assert loans.note(run) == {"job": "a"}
    loans.end(run)
    git(project.root, "clean", "-fdx")
    assert loans.note(run) is None


def test_where_git_is_not_installed_nothing_is_said_of_it(project, tmp_path):
    result = project.process("cycle", "new", env=os.environ | {"PATH": str(tmp_path)})
    assert (result.code, result.err) == (0, "")


def test_records_come_back_where_the_file_system_has_no_hard_links(project, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    run = begin(project, "One")
    for name in "abc":
        decide(project, run, name)
    git(project.root, "clean", "-fdx")
    assert decisions(project, run)[-3:] == ["a", "b", "c"]


def test_a_log_that_is_removed_during_a_change_loses_no_line(project):
    run = begin(project, "One")
    with project.project().runs.edit(run) as editor:
        before = editor.folder.event_log.read_bytes()
        editor.emit("noted")
        editor.folder.event_log.unlink()
    assert editor.folder.event_log.read_bytes().startswith(before)
    assert list(editor.folder.events())[-1].type == "noted"


def test_a_clean_right_after_the_last_write_of_a_change_loses_none_of_them(project, monkeypatch):
    run, tell = begin(project, "One"), notices.after_write

    def clean_and_tell(kata_dir, writes):
        git(project.root, "clean", "-fdx")
        tell(kata_dir, writes)

    with monkeypatch.context() as patch:
        patch.setattr(notices, "after_write", clean_and_tell)
        project.json("usage", "record", run, "--input-tokens", 7, "--output-tokens", 0)
        project.json("cycle", "update", "latest", "--name", "Spring")
    view = project.project().cycles.status("latest")
    assert (view.cycle.name, view.status.tokens_used, faults(project)) == ("Spring", 7, [])


def test_a_clean_during_the_last_check_does_not_take_the_synthesis(project, tmp_path):
    project.define("main", {"type": "work", "exitGate": gate(passes("git clean -fdx .kata"))})
    commit(project)
    [run] = project.start()
    project.json("stage", "start", run, "--flavor", "main")
    project.json("artifact", "record", run, "--file", project.write("notes.md", "Notes."))
    project.json("step", "complete", run)
    project.write("changed.txt", "This makes the last check run again.")
    project.json("stage", "complete", run, "--synthesis", Kata(tmp_path).write("sum.md", "Sum."))
    assert project.project().runs.folder(run).synthesis("build").read_text() == "Sum."


def test_parallel_commands_from_two_worktrees_are_all_kept(project, tmp_path):
    runs = [begin(project, "One"), begin(project, "Two")]
    git(project.root, "worktree", "add", str(tmp_path / "linked"))
    places = [project, Kata(tmp_path / "linked")]

    def record(number):
        return places[number % 2].process(
            "usage", "record", runs[number // 2 % 2], "--input-tokens", 1, "--output-tokens", 0
        )

    with ThreadPoolExecutor(8) as pool:
        assert [(result.code, result.err) for result in pool.map(record, range(8))] == [(0, "")] * 8
    git(project.root, "clean", "-fdx")
    assert project.project().cycles.status("latest").status.tokens_used == 8


def test_projects_in_one_repository_keep_their_own_records(project):
    inner = Kata(project.write("services/api/code", "Code.").parent)
    inner.json("init", "--test-command", "exit 0")
    commit(project)
    runs = [begin(project, "Outer")], [begin(inner, "Inner")]
    git(project.root, "clean", "-fdx")
    assert (project.project().store.run_ids(), inner.project().store.run_ids()) == runs


def test_the_worktrees_of_a_bare_clone_still_share_their_records_after_a_clean(project, tmp_path):
    git(tmp_path, "clone", "--bare", project.root.name, "bare.git")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", f"../{name}")
    run = begin(Kata(tmp_path / "one"), "One")
    git(tmp_path / "one", "clean", "-fdx")
    assert status(Kata(tmp_path / "two"), run) == "running"


def test_keeping_needs_no_commit_or_identity_and_leaves_the_index_and_hooks_alone(kata, monkeypatch):
    git(kata.root, "init")
    git(kata.root, "config", "commit.gpgSign", "true")
    git(kata.root, "config", "user.useConfigOnly", "true")
    kata.write(".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n").chmod(0o755)
    for name in [name for name in os.environ if name.startswith(("GIT_AUTHOR", "GIT_COMMITTER"))]:
        monkeypatch.delenv(name)
    result = kata("--json", "cycle", "new")
    assert result.err == ""
    assert (
        git(kata.root, "ls-tree", "-r", "--name-only", "refs/kata/records")
        == f"cycles/{result.data['cycle']['id']}.json"
    )
    assert not (kata.root / ".git/index").exists()


def test_on_a_branch_from_before_kata_the_records_stay_ignored_and_the_method_stays_away(project):
    run = begin(project, "One")
    git(project.root, "switch", "--create", "old", "HEAD~")
    git(project.root, "clean", "-fd")
    assert status(project, run) == "running"
    assert git(project.root, "status", "--porcelain") == ""
    git(project.root, "switch", "main")
    finish(project, run)


def test_an_edit_by_hand_stands(project):
    run = begin(project, "One")
    for name in "abc":
        decide(project, run, name)
    [cycle] = project.dir.glob("cycles/*.json")
    log = project.dir / f"runs/{run}/decisions.jsonl"
    edits = {cycle: cycle.read_text().replace('"One"', '"Uno"')}
    edits[log] = "".join(line for line in log.read_text().splitlines(keepends=True) if '"selection":"b"' not in line)
    for file, text in edits.items():
        file.unlink()  # As most editors do, and so the kept copy does not change with it.
        file.write_text(text)
    project("doctor")
    git(project.root, "clean", "-fdx")
    assert (decisions(project, run)[-2:], project.project().cycles.get("latest").bets[0].label) == (["a", "c"], "Uno")


def test_what_kata_deletes_stays_deleted(project):
    run = begin(project, "One")
    finish(project, run)
    project.json("stage", "complete", run, "--stage", "build", "--synthesis", project.write("notes.md", "Sum."))
    synthesis = project.dir / f"runs/{run}/stages/build/synthesis.md"
    assert synthesis.exists()
    project.json("run", "rework", run, "--to", "build", "--reason", "Again")
    git(project.root, "clean", "-fdx")
    assert (status(project, run), synthesis.exists()) == ("running", False)


def test_a_record_that_is_removed_from_both_places_is_gone(project):
    cycle = project.json("cycle", "new")["cycle"]["id"]
    for folder in (project.dir, project.root / ".git/kata/records"):
        (folder / f"cycles/{cycle}.json").unlink()
    assert project.project().cycles.all() == []


def test_the_ref_alone_brings_finished_runs_back(project):
    run = begin(project, "One")
    finish(project, run)
    before = records(project)
    git(project.root, "clean", "-fdx")
    shutil.rmtree(project.root / ".git/kata")
    assert (status(project, run), records(project)) == ("completed", before)


@pytest.mark.parametrize("rollback", ["stash", "stash -u", "reset --hard", "checkout -- ."])
def test_a_completed_run_stays_completed_when_committed_records_are_rolled_back(committing, rollback):
    run = begin(committing, "One")
    commit(committing)
    finish(committing, run)
    begin(committing, "Two")
    before = records(committing)
    git(committing.root, *rollback.split())
    result = committing("--json", "run", "status", run)
    assert (result.data["run"]["status"], "were put back" in result.err) == ("completed", True)
    assert faults(committing) == []
    committing.json("knowledge", "add", "A command that writes leaves the files there.")
    assert before.items() <= records(committing).items()


@pytest.mark.parametrize("stash", ["stash", "stash -u", "stash --all"])
@pytest.mark.parametrize("state", ["new", "project", "committing"])
def test_a_stash_can_be_popped_after_commands_that_read(request, state, stash):
    kata = request.getfixturevalue(state)
    run = begin(kata, "One")
    kata.write("mine.txt", "Old.")
    git(kata.root, "add", "." if state == "committing" else "mine.txt")
    git(kata.root, "commit", "--message", "Save")
    finish(kata, run)
    kata.write("mine.txt", "New.")
    before = records(kata)
    git(kata.root, *stash.split())
    stashed = git(kata.root, "status", "--porcelain")
    assert [status(kata, run), status(kata, run), kata("status").code] == ["completed", "completed", 0]
    assert git(kata.root, "status", "--porcelain") == stashed
    git(kata.root, "stash", "pop")
    assert ((kata.root / "mine.txt").read_text(), status(kata, run)) == ("New.", "completed")
    assert (records(kata), faults(kata)) == (before, [])


@pytest.mark.parametrize("state", ["new", "project"])
def test_init_after_the_folder_was_deleted_starts_afresh_and_says_how_to_go_back(request, state):
    kata = request.getfixturevalue(state)
    run = begin(kata, "One")
    finish(kata, run)
    shutil.rmtree(kata.dir)
    result = kata("init", "--test-command", "echo new")
    assert (kata.project().cycles.all(), kata.project().store.run_ids(), faults(kata)) == ([], [], [])
    subprocess.run(result.err.partition("run: ")[2], shell=True, check=True)
    assert (status(kata, run), faults(kata)) == ("completed", [])
    assert kata.project().config.project.test_command != "echo new"


def test_one_who_deletes_the_folder_is_told_how_to_leave_and_kata_then_stays_away(new):
    finish(new, begin(new, "One"))
    shutil.rmtree(new.dir)
    assert f"To leave kata, delete {new.root / '.git/kata'} too" in new("status").err
    for folder in (new.dir, new.root / ".git/kata"):
        shutil.rmtree(folder)
    assert (new.error("status")["code"], new.dir.exists()) == ("no-project", False)
    new.json("init")
    assert new.project().cycles.all() == []


def test_a_switch_between_branches_that_commit_different_records_loses_none(committing):
    first = begin(committing, "One")
    commit(committing)
    git(committing.root, "branch", "other")
    finish(committing, first)
    begin(committing, "Two")
    commit(committing)
    git(committing.root, "switch", "other")
    assert status(committing, first) == "completed"
    assert len(committing.json("cycle", "status", "latest")["cycle"]["bets"]) == 2
    assert faults(committing) == []
    git(committing.root, "switch", "main")
    assert (status(committing, first), git(committing.root, "status", "--porcelain")) == ("completed", "")


def test_pulling_committed_records_leaves_them_as_git_wrote_them(committing):
    run = begin(committing, "One")
    committing.json("cycle", "new")
    committing.json("cycle", "add-bet", "latest", "Dropped")
    commit(committing)
    committing.json("status")
    other = clone(committing.root, "other")
    finish(other, run)
    other.json("cycle", "remove-bet", "Dropped")
    commit(other)
    git(committing.root, "pull", str(other.root), "main")
    assert (committing("status").err, git(committing.root, "status", "--porcelain")) == ("", "")
    assert records(committing) == records(other)


def test_a_conflict_in_a_committed_cycle_is_merged_with_both_bets(committing):
    begin(committing, "One")
    commit(committing)
    other = clone(committing.root, "other")
    for side, text in ((committing, "Two"), (other, "Three")):
        begin(side, text)
        commit(side)
    with pytest.raises(subprocess.CalledProcessError):
        git(committing.root, "pull", "--no-rebase", str(other.root), "main")
    assert {bet.label for bet in committing.project().cycles.get("latest").bets} == {"One", "Two", "Three"}
    assert faults(committing) == []


def test_doctors_step_stops_the_committing_and_a_teammate_who_pulls_it_loses_nothing(committing):
    run = begin(committing, "One")
    commit(committing)
    other = clone(committing.root, "other")
    other.json("status")
    [note] = committing.json("doctor")["findings"]
    subprocess.run(note["hint"].partition("commit: ")[2], shell=True, cwd=committing.root, check=True)
    git(committing.root, "commit", "--message", "Stop committing the records")
    git(other.root, "pull")
    for side in (committing, other):
        decide(side, run, "a")
        assert (note["severity"], side.json("doctor")["findings"]) == ("note", [])
        assert git(side.root, "status", "--porcelain") + git(side.root, "ls-files", ".kata/runs") == ""


def test_init_does_not_start_to_ignore_records_that_are_committed(committing):
    begin(committing, "One")
    (committing.dir / ".gitignore").unlink()
    commit(committing)
    committing.json("init")
    run = begin(committing, "Two")
    assert run in git(committing.root, "status", "--porcelain")
