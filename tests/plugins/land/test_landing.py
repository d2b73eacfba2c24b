import os
import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kata import Blocked, Project, Verdict, hookimpl
from kata_plugins.drive.api import drive_options, drive_to_the_end
from kata_plugins.git.api import Git
from kata_plugins.land.merge import land
from support.cli import HUMAN, gate, git, passes
from support.landing import CHECK, commit_file, head, hook, landing, refusal, tree


@pytest.mark.parametrize(("options", "parents"), [((), 2), (("--squash",), 1)])
def test_landing_moves_the_target_once_and_keeps_the_users_work(kata, built, options, parents):
    (run,) = built({"new": "1\n"})
    kata.write("mine", "staged\n")
    git(kata.root, "add", "mine")
    kata.write("mine", "unstaged\n")
    kata.write("untracked", "x")
    assert landing(kata, run)["state"] == "unlanded"

    landed = kata.json("run", "land", run, *options)
    assert (landed["target"], landed["commit"]) == ("main", head(kata))
    assert len(git(kata.root, "log", "-1", "--format=%P").split()) == parents
    assert git(kata.root, "diff", "--name-only", "HEAD^", "HEAD") == "new"
    assert [(kata.root / name).read_text() for name in ("new", "mine", "untracked")] == ["1\n", "unstaged\n", "x"]
    assert git(kata.root, "show", ":mine") == "staged"
    assert "has landed in main" in kata("status").out
    assert (kata.json("run", "land", run)["commit"], head(kata)) == (None, landed["commit"])


@pytest.mark.parametrize("name", ["shared", "new", "ignored"])
def test_the_users_work_in_the_same_file_stops_the_landing(kata, built, name):
    (run,) = built({name: "theirs\n"})
    kata.write(".git/info/exclude", "ignored\n")
    git(kata.root, "config", "merge.autoStash", "true")
    kata.write(name, "mine\n")
    error = refusal(kata, run)
    assert (error["code"], name in error["message"]) == ("uncommitted", True)
    assert (kata.root / name).read_text() == "mine\n"


def test_branches_that_pass_apart_and_fail_together_do_not_both_land(kata, built):
    cat, dog = built({"cat": ""}, {"dog": ""})
    kata.json("run", "land", cat)
    error = refusal(kata, dog)
    assert (error["code"], "they fight" in error["message"]) == ("checks-failed", True)
    assert kata.json("run", "status", dog)["run"]["status"] == "completed"
    assert refusal(kata, dog, "--rework")["reworked"]
    assert (tree(kata, dog) / "cat").exists()


def test_a_conflict_shows_in_the_cooldown_and_goes_back_to_the_worker(kata, built, desk, drive):
    first, second = built({"shared": "first\n", "extra": "x\n"}, {"shared": "second\n"})
    error = kata.error("cycle", "land", "latest", code=3)
    assert [one["runId"] for one in error["landed"]] == [first]
    assert [(one["runId"], one["code"]) for one in error["refused"]] == [(second, "conflict")]
    shown = kata("cooldown", "latest", "--all").out
    assert all(text in shown for text in ("Complete but not landed: 1.", "✓ Bet 0", "! Bet 1", "conflicts with main"))
    for form in ("html", "md"):
        kata.json("report", "latest", "-o", kata.root.parent / f"report.{form}")
        assert "conflicts with main" in (kata.root.parent / f"report.{form}").read_text()

    assert refusal(kata, second, "--rework")["files"] == ["shared"]
    assert "<<<<<<<" in (tree(kata, second) / "shared").read_text()
    desk.plan(second, {"write": {"shared": "both\n"}})
    drive(run=second)
    assert "conflicts with main in shared" in desk.calls(second)[-1]["prompt"]
    kata.json("cycle", "land", "latest")
    assert (kata.root / "shared").read_text() == "both\n"
    patch = kata("run", "diff", second).out
    assert ("+both" in patch, "extra" in patch) == (True, False)


def test_committed_conflict_markers_do_not_land(kata, built):
    (run,) = built({"shared": "theirs\n"})
    commit_file(kata.root, "shared", "ours\n")
    result = kata("run", "land", run, "--rework")
    assert (result.code, "sent back: " in result.err, "error: " in result.err) == (3, True, False)
    git(tree(kata, run), "commit", "--all", "--no-edit")
    kata.finish(run)
    assert refusal(kata, run)["code"] == "conflict"


@pytest.mark.parametrize("options", [(), ("--squash",)])
def test_stacked_branches_land_in_order(kata, built, options):
    top, bottom = built({"shared": "top\n"}, {"shared": "bottom\n"}, stacked=True)
    assert refusal(kata, top)["code"] == "prerequisite"
    assert [one["runId"] for one in kata.json("cycle", "land", "latest", *options)["landed"]] == [bottom, top]
    assert (kata.root / "shared").read_text() == "top\n"
    assert [run["landing"]["state"] for run in kata.json("status")["runs"]] == ["landed", "landed"]


def test_an_unfinished_run_and_a_worker_are_refused(kata, built, monkeypatch):
    (run,) = built({"new": ""}, checks=[HUMAN], code=3)
    assert refusal(kata, run)["code"] == "run-unfinished"
    monkeypatch.setenv("KATA_RUN", run)
    assert refusal(kata, run)["code"] == "human-required"
    assert kata.error("cycle", "land", "latest", code=3)["code"] == "human-required"


@pytest.mark.parametrize("is_tree_kept", [True, False])
def test_only_the_approved_code_lands(kata, built, drive, is_tree_kept):
    changed, same = built({"a": ""}, {"b": ""}, checks=[HUMAN], code=3)
    for waiting in kata.project().gates.pending():
        assert kata.follow(waiting.command).code == 0
    commit_file(tree(kata, changed), "later", "x")
    drive()
    for run in () if is_tree_kept else (changed, same):
        git(kata.root, "worktree", "remove", tree(kata, run))
    assert refusal(kata, changed)["code"] == "changed-since-approval"
    assert kata.json("run", "land", same)["commit"] == head(kata)


def test_an_approval_to_begin_does_not_bind_the_code(kata, desk, method, drive, commit):
    method({"type": "one", "entryGate": gate(HUMAN)})
    (run,) = kata.start()
    commit()
    desk.plan(run, {"write": {"new": ""}})
    assert kata.follow(drive("--jobs", 2, code=3)[0]["forHuman"][0]).code == 0
    drive()
    assert kata.json("run", "land", run)["commit"] == head(kata)


def test_uncommitted_work_of_the_run_is_shown_and_stops_it_but_an_env_file_does_neither(kata, built):
    (run,) = built({"new": "committed\n"})
    (tree(kata, run) / ".env").write_text("SECRET=1\n")
    (tree(kata, run) / "forgotten").write_text("loose\n")
    patch = kata.json("run", "diff", run)["patch"]
    assert [text in patch for text in ("+committed", "+loose", "SECRET")] == [True, True, False]
    assert refusal(kata, run)["files"] == ["forgotten"]
    (tree(kata, run) / "forgotten").unlink()
    kata.json("run", "land", run)
    assert not (kata.root / ".env").exists()


def test_a_branch_that_changes_the_method_is_refused(kata, built):
    (run,) = built({"new": ""})
    commit_file(tree(kata, run), ".kata/config.json", "{}")
    assert refusal(kata, run)["code"] == "state-on-branch"


def test_a_target_that_moves_during_the_checks_is_merged_and_checked_again(kata, built, tmp_path):
    armed = tmp_path / "armed"
    move = f"cd {shlex.quote(str(kata.root))} && touch dog && git add dog && git commit -m Dog"
    (run,) = built({"cat": ""}, checks=[CHECK, passes(f"if rm {shlex.quote(str(armed))}; then {move}; fi")])
    armed.touch()
    assert kata.error("run", "land", run, code=3)["code"] == "checks-failed"
    assert git(kata.root, "log", "-1", "--format=%s") == "Dog"


def test_several_landers_take_turns(kata, built):
    runs = built({"a": ""}, {"b": ""})
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda run: land(kata.project().acting_as("driver"), run), runs * 2))
    assert sorted(result.run_id for result in results if result.commit) == sorted(runs)
    assert git(kata.root, "rev-list", "--merges", "--count", "HEAD") == "2"


@pytest.mark.parametrize("moment", ["post-checkout", "pre-commit", "post-commit", "post-merge"])
def test_a_killed_landing_can_be_repeated(kata, built, tmp_path, moment):
    (run,) = built({"new": "1"})
    group = shlex.quote(str(tmp_path / "group"))
    hook(kata, moment, f'rm "$0"; kill -9 -$(cat {group})')
    command = f"echo $$ > {group}; exec {shlex.join(kata.argv('run', 'land', run))}"
    assert subprocess.run(["sh", "-c", command], cwd=kata.root, start_new_session=True).returncode == -signal.SIGKILL
    kata.json("run", "land", run)
    assert git(kata.root, "rev-list", "--merges", "--count", "HEAD") == "1"
    assert git(kata.root, "status", "--porcelain", "--", ":!.kata") == ""
    assert (kata.root / "new").read_text() == "1"
    assert "landing-" not in git(kata.root, "worktree", "list")


@pytest.mark.parametrize("name", ["pre-merge-commit", "pre-commit", "commit-msg"])
def test_the_projects_hooks_can_refuse_the_merge(kata, built, name):
    (run,) = built({"new": ""})
    hook(kata, name, "echo Not today >&2; exit 1")
    assert "Not today" in refusal(kata, run)["message"]


def test_a_checkout_on_no_branch_is_no_target(kata, built):
    (run,) = built({"new": ""})
    git(kata.root, "switch", "--detach")
    assert refusal(kata, run)["code"] == "no-target"


def test_kata_is_the_author_where_git_knows_nobody(kata, built, monkeypatch):
    (run,) = built({"new": ""})
    for name in [name for name in os.environ if name.startswith(("GIT_AUTHOR", "GIT_COMMITTER"))]:
        monkeypatch.delenv(name)
    git(kata.root, "config", "user.useConfigOnly", "true")
    kata.json("run", "land", run)
    assert git(kata.root, "log", "-1", "--format=%an <%ae>") == "kata <kata@localhost>"


def test_a_project_in_a_sub_folder_lands(kata, desk, method, drive):
    method({"type": "one", "exitGate": gate(passes("test -e new"))})
    (run,) = kata.start()
    top = kata.root.parent / "repository"
    top.mkdir()
    kata.root = Path(shutil.move(kata.root, top))
    git(top, "init", "-b", "main")
    commit_file(top, "readme", "")
    desk.plan(run, {"write": {"new": "1\n", "../outer": "2\n"}})
    drive("--jobs", 2)
    (tree(kata, run).parent / "loose").write_text("")
    assert all(name in kata("run", "diff", run).out for name in ("b/outer", "b/project/new", "b/loose"))
    (tree(kata, run).parent / "loose").unlink()
    assert kata.json("run", "land", run)["worktree"]["removed"]
    assert [(kata.root / "new").read_text(), (top / "outer").read_text()] == ["1\n", "2\n"]


def test_a_run_done_in_place_has_a_diff_and_nothing_to_land(kata, desk, drive, commit):
    (run,) = kata.start()
    start = commit()
    desk.plan(run, {"write": {"new": "here\n"}})
    drive("--in-place")
    assert "+here" in kata("run", "diff", run).out
    assert (kata.json("run", "land", run)["commit"], head(kata)) == (None, start)
    assert "landing" not in kata.json("run", "status", run)


@pytest.mark.parametrize("way", ["merge", "cherry-pick"])
def test_work_merged_by_hand_shows_as_landed_until_it_is_reset(kata, built, way):
    (run,) = built({"shared": "new\n"})
    branch = landing(kata, run)["branch"]
    commit_file(kata.root, "other", "")
    before = head(kata)
    git(kata.root, way, branch)
    commit_file(kata.root, "shared", "newer\n")
    assert landing(kata, run)["state"] == "landed"
    git(kata.root, "update-ref", f"refs/kata/{run}", branch)
    git(kata.root, "worktree", "remove", tree(kata, run))
    git(kata.root, "branch", "-D", branch)
    assert landing(kata, run)["state"] == "landed"
    assert "+new\n" in kata("run", "diff", run).out
    git(kata.root, "reset", "--keep", before)
    assert landing(kata, run)["state"] == "unlanded"
    git(kata.root, "update-ref", "-d", f"refs/kata/{run}")
    assert (landing(kata, run)["state"], refusal(kata, run)["code"]) == ("missing", "branch-missing")


def test_a_repeated_status_asks_git_nothing_about_each_run(kata, built, monkeypatch):
    built({"a": ""}, {"b": ""}, {"c": ""})
    first = kata.json("status")["runs"]
    commands, real = [], Git.run
    monkeypatch.setattr(Git, "run", lambda *args, **options: commands.append(args[1]) or real(*args, **options))
    assert kata.json("status")["runs"] == first
    assert commands == ["rev-parse", "cat-file"]


def test_a_stacked_bet_lands_after_its_prerequisite_was_reworked_and_squashed(kata, desk, drive, built):
    top, bottom = built({"top": "x"}, {"shared": "theirs\n"}, stacked=True)
    commit_file(kata.root, "shared", "mine\n")
    kata.error("run", "land", bottom, "--squash", "--rework", code=3)
    desk.plan(bottom, {"write": {"shared": "both\n"}})
    drive(run=bottom)
    kata.json("cycle", "land", "latest", "--squash")
    assert [(kata.root / name).read_text() for name in ("shared", "top")] == ["both\n", "x"]
    assert landing(kata, top)["state"] == "landed"


def test_rework_keeps_the_targets_update_of_a_submodule(kata, desk, drive, built, commit, tmp_path):
    library, author = tmp_path / "library", ("-c", "user.name=a", "-c", "user.email=a@b")
    git(tmp_path, "init", library)
    git(library, *author, "commit", "--allow-empty", "-m", "First")
    commit()
    git(kata.root, "-c", "protocol.file.allow=always", "submodule", "add", library, "library")
    (run,) = built({"shared": "theirs\n"})
    git(kata.root / "library", *author, "commit", "--allow-empty", "-m", "Second")
    git(kata.root, "add", "library")
    commit_file(kata.root, "shared", "mine\n")
    updated = git(kata.root, "rev-parse", "HEAD:library")
    kata.error("run", "land", run, "--rework", code=3)
    desk.plan(run, {"write": {"shared": "both\n"}})
    drive(run=run)
    kata.json("run", "land", run)
    assert git(kata.root, "rev-parse", "HEAD:library") == updated


def test_a_branch_that_the_first_release_made_can_land(kata, method, commit):
    [run] = kata.start()
    kata.finish(run)
    shutil.rmtree(kata.root / ".kata/scratch")
    state, later = kata.read(f".kata/runs/{run}/run.json"), ("workDir", "viewOf")
    kata.write(f".kata/runs/{run}/run.json", {key: value for key, value in state.items() if key not in later})
    kata.lose_events(run)
    commit()
    place = kata.root / ".kata/worktrees" / run[:8]
    git(kata.root, "worktree", "add", "-b", f"kata/bet-{run[:8]}", place)
    assert kata.json("run", "status", run)["landing"]["state"] == "empty"
    commit_file(place, "old-work", "x")
    assert "old-work" in kata.json("run", "diff", run)["patch"]
    kata.json("run", "land", run)
    assert (kata.root / "old-work").exists()
    assert not place.exists()
    commit_file(kata.root, "later-work", "y")
    assert "old-work" in kata.json("run", "diff", run)["patch"]
    assert [file["path"] for file in kata.json("run", "report", run)["files"]] == ["old-work"]


def test_a_repeated_landing_runs_the_suite_once_and_stores_one_event(kata, built, tmp_path):
    kata.json("init", "--test-command", f"echo ran >> {tmp_path}/suite")
    [run] = built({"cat": "x"}, checks=[passes("{{testCommand}}")])
    for _ in range(2):
        kata.json("run", "land", run)
    assert (tmp_path / "suite").read_text() == "ran\n" * 3  # The base, the work and the merge.
    [event] = [event for event in kata.project().runs.events(run) if event.type == "run-landed"]
    assert (event.target, event.commit) == (git(kata.root, "branch", "--show-current"), head(kata))


class NoFight:
    """A plugin with a kind of check of its own, which answers at once or only when it is run."""

    def __init__(self, is_slow):
        self.is_slow = is_slow

    @hookimpl
    def kata_check_condition(self, condition, context, dry):
        if condition.type != "no-fight":
            return None
        if dry and self.is_slow:
            return Verdict(status="undetermined")
        do_fight = all((context.work_dir / name).exists() for name in ("cat", "dog"))
        return Verdict(status="unmet", detail="They fight.") if do_fight else Verdict(status="met")


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_plugins_own_kind_of_check_is_run_on_the_merge(kata, desk, method, commit, is_slow):
    method({"type": "one", "exitGate": gate({"type": "no-fight"})})
    [run] = kata.start()
    commit()
    desk.plan(run, {"write": {"cat": "x"}})
    project = Project(kata.root, plugins={"no-fight": NoFight(is_slow)})
    drive_to_the_end(project, [run], drive_options(project, None, desk.command, *[None] * 5, worktree=True))
    commit_file(kata.root, "dog", "x")
    with pytest.raises(Blocked, match="They fight") as refused:
        land(project, run)
    assert refused.value.code == "checks-failed"
