import os
import re
import shutil
from pathlib import Path

import pytest

from kata.store import disk
from support.plugins import add_file
from support.trial import Trial

STAGE = "stages/build/state.json"
FLAVOR = "stages/build/flavors/main"


@pytest.fixture
def trial(kata):
    """A healthy run with a decision and an artifact."""
    trial = Trial(kata, {"type": "work", "artifacts": [{"name": "notes"}]})
    trial.decide(0.9)
    trial.record("notes.md")
    trial.dir = kata.root / trial.path
    [trial.cycle_file] = kata.dir.glob("cycles/*.json")
    return trial


def faults(kata, *args):
    result = kata("--json", "doctor", *args)
    assert (result.code, result.data["ok"]) == (1, False), result.out
    return [found for found in result.data["findings"] if found["severity"] == "fault" and not found["fixed"]]


def repaired(kata, file):
    """Show that only `--fix` writes, that it keeps the old file, and that nothing is left to find."""
    before, old = kata.snapshot(), file.read_bytes()
    assert [(found["file"], found["fixable"]) for found in faults(kata)] == [(str(file), True)]
    assert kata.snapshot() == before
    [found] = kata.json("doctor", "--fix")["findings"]
    assert Path(found["backup"]).read_bytes() == old
    assert kata.json("doctor")["findings"] == []


def left_alone(kata):
    """The text of the faults, none of which `--fix` may touch."""
    before = kata.snapshot()
    found = faults(kata, "--fix")
    assert kata.snapshot() == before
    return "\n".join(f"{one['file']}: {one['problem']}" for one in found)


def test_a_whole_cycle_leaves_nothing_to_find(kata):
    kata.finish(kata.start("One", "Two")[0])
    kata.json("cooldown", "latest")
    assert kata("doctor").out == "No faults.\n"


def test_fix_fills_in_every_missing_run_id_and_keeps_the_first_file(kata):
    runs = kata.start("One", "Two")
    [file] = kata.dir.glob("cycles/*.json")
    cycle = kata.read(file) | {"theirs": 1}
    for bet in cycle["bets"]:
        del bet["runId"]
    old = kata.write(file, cycle).read_bytes()
    assert "`kata doctor --fix` repairs this" in kata("doctor").out
    first, _ = kata.json("doctor", "--fix")["findings"]
    assert Path(first["backup"]).read_bytes() == old
    assert ([bet["runId"] for bet in kata.read(file)["bets"]], kata.read(file)["theirs"]) == (runs, 1)


@pytest.mark.parametrize("extra", [b'{"id":"a","context":{}', b'{"id":"\xe6\x97', b"=======\n", None])
def test_fix_drops_a_torn_or_repeated_line(kata, trial, extra):
    log = trial.dir / "decisions.jsonl"
    whole = log.read_bytes()
    log.write_bytes(whole + (extra or whole))
    repaired(kata, log)
    assert log.read_bytes() == whole


@pytest.mark.parametrize("line", [b'{"id":"caf\xe9"}', b'{"id":"a","id":"b"}', b'{"id":"a",}', b'{"id":"a"}'])
def test_fix_keeps_a_whole_line_that_a_person_could_correct(kata, trial, line):
    log = trial.dir / "decisions.jsonl"
    log.write_bytes(log.read_bytes() + line + b"\n")
    assert "decisions.jsonl: Line 2" in left_alone(kata)


def test_fix_does_not_forget_a_decision_whose_line_is_damaged(kata, trial):
    log = trial.dir / "decisions.jsonl"
    log.write_bytes(log.read_bytes().replace(b"library", b"caf\xe9"))
    assert "decisions.jsonl: Line 1" in left_alone(kata)


@pytest.mark.parametrize("name", ["run.json", STAGE, f"{FLAVOR}/state.json", "bypasses.jsonl"])
@pytest.mark.parametrize("damage", ["edited", "torn", "deleted"])
def test_fix_writes_a_stale_view_again(kata, trial, name, damage):
    kata.project().decisions.record(trial.id, decision_type="db", selection="b", confidence=0.1, yolo=True)
    file = trial.dir / name
    whole = file.read_bytes()
    if damage == "deleted":
        file.unlink()
        assert [(found["file"], found["fixed"]) for found in kata.json("doctor", "--fix")["findings"]] == [
            (str(file), True)
        ]
    else:
        edited = re.sub(rb'"(running|pending|yolo)"', b'"force"' if "bypass" in name else b'"completed"', whole)
        file.write_bytes(edited if damage == "edited" else b'{"a": ')
        repaired(kata, file)
    assert file.read_bytes() == whole


def test_fix_lists_a_decision_that_the_stages_view_missed(kata, trial):
    state = trial.stage
    missed = trial.decide(0.9)["id"]
    repaired(kata, kata.write(trial.dir / STAGE, state))
    assert trial.stage["decisions"][-1] == missed


def test_a_malformed_event_is_a_fault_and_no_view_is_written_from_that_log(kata, trial):
    log = trial.dir / "events.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"stepNumber":1', b'"stepNumber":9'))
    assert re.fullmatch(rf"{re.escape(str(log))}: Event \S+ is malformed\.", left_alone(kata))


def test_a_run_that_has_lost_its_events_is_not_rebuilt_from_its_views(kata, trial):
    (trial.dir / "events.jsonl").unlink()
    assert "events.jsonl" in left_alone(kata)


def test_a_step_that_the_runs_plan_has_is_not_missed_when_its_file_is_deleted(kata, trial):
    (kata.dir / "stages/work.json").unlink()
    assert "still to do" not in left_alone(kata)


def test_fix_completes_a_flavors_index(kata, trial):
    index = kata.write(trial.dir / FLAVOR / "artifact-index.jsonl", "")
    repaired(kata, index)
    assert index.read_bytes() == (trial.dir / "artifact-index.jsonl").read_bytes()


def test_fix_never_adds_to_the_index_that_gates_read(kata, trial):
    kata.write(trial.dir / "artifact-index.jsonl", "")
    assert "is not in the run's index" in left_alone(kata)


@pytest.mark.parametrize(
    "name",
    [
        "config.json",
        "stages/work.json",
        "flavors/build.main.json",
        "katas/broken.json",
        "cycles/{cycle}",
        "cooldowns/{cycle}",
        "knowledge/learnings/broken.json",
    ],
)
def test_a_file_that_does_not_parse_is_named_and_kept(kata, trial, name):
    file = kata.write(kata.dir / name.format(run=trial.id, cycle=trial.cycle_file.name), '{"a": ')
    assert f"Cannot read {file}" in left_alone(kata)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("runs/*", "which is missing"),
        ("cycles/*.json", "that cycle is gone"),
        (f"runs/*/{FLAVOR}/artifacts/*", "notes.md, which is missing"),
        ("prompts", "Its prompt"),
    ],
)
def test_a_reference_to_something_deleted_is_a_fault(kata, trial, pattern, expected):
    [path] = kata.dir.glob(pattern)
    (shutil.rmtree if path.is_dir() else os.remove)(path)
    assert expected in left_alone(kata)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"flavors": {"default": {"build": "gone"}}}, "flavor 'gone'"),
        ({"plugins": {"required": ["gone"]}}, "plugin 'gone'"),
    ],
)
def test_a_config_that_names_something_absent_is_a_fault(kata, settings, expected):
    kata.write(".kata/config.json", settings)
    assert expected in left_alone(kata)


def test_a_broken_plugin_is_a_note_until_it_is_trusted(kata):
    add_file(kata, "rules", "raise RuntimeError('boom')", trust=False)
    assert {found["severity"] for found in kata.json("doctor")["findings"]} == {"note"}
    kata.json("plugins", "trust")
    assert "boom" in left_alone(kata)


def test_fix_restores_git_files_and_removes_only_old_temporary_files(kata):
    ignore = kata.dir / ".gitignore"
    text = ignore.read_text()
    ignore.unlink()
    old, young = (kata.write(f".kata/stages/.{name}.kata-tmp", "x") for name in ("old", "young"))
    os.utime(old, (0, 0))
    kata.json("doctor", "--fix")
    assert (ignore.read_text(), old.exists(), young.exists()) == (text, False, True)


def test_fix_finishes_an_interrupted_command(kata, trial, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(disk, "append", killed)
        kata.project().decisions.record(trial.id, decision_type="db", selection="b")
    assert [found["problem"] for found in faults(kata)] == ["A command was interrupted."]
    assert [found["fixed"] for found in kata.json("doctor", "--fix")["findings"]] == [True]
    assert [decision["selection"] for decision in trial.do("run status")["decisions"]] == ["a", "b"]


def test_a_check_that_fails_is_a_fault_and_the_others_still_run(kata, trial):
    add_file(kata, "checks", "@hookimpl\ndef kata_doctor_checks(): 1 / 0")
    (trial.dir / FLAVOR / "artifacts/notes.md").unlink()
    found = left_alone(kata)
    assert "'checks' in kata_doctor_checks: ZeroDivisionError" in found
    assert "notes.md, which is missing" in found


def test_doctor_without_its_checks_does_not_say_that_all_is_well(kata):
    kata.write(".kata/config.json", {"plugins": {"disabled": ["kata-doctor"]}})
    assert "No active plugin makes doctor's checks" in left_alone(kata)


@pytest.mark.parametrize(("file", "repair"), [("../code.py", "lambda: 'new'"), ("config.json", "lambda: 1 / 0")])
def test_a_repair_that_fails_or_reaches_out_of_the_state_changes_nothing(kata, file, repair):
    code = kata.write("code.py", "old")
    problem = f"Problem(file=project.kata_dir / {file!r}, text='Wrong.', repair={repair})"
    add_file(kata, "checks", f"from kata import Problem\n@hookimpl\ndef kata_doctor_checks(project): return {problem}")
    assert "Its repair failed" in left_alone(kata)
    assert code.read_text() == "old"
