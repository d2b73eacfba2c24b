def test_demo_shows_a_gate_failing_then_passing_and_ends_with_the_report(kata, tmp_path, monkeypatch):
    monkeypatch.setenv("KATA_DIR", str(kata.dir))
    before = kata.snapshot()
    result = kata.process("demo", tmp_path / "show", "--json")
    assert result.code == 0, result.out
    story = [
        "AssertionError: 2500 != 500",
        "Step write-change is completed",
        "Proposals:",
        "Accepted as bet",
        "Wrote the report",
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
