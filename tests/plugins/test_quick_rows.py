import json

import pytest
from hypothesis import example, given, settings, strategies as st

from kata import Decision, RunFolder
from kata.models.base import STAGES
from kata_plugins.run_summary.api import decision_rows
from kata_plugins.run_summary.quick import checker

GOOD = {
    "id": "1",
    "stageCategory": "build",
    "decisionType": "a",
    "selection": "b",
    "confidence": 1,
    "decidedAt": "2026-01-01T00:00:00.000Z",
}
KEYS = [key for name, field in Decision.model_fields.items() for key in (name, field.alias)]
NEAR = ["", " ", "Build", "plan", "0.5", "\ud800", "2026-01-01T00:00:00", "2026-01-01 02:00:00+02:00", -0.1, 1.1, 2**70]
VALUES = st.recursive(
    st.sampled_from(NEAR) | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


def fields(rows):
    return [{name: getattr(row, name) for name in Decision.model_fields} for row in rows]


def agrees_with_the_model(line):
    found = checker(Decision, STAGES)([line])
    assert found is None or fields(found) == fields([Decision.model_validate_json(line)])
    return found is not None


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(KEYS), VALUES)
@example("context", json.loads('{"a":' * 300 + "1" + "}" * 300))
def test_line_that_is_accepted_is_one_that_the_model_reads_alike(key, value):
    agrees_with_the_model(json.dumps(GOOD | {key: value}).encode())


@pytest.mark.parametrize("key", sorted(set(KEYS)))
def test_values_at_the_edge_of_each_rule_are_judged_as_the_model_does(key):
    for value in (*NEAR, None, True, 0, [], [1], {}, float("nan")):
        agrees_with_the_model(json.dumps(GOOD | {key: value}).encode())
    without = {other: value for other, value in GOOD.items() if other != key}
    assert agrees_with_the_model(json.dumps(without).encode()) == (key not in GOOD)


@pytest.mark.parametrize("ending", [b"} {}", b',"reasoning":"\xff"}', b',"context":{"a":1e999}}', b""])
def test_what_is_not_one_json_object_is_refused(ending):
    assert checker(Decision, STAGES)([json.dumps(GOOD).encode()[:-1] + ending]) is None


def test_what_kata_writes_is_accepted(kata):
    [run] = kata.start()
    details = ["--context", '{"files": [{"path": "é", "size": 1.5}]}', "--options", '["b"]', "--confidence", "0.1"]
    kata.json("decision", "record", run, "--type", "a", "--selected", "b", *details)
    assert agrees_with_the_model(RunFolder(kata.dir / "runs" / run).decision_log.read_bytes())


@pytest.mark.parametrize("length", [1, 1000])
def test_lines_that_are_refused_are_read_one_by_one(kata, recwarn, length):
    [run] = kata.start()
    kata.json("decision", "record", run, "--type", "a", "--selected", "b")
    folder = RunFolder(kata.dir / "runs" / run)
    good = folder.decision_log.read_text()
    faults = [('"confidence":1', '"confidence":7'), ('"selection"', '"chosen"'), ('"build"', '"biuld"'), ('Z"', '"')]
    forgiven = [('"build"', '"Build"'), ('"confidence":1', '"confidence":"0.5"'), ('"options"', '"extra"')]
    folder.decision_log.write_text(good * length + "".join(good.replace(*change) for change in faults + forgiven))
    quick = list(decision_rows(folder))
    assert (len(quick), len(recwarn)) == (length + 3, 4)
    assert f"line {length + 1}," in str(recwarn[0].message)
    assert fields(quick) == fields(folder.decisions())
