"""A run's logs and state files after a crash, a merge or an edit."""

import json

import pytest

from support.trial import Trial


@pytest.fixture
def trial(kata):
    return Trial(kata)


def decisions(trial):
    result = trial.kata("--json", "decision", "list", "--run", trial.id)
    return [decision["confidence"] for decision in result.data], result.err


def edit_log(trial, edit):
    log = trial.kata.root / trial.path / "decisions.jsonl"
    log.write_bytes(edit(log.read_bytes()))
    return log


def test_a_torn_line_is_reported_and_kept_and_spoils_no_later_one(trial):
    trial.decide(0.8)
    log = edit_log(trial, lambda line: line + b'{"id":"torn","sta')
    trial.decide(0.9)
    found, warning = decisions(trial)
    assert found == [0.8, 0.9]
    assert f"{log}, line 2, was skipped" in warning
    assert log.read_bytes().splitlines()[1] == b'{"id":"torn","sta'


@pytest.mark.parametrize(
    "edit",
    [
        bytes.rstrip,
        lambda line: b"\xef\xbb\xbf" + line.replace(b"\n", b"\r\n\r\n"),
        lambda line: line.replace(b":0.8", b':"0.8"').replace(b'"build"', b'"Build"'),
    ],
    ids=["no final newline", "bom and blank lines", "quoted number"],
)
def test_an_edited_log_reads_whole_with_no_warning(trial, edit):
    trial.decide(0.8)
    edit_log(trial, edit)
    trial.decide(0.9)
    assert decisions(trial) == ([0.8, 0.9], "")


def test_true_is_not_a_confidence(trial):
    trial.decide(0.8)
    edit_log(trial, lambda line: line.replace(b":0.8", b":true"))
    found, warning = decisions(trial)
    assert found == []
    assert "`confidence`: should be a valid number" in warning


@pytest.mark.parametrize("values", [[0.6] * 10, [0.6, 0.7, 0.4, 0.7]])
def test_a_mean_of_exactly_the_threshold_is_not_low(trial, values):
    trial.configure(execution={"confidenceThreshold": 0})
    for value in values:
        trial.decide(value)
    cooldown = trial.kata.json("cooldown", "latest")
    assert cooldown["runSummaries"][0]["avgConfidence"] == 0.6
    assert "low-confidence" not in [proposal["source"] for proposal in cooldown["proposals"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('{\n<<<<<<< HEAD\n"gaps": []\n=======\n>>>>>>> topic\n}', "merge conflict at line 2"),
        (
            '{"category": "build", "pendingGate": {"gateId": "a", "gate_id": "b", "gateType": "t", "requiredBy": ""}}',
            "`pendingGate.gateId` is given in two spellings",
        ),
    ],
)
def test_a_damaged_state_of_an_old_run_stops_it_but_not_the_cooldown(kata, content, cause):
    broken, whole = kata.start("Broken", "Whole")
    kata.make_old(broken)
    path = kata.write(f".kata/runs/{broken}/stages/build/state.json", content)
    before = kata.snapshot()
    for command in (["step", "next", broken], ["gap", "record", broken, "A gap", "--severity", "low"]):
        message = kata.error(*command)["message"]
        assert str(path) in message
        assert cause in message
    assert kata.snapshot() == before
    result = kata("--json", "cooldown", "latest")
    assert [summary["runId"] for summary in result.data["runSummaries"]] == [whole]
    assert cause in result.err


def test_a_null_and_a_time_with_an_offset_are_read(trial):
    trial.kata.make_old(trial.id, startedAt="2026-03-01T09:30:00-05:00", completedAt=None)
    assert trial.do("run status")["run"]["startedAt"] == "2026-03-01T14:30:00.000Z"


def test_unknown_keys_survive_every_rewrite_at_every_depth(trial):
    kata, ours = trial.kata, {"owner": "équipe", "reviewed_by": None, "sizes": [1, 2.5]}
    trial.do("gap record", "No linter", "--severity", "low")
    kata.make_old(trial.id)
    [cycle] = (kata.dir / "cycles").glob("*.json")
    stage, flavor = f"{trial.path}/stages/build/state.json", f"{trial.path}/stages/build/flavors/main/state.json"
    places = [(cycle,), (cycle, "budget"), (cycle, "bets", 0), (cycle, "bets", 0, "kata"), (f"{trial.path}/run.json",)]
    places += [(stage,), (stage, "gaps", 0), (flavor,), (flavor, "steps", 0)]

    def inside(data, keys):
        return inside(data[keys[0]], keys[1:]) if keys else data

    for file, *keys in places:
        inside(data := kata.read(file), keys)["team"] = ours
        kata.write(file, json.dumps(data))
    kata.json("cycle", "update", "latest", "--budget", 500)
    kata.json("cycle", "update-bet", kata.read(cycle)["bets"][0]["id"], "--appetite", 30)
    trial.decide(0.1)
    trial.approve()
    trial.record("notes.md")
    kata.finish(trial.id)
    assert kata.json("cooldown", "latest")["report"]["completionRate"] == 100
    assert [place for place in places if inside(kata.read(place[0]), place[1:]).get("team") != ours] == []
