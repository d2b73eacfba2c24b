"""State that is committed, merged and shared between worktrees."""

import pytest

from support.cli import Kata, gate, git, passes
from support.clones import COMMITTING, commit, faults
from support.trial import Trial, work


def clone(kata, name, *options):
    git(kata.root.parent, "clone", *options, kata.root.name, name)
    return Kata(kata.root.parent / name)


def pull(kata, other):
    git(kata.root, "pull", "--no-rebase", "--no-edit", str(other.root), "main")


@pytest.fixture
def repository(kata):
    """A project that commits its records."""
    git(kata.root, "init", "--initial-branch", "main")
    kata.write(".kata/.gitignore", COMMITTING)
    return kata


def test_git_takes_the_state_and_leaves_locks_temporary_files_and_transcripts(repository):
    trial = Trial(repository)
    trial.record("notes.md")
    kept = [name for name in repository.snapshot() if not name.startswith("scratch") and "proof" not in name]
    state = {f".kata/{name}".replace("\\", "/") for name in kept}
    for name in ("sessions/one.log", "scratch/draft.md", "backups/config.json", "runs/.0a.kata-tmp", "locks/a.journal"):
        repository.write(f".kata/{name}", "Private.")
    commit(repository)
    assert set(git(repository.root, "ls-files", ".kata").splitlines()) == state


def test_locks_stay_out_of_git_in_a_project_with_no_ignore_file(repository):
    (repository.dir / ".gitignore").unlink()
    Trial(repository)
    commit(repository)
    assert git(repository.root, "ls-files", ".kata/locks", ".kata/scratch") == ""


def test_clones_that_advance_different_runs_merge_without_a_conflict(repository):
    repository.define("main", work(artifacts=[{"name": "notes"}]))
    runs = repository.start("One", "Two", budget=1000)
    commit(repository)
    ours, theirs = clone(repository, "ours"), clone(repository, "theirs", "--config", "core.autocrlf=true")
    for side, run in zip((ours, theirs), runs, strict=True):
        side.json("stage", "start", run, "--flavor", "main")
        side.json("decision", "record", run, "--type", "library", "--selected", "a")
        side.json("usage", "record", run, "--input-tokens", 3, "--output-tokens", 4)
        side.finish(run)
        commit(side)
    pull(ours, theirs)
    project = ours.project()
    assert [row.status for row in project.runs.all(cycle="latest")] == ["completed", "completed"]
    assert project.cycles.status("latest").status.tokens_used == 14
    assert faults(ours) == []


def test_lines_that_two_clones_add_to_one_log_are_all_kept(repository):
    [run] = repository.start(budget=1000)
    commit(repository)
    ours, theirs = clone(repository, "ours"), clone(repository, "theirs")
    for side, tokens in ((ours, 1), (theirs, 20)):
        side.json("usage", "record", run, "--input-tokens", tokens, "--output-tokens", 0)
        commit(side)
    pull(ours, theirs)
    assert ours.project().cycles.status("latest").status.tokens_used == 21


@pytest.mark.parametrize("kind", ["artifact", "synthesis"])
def test_a_recorded_file_keeps_its_bytes_where_git_converts_line_ends(repository, kind):
    trial = Trial(repository)
    path = trial.record("notes.md", "One.\nTwo.\n", "--type", kind)["filePath"]
    commit(repository)
    other = clone(repository, "other", "--config", "core.autocrlf=true")
    assert (other.root / trial.path / path).read_bytes() == b"One.\nTwo.\n"


@pytest.mark.parametrize("inside", [".", "services/api"])
def test_a_linked_worktree_shares_the_state_and_runs_gate_commands_in_its_own_tree(bare, tmp_path, inside):
    git(bare.root, "init", "--initial-branch", "main")
    main = Kata(bare.root / inside)
    main.root.mkdir(parents=True, exist_ok=True)
    main.json("init", "--test-command", "exit 0")
    commit(bare)
    git(bare.root, "worktree", "add", str(tmp_path / "linked"))
    linked = Kata(tmp_path / "linked" / inside)
    checked_out = linked.snapshot()
    trial = Trial(main, work(exit=gate(passes("git hash-object built.txt"))))
    linked.write("built.txt", "Built.")
    below = Kata(linked.write("src/code.txt", "Code.").parent)

    assert trial.unmet() == ["command-passes"]
    assert below.json("step", "complete", trial.id)["status"] == "completed"
    assert trial.steps[0]["status"] == "completed"
    assert linked.snapshot() == checked_out
