"""Input up to each limit is taken, and past it is refused by name."""

import json
import os
import tracemalloc

import pytest

from kata.store import limits
from support.trial import Trial

CONFIG = ".kata/config.json"


def nested(depth):
    return '{"x-a":' * depth + "1" + "}" * depth


def test_a_json_file_over_the_limit_is_refused(kata):
    os.truncate(kata.root / CONFIG, limits.JSON_FILE_BYTES + 1)
    assert "config.json: it is larger than the limit of 32 MiB" in kata.error("status")["message"]


def test_a_large_file_must_be_strict_json(kata):
    text = json.dumps({"x-notes": "n" * limits.RELAXED_JSON_BYTES})
    kata.write(CONFIG, text)
    kata.json("status")
    kata.write(CONFIG, "// ours\n" + text)
    assert "a file over 256 KiB must be strict JSON" in kata.error("status")["message"]


@pytest.mark.parametrize("comment", ["", "// ours\n"])
@pytest.mark.parametrize("depth", [limits.NESTING_DEPTH + 1, 20_000])
def test_nesting_past_the_limit_is_refused(kata, comment, depth):
    kata.write(CONFIG, comment + nested(depth))
    assert "nested more than 64 levels" in kata.error("status")["message"]


def test_nesting_up_to_the_limit_is_read(kata):
    kata.write(CONFIG, nested(limits.NESTING_DEPTH))
    assert kata.project().config.model_extra == json.loads(nested(limits.NESTING_DEPTH))


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--context", json.dumps({"a": "r" * limits.LOG_LINE_BYTES}), "1 MiB"),
        ("--context", nested(limits.NESTING_DEPTH), "64 levels"),
    ],
    ids=["long", "deep"],
)
def test_a_record_that_could_not_be_read_back_is_not_written(kata, option, value, cause):
    trial = Trial(kata)
    before = kata.snapshot()
    arguments = ("--type", "retry", "--selected", "a", "--confidence", 1, option, value)
    assert cause in trial.refused("decision record", *arguments, code=1)["message"]
    assert kata.snapshot() == before


def test_an_overlong_log_line_is_skipped_and_the_next_is_read(kata):
    trial = Trial(kata)
    kata.write(f"{trial.path}/decisions.jsonl", "x" * 3 * limits.LOG_LINE_BYTES + "\n")
    trial.decide(0.9)
    result = kata("--json", "decision", "list", "--run", trial.id)
    assert [decision["confidence"] for decision in result.data] == [0.9]
    [warning] = result.err.splitlines()
    assert warning.endswith("line 1, was skipped: it is longer than the limit of 1 MiB")


def test_an_artifact_over_the_limit_is_refused(kata):
    trial, file = Trial(kata), kata.write("dump.bin", b"")
    os.truncate(file, limits.ARTIFACT_BYTES + 1)
    before = kata.snapshot()
    assert "limit of 32 MiB" in trial.refused("artifact record", "--file", file, code=1)["message"]
    assert kata.snapshot() == before


def test_an_artifact_is_copied_without_being_held_in_memory(kata):
    trial, file, size = Trial(kata), kata.write("dump.bin", b""), 24 * limits.MIB
    os.truncate(file, size)
    tracemalloc.start()
    try:
        entry = trial.do("artifact record", "--file", file)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (kata.root / trial.path / entry["filePath"]).stat().st_size == size
    assert peak < size / 2
