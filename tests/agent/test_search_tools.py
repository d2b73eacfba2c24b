import os
import shutil

import pytest

from support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


needs_ripgrep = pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")


@pytest.mark.parametrize("tool", ["glob", "grep"])
def test_without_ripgrep_a_search_says_how_to_get_it(bench, tool):
    bench.env["PATH"] = str(bench.root)
    result = bench.run(tool, pattern="a")
    assert result.is_error
    assert "apt install ripgrep" in result.text


@needs_ripgrep
def test_glob_gives_the_newest_100(bench):
    for n in range(102):
        os.utime(bench.file(f"src/{n}.py"), (n, n))
    bench.file("src/other.txt")
    *paths, notice = bench.run("glob", pattern="src/*.py").text.splitlines()
    assert paths == [f"src/{n}.py" for n in range(101, 1, -1)]
    assert notice.startswith("[2 more files")


@needs_ripgrep
def test_searches_leave_out_denied_ignored_and_linked_files_and_the_users_config(bench):
    for name in (".hidden", "secret", "built/a", ".git/a"):
        bench.file(name, b"word\n")
    bench.file(".git/info/exclude", b"built\n")
    (bench.root / "link").symlink_to("secret")
    bench.env["RIPGREP_CONFIG_PATH"] = str(bench.file(".git/rc", b"--follow\n--no-ignore\n"))
    bench.denied = lambda action: (action.permission, action.path) == ("read", bench.root / "secret")
    assert bench.run("glob", pattern="*").text == ".hidden"
    assert bench.run("grep", pattern="word").text == ".hidden:1:word"
    assert bench.run("grep", pattern="word", include="*").text == ".hidden:1:word"
    assert bench.run("grep", pattern="word", path="link").text == "No matches."


@needs_ripgrep
def test_grep_takes_a_filter_a_case_flag_and_context(bench):
    for name in ("a.py", "a.txt"):
        bench.file(name, b"one\r\n--Two\r\ncaf\xe9\r\nfour\r\n")
    result = bench.run("grep", pattern="--t.o$", include="*.py", ignore_case=True, context=1)
    assert result.text == "a.py-1-one\na.py:2:--Two\na.py-3-caf\ufffd"


@needs_ripgrep
def test_grep_stops_at_100_lines_of_2000_characters(bench):
    bench.file("f", b"x" * 200_000 + b"\n" + b"x\n" * 5000)
    lines = bench.run("grep", pattern="^x", path="f").text.splitlines()
    assert lines[0] == f"f:1:{'x' * 2000} [cut]"
    assert lines[99:] == ["f:100:x", "[Only the first 100 lines are shown. Narrow the search.]"]


@needs_ripgrep
@pytest.mark.parametrize("tool", ["glob", "grep"])
def test_a_malformed_pattern_is_explained(bench, tool):
    result = bench.run(tool, pattern="[a")
    assert result.is_error
    assert "unclosed character class" in result.text


@needs_ripgrep
def test_gitignore_counts_outside_a_repository_but_not_from_above_one(bench):
    bench.file(".gitignore", b"*.log\n")
    for name in ("a.log", "repo/b.log", "repo/.git/HEAD"):
        bench.file(name, b"word\n")
    assert "a.log" not in bench.run("glob", pattern="*").text + bench.run("grep", pattern="word").text
    assert bench.run("glob", pattern="*.log", path="repo").text == "repo/b.log"


@needs_ripgrep
def test_an_absolute_glob_matches_within_the_folder_and_is_explained_outside_it(bench):
    for name in ("a.py", "src/b.py"):
        bench.file(name, b"word\n")
    assert bench.run("glob", pattern=f"{bench.root}/*.py").text == "a.py"
    assert bench.run("glob", pattern="/src/*.py").text == "src/b.py"
    assert bench.run("grep", pattern="word", include=f"{bench.root}/src/**").text == "src/b.py:1:word"
    assert "Give the folder as `path`" in bench.run("glob", pattern=f"{bench.root}/*.py", path="src").text
