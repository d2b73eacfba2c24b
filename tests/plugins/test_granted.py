"""Which commands and files an assignment's grants cover."""

from types import SimpleNamespace

import pytest

from kata import Grants
from kata_plugins.executors.granted import may_read, may_run, may_write

GRANTS = Grants(
    commands=("make test", "kata ask", "rm -rf out && X=1 pytest", "lint ${A:-src}", "serve &", "check # quickly")
)


@pytest.mark.parametrize(
    "command",
    [
        " make test\n",
        "make test -k 'a or b' tests/*.py 2>&1",
        "kata ask run 'a; b && c | $(d) `e` > f'",
        'kata ask run "it\'s a; b\nand \\$5"',
        "kata ask run \\\n  why",
        '"$KATA_BIN" ask run why',
        "rm -rf out && X=1 pytest -q",
        "lint ${A:-src}",
    ],
)
def test_a_granted_command_may_have_more_arguments(command):
    assert may_run(GRANTS, command)


@pytest.mark.parametrize(
    "added",
    [
        *(f" {operator} touch x" for operator in (";", "&&", "||", "|", "&", "\n", "# note\n")),
        *(" > x", " >> x", " &> x", " < x", " <<EOF\nx\nEOF", " &"),
        *(" $(touch x)", ' "$(touch x)"', " `touch x`", " <(touch x)", " $HOME", " ${A:=b}", " $'\\''; touch x #'"),
        *("s", ";touch x", " 'unclosed", " \\'; touch x; \\'", " \0"),
    ],
)
def test_nothing_else_may_be_added_to_it(added):
    assert not may_run(GRANTS, f"make test{added}")


@pytest.mark.parametrize(
    "command",
    ["", "make", "kata approve", "X=1 make test", "rm -rf out /", "serve & touch x", "check # quickly '\ntouch x\n'"],
)
def test_another_command_is_not_granted(command):
    assert not may_run(GRANTS, command)


@pytest.fixture
def assignment(kata, tmp_path):
    [run] = kata.start()
    output_dir = kata.dir / "scratch/step"
    output_dir.mkdir(parents=True)
    for link, target in {"state": kata.dir, "outside": tmp_path, ".kata/scratch/step/up": kata.dir}.items():
        (kata.root / link).symlink_to(target)
    manifest = SimpleNamespace(run_id=run)
    return SimpleNamespace(project=kata.project(), manifest=manifest, output_dir=output_dir, grants=Grants())


@pytest.mark.parametrize(
    ("path", "is_readable", "is_writable"),
    [
        ("new/folder/a.py", True, True),
        (".gitignore", True, True),
        (".kata/scratch/step/notes.md", True, True),
        (".kata/scratch/other/notes.md", True, False),
        (".kata/scratch/step/up/config.json", True, False),
        ("state/config.json", True, False),
        (".git/hooks/pre-commit", True, False),
        ("vendor/.GIT/config", True, False),
        (".", True, False),
        ("outside/a.py", False, False),
        ("../project-2/a.py", False, False),
        ("~/a.py", False, False),
    ],
)
def test_paths_are_judged_by_where_they_lead(assignment, path, is_readable, is_writable):
    assert (may_read(assignment, path), may_write(assignment, path)) == (is_readable, is_writable)


@pytest.mark.parametrize(
    ("arguments", "is_granted"),
    [
        *((one, True) for one in ("main..HEAD --stat", "HEAD~1 -- src/*.py", "HEAD@{1}", "--output-indicator-new=x")),
        *((one, False) for one in ("--output=a.py", "'--output' a.py", "--out{put,put}=a.py", "--no-index a .env")),
        *((one, False) for one in ("/dev/null .env", "a ~/key", "a src/../../key")),
    ],
)
def test_git_may_not_write_a_file_or_read_one_that_is_not_in_the_repository(arguments, is_granted):
    assert may_run(Grants(commands=("git diff",)), f"git diff {arguments}") == is_granted
