import pytest


@pytest.fixture
def spare(kata):
    kata.define("spare", {"type": "tidy", "artifacts": [{"name": "notes"}]})
    return kata


@pytest.mark.parametrize("word", ["delete", "wasure"])
def test_a_flavor_and_then_its_step_are_deleted_and_can_be_brought_back(spare, word):
    before = spare.project().method.texts()
    entries = [spare.json("flavor", word, "spare"), spare.json("step", word, "tidy")]
    assert set(before) - set(spare.project().method.texts()) == {"flavors/build.spare.json", "stages/tidy.json"}
    assert "tidy" in spare.error("method", "revert", entries[0]["id"])["message"]
    for entry in reversed(entries):
        spare.json("method", "revert", entry["id"])
    assert spare.project().method.texts() == before


@pytest.mark.parametrize(
    ("kind", "name", "user"),
    [("step", "tidy", "flavor spare"), ("flavor", "fix", "Kata bug-fix"), ("flavor", "pitch", "flavors.default")],
)
def test_what_is_needed_is_not_deleted(spare, kind, name, user):
    before = spare.snapshot()
    assert user in spare.error(kind, "delete", name)["message"]
    assert spare.snapshot() == before


def test_an_open_run_is_finished_by_its_plan_after_its_flavor_and_step_are_deleted(spare):
    [run] = spare.start()
    spare.json("stage", "start", run, "--flavor", "spare")
    spare.json("flavor", "delete", "spare")
    spare.json("step", "delete", "tidy")
    assert spare.json("step", "next", run)["step"] == "tidy"
    assert spare.finish(run)["status"] == "complete"


def test_an_agent_may_not_delete(spare, monkeypatch):
    monkeypatch.setenv("KATA_RUN", "any")
    assert spare.error("flavor", "delete", "spare", code=3)["code"] == "human-required"
    assert (spare.dir / "flavors/build.spare.json").exists()
