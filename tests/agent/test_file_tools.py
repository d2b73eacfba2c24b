import asyncio
import os

import pytest

from support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def edit(bench, old, new):
    return bench.run("edit", file_path="f", old_string=old, new_string=new)


def test_read_numbers_a_page_and_says_where_to_continue(bench):
    path = bench.file("f", b"a\r\nb\r\nc\r\nd\r\n")
    result = bench.run("read", file_path="f", offset=2, limit=2)
    assert result.text == "2\tb\n3\tc\n[1 more lines. Continue with offset=4.]"
    assert result.metadata == {"read": str(path)}
    assert "the file has 4 lines" in bench.run("read", file_path="f", offset=5).text


@pytest.mark.parametrize(
    ("line", "following"),
    [(b"x\n", 2001), (b"x" * 20_000 + b"\n", 3), (b"x" * 60_000 + b"\n", 2)],
    ids=["lines", "bytes", "one long line"],
)
def test_read_keeps_to_the_size_limits(bench, line, following):
    bench.file("f", line * (following + 5))
    text = bench.run("read", file_path="f", limit=9999).text
    assert text.endswith(f"offset={following}.]")
    assert len(text) < 52_000


@pytest.mark.parametrize(("name", "content"), [("a.PNG", b"text"), ("a", b"some text\0"), ("a", b"\x01\xffabc")])
def test_binary_files_are_refused(bench, name, content):
    bench.file(name, content)
    assert bench.run("read", file_path=name).text.endswith("is a binary file.")


def test_svg_and_non_ascii_text_are_read(bench):
    bench.file("a.svg", ("型" * 2000).encode())
    assert bench.run("read", file_path="a.svg").text == "1\t" + "型" * 2000


def test_a_named_pipe_is_refused_without_waiting(bench):
    os.mkfifo(bench.root / "f")
    assert "not a regular file" in bench.run("read", file_path="f").text


def test_write_makes_folders_and_shows_the_diff_for_approval(bench):
    result = bench.run("write", file_path="a/b/f", content="é\n")
    path = bench.root / "a/b/f"
    assert (result.text, result.metadata["changed"]) == ("Wrote 3 bytes to a/b/f.", str(path))
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == "é\n".encode()
    (action,) = bench.asked
    assert (action.permission, action.path, action.writes) == ("write", path, True)
    assert action.preview.endswith("+é\n")


def test_edit_returns_a_diff_with_four_lines_of_context(bench):
    bench.seen("f", "\n".join("abcdefghijk").encode())
    assert edit(bench, "f", "F").text == "--- f\n+++ f\n@@ -2,9 +2,9 @@\n b\n c\n d\n e\n-f\n+F\n g\n h\n i\n j\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\r\nd\n", "c\n", "x\ny\n", b"a\r\nb\nx\r\ny\r\nd\n"),
        (b"caf\xe9 au lait\nb", "b", "c", b"caf\xe9 au lait\nc"),
        (b"  a \n  b\nc\n", "a\nb", "  x", b"  x\nc\n"),
        (b"  a \n  b\nc\n", "a\nb\n", "", b"c\n"),
        (b"if a:\n  total = price * count\nend\nz", "if a:\n  total = price * cont\nend", "x", b"x\nz"),
    ],
    ids=["mixed endings", "not UTF-8", "trimmed lines", "whole lines", "close block"],
)
def test_edit_changes_only_the_match(bench, before, old, new, after):
    path = bench.seen("f", before)
    edit(bench, old, new)
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("content", "old", "complaint"),
    [
        (b"aaa", "aa", "more than once"),
        (b" a\n b\n  a\n  b\n", "a\nb", "lines 1 and 3"),
        (b"{\ntotal = price * count\n}\n" * 2, "{\ntotal = price * cont\n}", "more than once"),
        (b"{\ntotal = price * count\n}\n", "{\ntotal = price + taxes\n}", "not found"),
        (b"a\n\nb\n", "  ", "not found"),
    ],
)
def test_an_uncertain_edit_writes_nothing(bench, content, old, complaint):
    path = bench.seen("f", content)
    assert complaint in edit(bench, old, "x").text
    assert path.read_bytes() == content


each_change = pytest.mark.parametrize(
    ("tool", "arguments"), [("edit", {"old_string": "a\nb", "new_string": "x\ny"}), ("write", {"content": "x\ny\n"})]
)


@each_change
def test_a_change_keeps_crlf_the_bom_the_mode_and_a_link(bench, tool, arguments):
    path = bench.seen("real", b"\xef\xbb\xbfa\r\nb\r\n")
    path.chmod(0o751)
    (bench.root / "f").symlink_to(path)
    bench.run(tool, file_path="f", **arguments)
    assert path.read_bytes() == b"\xef\xbb\xbfx\r\ny\r\n"
    assert path.stat().st_mode & 0o777 == 0o751
    assert (bench.root / "f").is_symlink()


@each_change
@pytest.mark.parametrize("during_approval", [False, True])
def test_stale_content_is_not_overwritten(bench, tool, arguments, during_approval):
    path = bench.seen("f", b"a\nb\n")
    bench.while_asking = lambda: path.write_text("a\nb\ntheirs")
    if not during_approval:
        bench.while_asking()
    assert "has changed since it was read" in bench.run(tool, file_path="f", **arguments).text
    assert path.read_text() == "a\nb\ntheirs"


@each_change
def test_an_unread_file_is_not_overwritten(bench, tool, arguments):
    path = bench.file("f", b"a\nb\n")
    assert "Read it first" in bench.run(tool, file_path="f", **arguments).text
    assert bench.asked[0].preview.startswith("Nothing will be written")
    assert path.read_text() == "a\nb\n"


def test_a_folder_that_becomes_a_link_during_approval_is_not_written_to(bench):
    (other := bench.root / "other").mkdir()
    bench.while_asking = lambda: (bench.root / "a").symlink_to(other)
    assert "leads somewhere else" in bench.run("write", file_path="a/f", content="x").text
    assert list(other.iterdir()) == []


def test_simultaneous_edits_queue_up_and_all_land(bench):
    path = bench.seen("f", b"a b c")

    async def all_at_once():
        await asyncio.gather(*(bench.call("edit", file_path="f", old_string=s, new_string=s.upper()) for s in "abc"))

    asyncio.run(all_at_once())
    assert path.read_text() == "A B C"


@pytest.mark.parametrize("tool", ["read", "write", "edit", "ls", "glob", "grep"])
@pytest.mark.parametrize("name", ["f", "missing"])
def test_a_refused_call_reveals_and_changes_nothing(bench, tool, name):
    path = bench.seen("f", b"a")
    bench.denied = lambda action: action.permission == tool
    result = bench.run(tool, file_path=name, path=name, pattern="a", content="b", old_string="a", new_string="b")
    assert (result.text, result.metadata) == ("Denied.", {"refusedBy": "rule"})
    assert (list(bench.root.iterdir()), path.read_text()) == ([path], "a")


def test_ls_sorts_marks_folders_and_stops_at_500(bench):
    for name in ["B/f", "a", *(f"c{n:03}" for n in range(500))]:
        bench.file(name)
    lines = bench.run("ls", path=".").text.splitlines()
    assert lines[:3] == ["a", "B/", "c000"]
    assert lines[499:] == ["c497", "[2 more entries. Use glob to narrow them.]"]
