import select
import socket


def test_demo_shows_a_proof_and_learns_from_a_reviewer_and_from_ci(kata, tmp_path, monkeypatch):
    for variable in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.delenv(f"GIT_{variable}")
    monkeypatch.setenv("KATA_DIR", str(kata.dir))
    before = kata.snapshot()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with socket.create_server(("127.0.0.1", 0)) as service:
        kata.write(tmp_path / "kata/notify.txt", f"json://127.0.0.1:{service.getsockname()[1]}")
        result = kata.process("demo", tmp_path / "show", "--json")
        assert not select.select([service], [], [], 0)[0], "the demo sent a notification"
    assert result.code == 0, result.out
    story = [
        "Proving: test_late.py::Fee.test_late_fee.",
        "sent back. The check lint fails. Changes are asked for by reviewer.",
        "0 of 3",
        "$ kata proposal apply",
        "0% then 100%",
        "Wrote the report",
    ]
    assert sorted(story, key=result.err.index) == story
    assert (len(result.data["proposals"]), result.err.count("sent back")) == (2, 3)
    page = tmp_path / "show" / "report.html"
    assert (result.data["dir"], result.data["report"]) == (str(page.parent.resolve()), str(page.resolve()))
    assert "Merged as delivered" in page.read_text()
    assert kata.snapshot() == before
    assert not (tmp_path / "state").exists()


def test_demo_refuses_a_folder_that_holds_files(bare):
    bare.write("mine.txt", "keep")
    assert "not empty" in bare.error("demo", ".")["message"]
    assert [path.name for path in bare.root.iterdir()] == ["mine.txt"]
