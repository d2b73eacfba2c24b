import pytest
from release.stored import PROJECTS, unpack
from release.story import converse

from support.scripted import say


@pytest.fixture(params=sorted(path.stem for path in PROJECTS.glob("*.json")))
def old(request, bare):
    unpack(request.param, bare)
    return bare


def findings(old):
    """Return the findings, less the note that suggests the upgrade."""
    found = old.json("doctor")["findings"]
    return [one for one in found if "method upgrade" not in one["hint"]]


def test_doctor_only_suggests_the_upgrade_and_changes_nothing(old):
    before = old.snapshot()
    assert {found["severity"] for found in old.json("doctor")["findings"]} <= {"note"}
    assert findings(old) == []
    assert old.snapshot() == before


def test_a_project_of_the_first_release_is_told_to_upgrade(bare):
    unpack("0.1.0", bare)
    assert any("method upgrade" in found["hint"] for found in bare.json("doctor")["findings"])


def test_finished_cycle_keeps_its_records(old):
    cycles = {cycle.name: cycle.state for cycle in map(old.project().cycles.get, ("First", "Second"))}
    assert cycles == {"First": "complete", "Second": "active"}
    [decision] = old.json("decision", "list", "--cycle", "First")
    assert (decision["selection"], decision["confidence"]) == ("sqlite", 0.8)
    assert [gap["description"] for gap in old.json("gap", "list", "--cycle", "First")] == ["No load test"]
    [learning] = old.json("knowledge", "query", "--category", "search")
    assert learning["content"] == "Index before tuning"
    proposals = {p["source"]: p["status"] for p in old.json("proposal", "list", "--cycle", "First")}
    assert (proposals["unfinished"], proposals["bypass"]) == ("accepted", "dismissed")


def test_a_stored_proposal_about_the_method_does_not_become_a_bet(old):
    [gaps] = [one for one in old.json("proposal", "list", "--cycle", "First") if one["source"] == "run-gap"]
    assert old.error("proposal", "accept", gaps["id"], "--cycle", "Second")["code"] == "about-the-method"
    old.json("proposal", "dismiss", gaps["id"])
    assert old.error("proposal", "accept", gaps["id"], "--cycle", "Second")["code"] == "about-the-method"


def test_usage_ratings_and_bypasses_are_read_again_from_the_logs(old):
    spent = old.json("cycle", "status", "First")["status"]
    assert (spent["tokensUsed"], spent["costUsed"]) == (1500, 0.25)
    search = old.project().cooldowns.run("First", dry_run=True).run_summaries[0]
    assert [(rating.confidence, rating.outcome) for rating in search.ratings] == [(0.8, "good")]
    assert [bypass.kind for bypass in search.bypasses] == ["force", "flavor-skip", "stage-skip"]


def test_stored_cooldown_is_reported(old):
    old.json("report", "First", "--output", old.root / "report.md")
    assert "Flaky suite" in (old.root / "report.md").read_text(encoding="utf-8")


def test_session_goes_on_from_its_last_message(old):
    [session] = old.dir.glob("sessions/*.jsonl")
    _, [request] = converse(old, "And now?", say("The same."), flags=("--resume", session.stem))
    assert [message["role"] for message in request["messages"]] == ["user", "assistant"] * 2 + ["user"]
    assert "Only the method." in str(request["messages"][3])


def test_open_run_finishes_once_its_gates_are_approved_and_frees_the_bet_that_waits(old):
    runs = {bet.description: bet.run_id for bet in old.project().cycles.get("Second").bets}
    assert old.json("step", "next", runs["Import"])["waitingFor"] == "prerequisite"
    unsure, review = old.json("gate", "list")
    assert review["gateId"] == "schema-review"
    for gate in (unsure, review):
        old.json("approve", gate["gateId"])
    assert old.finish(runs["Schema"])["status"] == "complete"
    assert old.json("step", "next", runs["Import"])["waitingFor"] == "stage-start"
    assert findings(old) == []


@pytest.mark.parametrize(("cycle", "bet"), [("First", "Search"), ("Second", "Schema")], ids=["completed", "open"])
def test_a_stored_run_can_be_reworked_and_finished_again(old, cycle, bet):
    [run] = [one.run_id for one in old.project().cycles.get(cycle).bets if one.description == bet]
    for gate in old.json("gate", "list", "--run", run):
        old.json("approve", gate["gateId"])
    old.finish(run)
    folder = old.project().runs.folder(run)
    earlier = list(folder.artifacts())

    assert old.json("run", "rework", run, "--to", "build", "--reason", "Too slow")["round"] == 2
    assert "Too slow" in old.json("step", "next", run)["prompt"]
    assert old.error("step", "complete", run, "--flavor", "draft", code=3)["unmet"][0]["type"] == "artifact-exists"
    for flavor in {"check", "sign"} & set(folder.stage("build").selected_flavors):
        old.json("flavor", "skip", run, flavor, "--reason", "As before")
    assert old.finish(run)["scope"] == "run"
    assert all(folder.file(artifact.file_path).is_file() for artifact in earlier)
    assert len(list(folder.artifacts())) > len(earlier)
    assert findings(old) == []
