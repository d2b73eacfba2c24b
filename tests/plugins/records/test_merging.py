"""The rules by which two versions of a record become one."""

import json

from hypothesis import given, settings, strategies as st

from kata_plugins.records.merge import merge_json, merge_logs

TIMES = st.lists(st.integers(0, 9), max_size=5)


def log(side, times):
    return [json.dumps({"id": f"{side}{number}", "at": str(at)}).encode() + b"\n" for number, at in enumerate(times)]


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(TIMES, TIMES, TIMES)
def test_logs_merge_into_each_line_once_and_in_each_sides_order_whatever_the_clocks_said(shared, ours, theirs):
    base = log("base", shared)
    sides = [base + log("ours", ours), base + log("theirs", theirs)]
    old, first, second = (b"".join(lines) for lines in (base, *sides))
    merged = merge_logs(old, first, second)
    lines = merged.splitlines(keepends=True)
    assert sorted(lines) == sorted({*sides[0], *sides[1]})
    assert [[line for line in lines if line in side] for side in sides] == sides
    assert merge_logs(old, first, merged) == merged  # A killed sync is repeated.


def test_a_line_that_one_side_removed_or_corrected_stays_so():
    torn, wrong, right, new = b'{"id":\n', b'{"id":"a","n":1}\n', b'{"id":"a","n":2}\n', b'{"id":"b"}\n'
    sides = (right, torn + wrong + new)
    assert merge_logs(torn + wrong, *sides) == merge_logs(torn + wrong, *reversed(sides)) == right + new


def test_of_two_changes_to_one_field_the_later_stands_but_a_state_never_goes_back():
    base = {"name": "Old", "state": "planning", "updatedAt": "1"}
    early = {"name": "Early", "state": "complete", "updatedAt": "2"}
    late = {"name": "Late", "state": "active", "updatedAt": "3"}
    assert merge_json(base, early, late) == merge_json(base, late, early) == late | {"state": "complete"}


def test_a_bet_that_one_side_removed_stays_if_the_other_started_it():
    base = {"bets": [{"id": "a"}, {"id": "b"}]}
    started = {"bets": [{"id": "a", "runId": "r"}, {"id": "b"}]}
    assert merge_json(base, {"bets": []}, started) == {"bets": [{"id": "a", "runId": "r"}]}
