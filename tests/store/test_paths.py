"""Names, stored paths and links stay inside the project."""

import pytest

from support.trial import Trial, work


@pytest.mark.parametrize("name", ["../../x", "a/b", "a\\b", "C:x", "nul", "COM1.txt", "dot.", "é" * 101])
def test_a_name_that_is_not_a_file_name_everywhere_is_refused(kata, name):
    [run] = kata.start()
    file = kata.write("step.json", {"type": name})
    before = kata.snapshot()
    assert kata.error("stage", "start", run, "--flavor", name)["code"] == "not-found"
    assert kata.error("step", "create", "--from-file", file)["code"] == "unsafe-path"
    assert kata.snapshot() == before


@pytest.mark.parametrize("stored", ["../../../outside.md", "..\\..\\..\\outside.md", "../prompts/link.md"])
def test_a_prompt_outside_the_project_is_not_read(kata, stored):
    trial = Trial(kata)
    outside = kata.write("../outside.md", "Not for the prompt.")
    (kata.dir / "prompts/link.md").symlink_to(outside)
    kata.write(".kata/stages/work.json", work(promptTemplate=stored))
    trial.do("run replan")
    assert trial.refused("step next", code=1)["code"] == "unsafe-path"


def test_a_prompt_path_may_use_backslashes(kata):
    kata.write(".kata/prompts/work.md", "Knead it.".encode("utf-16"))
    assert "Knead it." in Trial(kata, work(promptTemplate="..\\prompts\\work.md")).do("step next")["prompt"]


def test_a_log_linked_out_of_the_project_is_not_written(kata):
    trial = Trial(kata)
    outside = kata.write("../outside.jsonl", "")
    (kata.root / trial.path / "usage.jsonl").symlink_to(outside)
    assert trial.refused("usage record", "--input-tokens", 1, "--output-tokens", 1, code=1)["code"] == "unsafe-path"
    assert outside.read_bytes() == b""


def test_an_artifact_linked_out_of_the_project_is_not_copied(kata):
    trial = Trial(kata)
    (kata.root / "notes.md").symlink_to(kata.write("../outside.md", "Not ours."))
    before = kata.snapshot()
    assert trial.refused("artifact record", "--file", kata.root / "notes.md", code=1)["code"] == "unsafe-path"
    assert kata.snapshot() == before
