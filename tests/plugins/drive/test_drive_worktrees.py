"""A worktree is whole, has what the checks need, and is found again."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import platformdirs
import pytest
from done.team import Team
from platformdirs.macos import MacOS

from kata_plugins.git.api import Worktrees
from support.cli import Kata, git


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "team")


def drive(team, script="", *options, kata=None):
    result = (kata or team.kata)(
        "--json", "run", "drive", team.run, "--worktree", "--exec", team.worker(script), *options
    )
    [ending] = result.data.get("error", result.data)["runs"]
    return ending | {"said": result.err}


def prepare(team, command=None, **files):
    if command:
        team.configure("project", testCommand=command)
    for name, text in files.items():
        team.kata.write(name.replace("dot_", "."), text)
    team.commit()
    team.start()


def block(team):
    """Leave the run open, with uncommitted work in its worktree."""
    prepare(team)
    ending = drive(team, "touch broken", "--attempts", 1)
    assert ending["status"] == "blocked"
    return Path(ending["worktree"]), ending["branch"]


def hook(team, name, script):
    file = team.root / ".git/hooks" / name
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def files_on(team, ending):
    return git(team.root, "diff", "--name-only", f"main...{ending['branch']}").splitlines()


def test_a_new_project_keeps_worktrees_in_the_users_state_folder(team, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    prepare(team)
    ending = drive(team)
    assert ending["worktree"] == str(tmp_path / "state/kata/worktrees" / team.run[:8])
    assert files_on(team, ending) == ["code.txt"]


def test_on_macos_a_worktree_has_no_space_in_its_path(team, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setattr("platformdirs.PlatformDirs", MacOS)
    assert "Application Support" in platformdirs.user_state_dir("kata")
    prepare(team)
    assert drive(team)["worktree"] == str(tmp_path / "home/.local/state/kata/worktrees" / team.run[:8])


def test_a_worktree_in_an_earlier_folder_is_found_by_its_name_alone(team, tmp_path):
    team.configure("execution", worktreeDir=str(tmp_path / "Application Support/kata/worktrees"))
    tree, _ = block(team)
    team.edit(".kata/config.json", lambda config: config.pop("execution"))
    assert Worktrees(team.kata.project()).find(team.run[:8]) == tree
    assert drive(team, "rm broken")["worktree"] == str(tree)


@pytest.mark.parametrize("git_dir", ["shop.git", ".git"])
@pytest.mark.parametrize(("first", "second"), [("main", "feature"), ("feature", "main")])
def test_the_worktrees_of_a_bare_clone_share_one_state(team, tmp_path, git_dir, first, second):
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "--bare", team.root, clone / git_dir)
    git(clone / git_dir, "worktree", "add", clone / "main", "main")
    git(clone / git_dir, "worktree", "add", "-b", "feature", clone / "feature")
    team.kata.root = clone / first
    team.start()
    team.kata.root = clone / second
    assert team.status == "pending"
    assert drive(team, "kata decision record $KATA_RUN --type a --selected b")["status"] == "completed"
    assert team.do("run land")["target"] == first
    assert (clone / first / "code.txt").exists()
    assert not list((clone / second).glob(".kata/runs/*/run.json"))


def keep_worktrees_inside(team):
    team.edit(".kata/config.json", lambda config: config.update(execution={"worktreeDir": ".kata/worktrees"}))


def test_a_worktree_in_the_project_is_still_found_under_the_default_setting(team):
    keep_worktrees_inside(team)
    tree, _ = block(team)
    assert tree == team.root / ".kata/worktrees" / team.run[:8]
    team.edit(".kata/config.json", lambda config: config.pop("execution"))
    assert drive(team, "rm broken")["worktree"] == str(tree)


@pytest.mark.parametrize("listing", [".env\rlocal/\r", "\ufeff.env\r\n# Data\r\nlocal/\r\n"])
def test_a_missing_ignored_file_is_named_before_any_attempt_and_can_be_supplied(team, listing):
    team.kata.write("local/deep/data", "1")
    prepare(team, "cat .env local/deep/data", dot_gitignore=".env\nlocal/\nother\n", dot_env="A=1", other="x")
    ending = drive(team)
    assert (ending["status"], team.steps, team.do("gap list --run")) == ("error", [], [])
    assert ending["message"].startswith("The worktree lacks .env, local/, which git ignores.")
    (team.root / ".worktreeinclude").write_bytes(listing.encode())
    ending = drive(team)
    assert ending["status"] == "completed"
    assert not Path(ending["worktree"], "other").exists()


def test_a_check_that_fails_in_the_worktree_rewrites_no_file_of_the_main_checkout(team):
    command = "echo tidied > notes; echo tidied > .env; cat local"
    prepare(team, command, dot_gitignore=".env\nlocal\n", dot_env="A=1", local="x", notes="committed")
    team.kata.write("notes", "not committed")
    assert "passes in the main checkout, but fails in the worktree" in drive(team)["message"]
    assert [(team.root / name).read_text() for name in ("notes", ".env")] == ["not committed", "A=1"]


def test_a_test_that_fails_only_in_the_worktree_stops_the_run_and_leaves_the_main_checkout_alone(team):
    team.kata.write("test_a.py", "def test_a():\n    open('notes', 'w').write('spoilt')\n    open('local')\n")
    prepare(team, f"{sys.executable} -m pytest", dot_gitignore="local\n", local="x", notes="mine")
    assert drive(team)["message"].startswith("The worktree lacks local, which git ignores.")
    assert (team.root / "notes").read_text() == "mine"


def import_generated(team, name):
    team.kata.write("src/shop/__init__.py", f"from .{name} import value\n")
    team.kata.write(f"src/shop/{name}.py", "value = 1\n")
    team.kata.write("environment/lib/other/_version.py", "")
    noise = "yes Collecting | head -500"
    prepare(
        team, f"{noise}; PYTHONPATH=src {sys.executable} -B -c 'import shop'", dot_gitignore=f"{name}.py\nenvironment/"
    )


def test_a_generated_version_file_needs_no_step(team):
    import_generated(team, "_version")
    ending = drive(team)
    assert (ending["status"], files_on(team, ending)) == ("completed", ["code.txt"])
    assert not Path(ending["worktree"], "environment").exists()
    assert team.do("run land")["worktree"]["ignored"] == []


def test_a_project_that_was_never_installed_stops_before_any_attempt_and_goes_on_once_it_is(team):
    import_generated(team, "_version")
    (team.root / "src/shop/_version.py").unlink()
    message = drive(team)["message"]
    assert message.startswith("The tests can't import src/shop/_version.py")
    assert ("pip install -e ." in message, team.steps) == (True, [])
    team.kata.write("src/shop/_version.py", "value = 1\n")
    assert drive(team)["status"] == "completed"


def test_another_generated_module_is_named_first_with_the_line_that_supplies_it(team):
    import_generated(team, "_tables")
    cause, line, *rest = drive(team)["message"].splitlines()
    assert cause.startswith("The worktree lacks src/shop/_tables.py, which git ignores.")
    assert (len(rest), "ModuleNotFoundError" in rest[-1]) == (10, True)
    team.kata.write(".worktreeinclude", line.strip())
    assert drive(team)["status"] == "completed"


def test_setup_runs_once_in_each_tree_and_its_failure_stops_the_run(team, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", "/the/users/own")
    team.configure("execution", setup="echo no network; exit 9")
    prepare(team, "test -e made && test ! -e broken", dot_gitignore="made\n")
    ending = drive(team)
    assert (ending["status"], team.steps) == ("error", [])
    assert "no network" in ending["message"]
    team.configure("execution", setup="echo once$VIRTUAL_ENV >> made")
    drive(team, "touch broken", "--attempts", 1)
    ending = drive(team, "rm broken")
    assert ending["status"] == "completed"
    assert Path(ending["worktree"], "made").read_text() == "once\n"


def test_submodules_are_filled_from_the_main_checkout(team, tmp_path):
    library = tmp_path / "library"
    library.mkdir()
    (library / "part").write_text("x")
    for words in (["init"], ["add", "."], ["commit", "-m", "Part"]):
        git(library, *words)
    git(team.root, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/library")
    shutil.rmtree(library)
    prepare(team, "cat vendor/library/part")
    inside = "git -C vendor/library -c user.name=a -c user.email=a@b"
    ending = drive(team, f"if [ $CALL = 1 ]; then {inside} commit --allow-empty -m x; else {inside} checkout HEAD~; fi")
    assert (ending["status"], files_on(team, ending)) == ("completed", ["code.txt"])
    assert "can't hold the work in vendor/library" in team.prompt(2)


def test_an_editable_install_of_the_main_checkout_is_found_out(team, tmp_path):
    venv.create(tmp_path / "env")
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "product.pth").write_text(f"{team.root / 'src'}\n")
    team.kata.write("src/product.py", "")
    prepare(team, f"{tmp_path}/env/bin/python -B -c 'import product'")
    ending = drive(team)
    assert (ending["status"], team.steps) == ("error", [])
    assert str(team.root / "src/product.py") in ending["message"]


def test_a_command_that_goes_to_the_main_checkout_is_found_out(team):
    prepare(team, f"cd {team.root} && test ! -e broken")
    assert "uses the main checkout's code" in drive(team)["message"]


def test_a_linked_package_of_the_main_checkout_is_found_out(team):
    team.kata.write("packages/own/index.js", "")
    (team.root / "node_modules").mkdir()
    (team.root / "node_modules/own").symlink_to(team.root / "packages/own")
    prepare(team, dot_gitignore="node_modules/\n", dot_worktreeinclude="node_modules/\n")
    assert str(team.root / "packages/own") in drive(team)["message"]


def test_a_suite_that_merely_fails_is_a_normal_start(team):
    prepare(team, broken="")
    assert drive(team, "rm broken")["status"] == "completed"
    assert f"## Checks That Failed Before Any Work\n\n`{team.test_command}` exited 1" in team.prompt(1)


def test_the_worker_gets_a_hooks_refusal(team):
    prepare(team)
    hook(team, "pre-commit", "test ! -e untidy || { echo Tidy up first; exit 1; }")
    ending = drive(team, "if [ $CALL = 1 ]; then touch untidy; else rm untidy; fi")
    assert (ending["status"], files_on(team, ending)) == ("completed", ["code.txt"])
    assert "Tidy up first" in team.prompt(2)


def test_a_hooks_refusal_in_an_earlier_drive_uses_no_attempt_and_reaches_the_worker(team):
    hook(team, "pre-commit", "test ! -e untidy || { echo Tidy up.; exit 1; }")
    team.start()
    assert team.drive("touch untidy", "--worktree", "--attempts", 1)["status"] == "blocked"
    assert team.drive("rm untidy", "--attempts", 1)["status"] == "completed"
    assert "Tidy up." in team.prompt(2)


def test_a_hook_that_refuses_the_message_can_be_met(team):
    prepare(team)
    hook(team, "commit-msg", "grep -q ^feat: $1")
    ending = drive(team, '[ $CALL = 1 ] || echo "feat: add code" > "$KATA_OUTPUT_DIR/.commit-message"')
    assert git(team.root, "log", "--format=%s", f"main..{ending['branch']}") == "feat: add code"
    team.do("run land", "--squash")
    assert git(team.root, "log", "-1", "--format=%s") == "feat: add code"


def test_a_formatting_hook_costs_no_attempt(team):
    prepare(team)
    hook(team, "pre-commit", "grep -q tidy code.txt || { echo tidy > code.txt; exit 1; }")
    ending = drive(team)
    assert (git(team.root, "show", f"{ending['branch']}:code.txt"), len(team.steps)) == ("tidy", 1)


def test_hooks_in_an_ignored_folder_stay_on(team):
    prepare(team, dot_gitignore=".hooks/\n")
    hook(team, "pre-commit", "echo Never; exit 1")
    (team.root / ".git/hooks").rename(team.root / ".hooks")
    git(team.root, "config", "core.hooksPath", ".hooks")
    assert "Never" in drive(team, "", "--attempts", 1)["message"]


def test_a_hook_that_sleeps_is_stopped(team):
    team.configure("gates", commandTimeout=1)
    prepare(team)
    hook(team, "pre-commit", "sleep 600")
    ending = drive(team)
    assert (ending["status"], len(team.steps)) == ("error", 1)
    assert "was stopped after 1 s" in ending["message"]


def test_work_that_a_gate_refuses_is_not_left_on_the_branch(team):
    _, branch = block(team)
    assert git(team.root, "log", f"main..{branch}") == ""


@pytest.mark.parametrize("staging", ["", "git add --all"])
def test_a_file_of_secrets_is_left_out(team, staging):
    prepare(team)
    ending = drive(team, f"touch .env.local .env.example; {staging}")
    assert files_on(team, ending) == [".env.example", "code.txt"]
    assert ".env.local may hold secrets" in ending["said"]


def test_an_edit_of_the_main_checkout_is_noticed(team):
    prepare(team)
    ending = drive(team, f"mv code.txt {team.root}/stray.txt", "--attempts", 1)
    assert ending["status"] == "blocked"
    assert str(team.root / "stray.txt") in ending["message"]


def test_a_tree_whose_making_was_killed_is_made_again(team):
    prepare(team, dot_gitattributes="slow filter=slow\n", slow="x", zebra="x")
    git(team.root, "config", "filter.slow.smudge", "kill -9 0")
    words = team.kata.argv("run", "drive", team.run, "--worktree", "--exec", team.worker(""))
    assert subprocess.run(words, cwd=team.root, start_new_session=True, check=False).returncode == -9
    git(team.root, "config", "--unset", "filter.slow.smudge")
    ending = drive(team)
    assert (ending["status"], files_on(team, ending)) == ("completed", ["code.txt"])


@pytest.mark.parametrize("loss", ["renamed", "deleted"])
def test_a_run_whose_branch_is_lost_stops(team, loss):
    tree, branch = block(team)
    if loss == "deleted":
        git(team.root, "worktree", "remove", "--force", tree)
    git(team.root, "branch", *(["-D", branch] if loss == "deleted" else ["-m", branch, "other"]))
    result = team.kata("run", "drive", team.run, "--exec", team.worker(""))
    assert (result.code, len(team.steps)) == (1, 1)
    assert branch in result.err


def test_a_worker_that_leaves_the_branch_is_stopped_before_any_gate(team):
    prepare(team)
    ending = drive(team, "git switch -c other")
    assert (ending["status"], team.status) == ("error", "running")
    assert ending["branch"] in ending["message"]


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_moved_project_keeps_its_worktree(team, tmp_path, is_inside):
    if is_inside:
        keep_worktrees_inside(team)
    block(team)
    moved = team.root.rename(tmp_path / "moved")
    ending = drive(team, "mv broken mended", kata=Kata(moved))
    assert ending["status"] == "completed", ending
    assert git(moved, "diff", "--name-only", f"main...{ending['branch']}").split() == ["code.txt", "mended"]


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_copy_of_the_project_leaves_the_originals_worktree_alone(team, tmp_path, is_inside):
    if is_inside:
        keep_worktrees_inside(team)
    tree, branch = block(team)
    copy = Path(shutil.copytree(team.root, tmp_path / "copy", symlinks=True))
    assert drive(team, "rm -f broken", kata=Kata(copy))["status"] == "completed"
    assert git(copy, "log", f"main..{branch}") != git(team.root, "log", f"main..{branch}") == ""
    assert (tree / "broken").exists()
    assert drive(team, "rm broken")["worktree"] == str(tree)


def test_a_commit_that_git_refuses_names_the_command_and_the_cause(team, monkeypatch):
    prepare(team)
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    said = drive(team)["message"]
    assert "`git commit" in said
    assert "empty ident name" in said


def test_a_corrected_ignored_file_reaches_the_worktree(team):
    prepare(team, "grep ok .env", dot_gitignore=".env\n", dot_worktreeinclude=".env\n", dot_env="bad")
    assert drive(team, "", "--attempts", 1)["status"] == "blocked"
    assert "could not be completed unattended" in team.kata("status").out
    team.kata.write(".env", "ok")
    assert drive(team)["status"] == "completed"


def test_an_include_file_that_is_not_utf8_is_named(team):
    prepare(team)
    (team.root / ".worktreeinclude").write_text(".env\n", encoding="utf-16")
    assert ".worktreeinclude is not UTF-8" in drive(team)["message"]
