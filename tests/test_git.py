import shutil

import pytest

from kata import KataError
from kata_plugins.git.api import Git, one_look, present_work
from kata_plugins.git.screening import problem_with
from support.cli import git

TOKEN = "ghp_" + "r8Kq2ZxV7mNw4TbY9cLd3HsJ6fPa5GuE1oWi"
CORE_DUMP = "\x7fELF" + "\x01" * 12 + "\x04\x00"


@pytest.fixture
def repository(tmp_path):
    return committed(tmp_path / "a: repository", "code.py")


def committed(folder, name):
    folder.mkdir()
    (folder / name).write_text("one\n")
    (folder / ".gitignore").write_text("*.log\n")
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return folder


def stored(folder):
    return {path: path.read_bytes() for path in (folder / ".git").rglob("*") if path.is_file()}


def test_a_trees_id_follows_its_content_whether_or_not_that_is_committed(repository):
    tree_id = Git(repository).tree_id
    assert tree_id() == git(repository, "rev-parse", "HEAD^{tree}")
    ids = [tree_id()]
    (repository / "code.py").write_text("two\n")
    ids.append(tree_id())
    (repository / "new.py").write_text("")
    ids.append(tree_id())
    (repository / "code.py").unlink()
    ids.append(tree_id())
    assert len(set(ids)) == 4
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "Second")
    assert tree_id() == ids[-1]


@pytest.mark.parametrize("project", [".", "app"])
@pytest.mark.parametrize("state", ["untracked", "committed", "ignored"])
def test_a_trees_id_leaves_out_katas_state_and_ignored_files(repository, project, state):
    if state == "ignored":
        (repository / ".git/info/exclude").write_text(".kata/\n")
    before = Git(repository).tree_id()
    (repository / project / ".kata").mkdir(parents=True)
    (repository / project / ".kata/config.json").write_text("{}")
    (repository / "debug.log").write_text("")
    if state == "committed":
        git(repository, "add", ".")
        git(repository, "commit", "-qm", "State")
        (repository / project / ".kata/config.json").write_text("{ }")
    assert Git(repository / project).tree_id() == before is not None


def test_taking_a_trees_id_writes_nothing_to_the_repository(repository):
    (repository / "secret.txt").write_text("Not for the object store")
    before = stored(repository)
    assert Git(repository).tree_id()
    assert stored(repository) == before


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_change_that_git_was_told_to_overlook_changes_the_id(repository, mark):
    git(repository, "update-index", mark, "code.py")
    before = Git(repository).tree_id()
    (repository / "code.py").write_text("two\n")
    assert Git(repository).tree_id() not in (before, None)


def test_an_uncommitted_change_in_a_submodule_changes_the_id(repository):
    inner = committed(repository / "vendor", "library.py")
    before = Git(repository).tree_id()
    (inner / "library.py").write_text("two\n")
    assert Git(repository).tree_id() not in (before, None)


def test_a_repository_without_a_commit_has_an_id(tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / "code.py").write_text("")
    assert Git(tmp_path).tree_id()


def test_there_is_no_id_where_git_would_not_see_a_change(repository, tmp_path):
    (repository / "old.log/app").mkdir(parents=True)
    assert [Git(folder).tree_id() for folder in (tmp_path, repository / "old.log/app")] == [None, None]


def test_a_git_hooks_variables_do_not_lead_to_another_repository(repository, tmp_path, monkeypatch):
    other = committed(tmp_path / "other", "other.py")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert Git(repository).run("ls-files") == ".gitignore\ncode.py"


def test_a_failure_names_the_command_and_gits_reason(repository):
    with pytest.raises(KataError, match=r"`git checkout gone` failed in .*pathspec 'gone'"):
        Git(repository).run("checkout", "gone")


def test_a_command_is_stopped_at_its_time_limit_and_leaves_no_lock(repository):
    hook = repository / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nsleep 100\n")
    hook.chmod(0o755)
    (repository / "code.py").write_text("two\n")
    with pytest.raises(KataError, match=r"was stopped after 0\.5 s"):
        Git(repository, timeout=0.5).run("commit", "-am", "Second")
    assert not (repository / ".git/index.lock").exists()


def test_the_id_is_gits_own_when_files_and_folders_change_places(repository):
    (repository / "docs").mkdir()
    (repository / "docs/page.md").write_text("Text")
    shutil.copytree(repository / "docs", repository / "manual")
    git(repository, "add", ".")
    shutil.rmtree(repository / "manual")
    (repository / "manual").symlink_to("code.py")
    shutil.rmtree(repository / "docs")
    (repository / "docs").write_text("Now a file")
    (repository / "code.py").unlink()
    (repository / "code.py").mkdir()
    (repository / "code.py/é x.py").write_text("Now a folder")
    (repository / "link").symlink_to("nowhere")
    tree_id = Git(repository).tree_id()
    git(repository, "add", "--all")
    assert tree_id == git(repository, "write-tree")


def test_an_inner_repository_without_a_commit_does_not_hide_the_id(repository):
    git(repository, "init", "-q", "fixture")
    assert Git(repository).tree_id()


def write(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("name", "text", "outcome"),
    [
        ("core.123", CORE_DUMP, "left out"),
        ("core", "The core of it", "committed"),
        ("app/__pycache__/a.pyc", "", "left out"),
        ("node_modules/left/index.js", "", "left out"),
        ("tests/fixtures/node_modules/left/index.js", "", "committed"),
        (".env", "", "left out"),
        ("credentials.json", f'{{"user":"bot@example.com","token":"{TOKEN}"}}', "left out"),
        ("credentials.json", '{"token": "ghp_' + "x" * 36 + '"}', "committed"),
        ("credentials.example.json", TOKEN, "committed"),
        ("compose.yml", "a: postgres://app:secret@db\nb: postgres://app:${DB_PASSWORD_1}@db", "committed"),
        ("database.yml", "url: postgres://app:k9Tq7Lm2@db", "left out"),
        ("README.md", "AKIA" + "IOSFODNN7EXAMPLE", "committed"),
        ("tests/login.json", "ghp_" + "a" * 36, "committed"),
        ("tests/login.json", TOKEN, "refused"),
        ("code.py", f"token = '{TOKEN}'", "refused"),
        ("code.py", f"token = '{TOKEN}'  # A fake one.", "committed"),
    ],
)
def test_the_id_the_changes_and_the_commit_agree_on_what_is_work(repository, name, text, outcome):
    before = Git(repository).tree_id()
    write(repository, name, text)
    with one_look(), present_work(repository) as work:
        tree = work.tree_to_commit()
        is_refused = problem_with(work.git, tree, is_merging=False) is not None
    assert ("left out" if tree == before else "refused" if is_refused else "committed") == outcome
    assert Git(repository).tree_id() == tree
    assert list(Git(repository).changed_files("HEAD")) == ([] if outcome == "left out" else [name])


def test_a_committed_file_that_holds_a_secret_can_be_moved(repository):
    write(repository, "old.json", TOKEN)
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "Second")
    (repository / "old.json").rename(repository / "new.json")
    assert Git(repository).changed_files("HEAD") == {"new.json": "A", "old.json": "D"}
    with one_look(), present_work(repository) as work:
        assert problem_with(work.git, work.tree_to_commit(), is_merging=False) is None
