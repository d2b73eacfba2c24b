import select
import socket


def test_demo_shows_a_failing_gate_a_review_that_sends_work_back_and_both_reports(kata, tmp_path, monkeypatch):
    for variable in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.delenv(f"GIT_{variable}")
    monkeypatch.setenv("KATA_DIR", str(kata.dir))
    before = kata.snapshot()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as service:
        kata.write(tmp_path / "kata/notify.txt", f"json://127.0.0.1:{service.getsockname()[1]}")
        result = kata.process("demo", tmp_path / "show", "--json")
        assert not select.select([service], [], [], 0)[0], "the demo sent a notification"
    assert result.code == 0, result.out
    story = [
        "AssertionError: 2500 != 500",
        "Step write-change is completed",
        "Step inspect-change is blocked",
        "$ kata run rework",
        "in round 2",
        "> A book returned early gets a negative fee.",
        "Step inspect-change is completed",
        "**Complete.**",
        "Round 2. Files changed: 2. Review: ready.",
        "Proposals:",
        "Accepted as bet",
        "Wrote the report",
        "$ kata proposal apply",
        "0 of 4 runs passed quick-change at the first try before it, and 4 of 4 after: better.",
    ]
    assert sorted(story, key=result.err.index) == story
    first, *rest = result.data["proposals"]
    assert (first["description"], first["status"]) == ("Continue: Email overdue reminders", "accepted")
    assert {"run-gap", "dependency", "low-confidence"} <= {proposal["source"] for proposal in rest}
    page = tmp_path / "show" / "report.html"
    assert (result.data["dir"], result.data["report"]) == (str(page.parent.resolve()), str(page.resolve()))
    assert "1 rated: stated 90%, turned out 50%" in page.read_text()
    assert kata.snapshot() == before


def test_demo_refuses_a_folder_that_holds_files(bare):
    bare.write("mine.txt", "keep")
    assert "not empty" in bare.error("demo", ".")["message"]
    assert [path.name for path in bare.root.iterdir()] == ["mine.txt"]
