import subprocess

import pytest

from kata import Blocked, GateChecked, KataWarning, RunFolder
from support.cli import HUMAN, exists, gate, git, passes
from support.plugins import add_file, plugin
from support.trial import FORCE, Trial, work


def events(trial, *types):
    return [event for event in trial.do("run events") if event["type"] in types or not types]


def tries(kata):
    [summary] = kata.json("cooldown", "latest", "--dry-run")["runSummaries"]
    return [(step["step"], step["stepNumber"], step["tries"]) for step in summary["stepTries"]]


def test_a_run_tells_its_whole_story_in_order(kata):
    trial = Trial(kata, work(exit=gate(exists("notes"), HUMAN)))
    trial.refused("step complete")
    trial.record("notes.md")
    trial.refused("step complete")
    trial.approve()
    trial.do("step complete")
    trial.do("stage complete")
    assert [(event["type"], event.get("passed")) for event in events(trial)] == [
        ("run-started", None),
        ("run-placed", None),
        ("run-planned", None),
        ("stage-started", None),
        ("flavor-selected", None),
        ("step-started", None),
        ("gate-checked", False),
        ("artifact-recorded", None),
        ("gate-checked", False),
        ("gate-raised", None),
        ("gate-approved", None),
        ("gate-checked", True),
        ("step-completed", None),
        ("stage-completed", None),
        ("run-completed", None),
    ]
    [done] = events(trial, "step-completed")
    place = {"runId": trial.id, "actor": "human", "stage": "build", "flavor": "main", "step": "work", "stepNumber": 1}
    assert place.items() <= done.items()
    assert "The exit gate blocked. artifact-exists: The run has no file" in kata("run", "events", trial.id).out
    # The check after the approval is of the same work.
    assert tries(kata) == [("work", 1, 2)]


def test_every_check_is_kept_with_its_commands_and_the_tree_that_it_saw(kata):
    git(kata.root, "init", "-q")
    trial = Trial(kata, work(exit=gate(passes("test -e fixed"))))
    for _ in range(2):
        trial.refused("step complete")
    kata.write("fixed", "")
    trial.do("step complete")
    checks = [event for event in RunFolder(kata.root / trial.path).events() if isinstance(event, GateChecked)]
    facts = [check.conditions[0].facts for check in checks]
    assert [(fact["command"], fact["exitCode"]) for fact in facts] == [("test -e fixed", code) for code in (1, 1, 0)]
    assert all(fact["durationMs"] >= 0 for fact in facts)
    assert checks[0].tree == checks[1].tree != checks[2].tree is not None


def test_a_check_outside_git_names_no_tree(kata):
    trial = Trial(kata)
    trial.do("step complete")
    assert ["tree" in check for check in events(trial, "gate-checked")] == [False]


def test_tries_are_counted_for_each_occurrence_of_a_step(kata):
    trial = Trial(kata, work(exit=gate(passes("test -e green"))), twice=True)
    trial.refused("step complete")
    kata.write("green", "")
    trial.do("step complete")
    trial.do("step complete")
    assert tries(kata) == [("work", 1, 2), ("work", 2, 1)]


def test_each_way_round_a_gate_and_a_failure_is_an_event(kata):
    trial = Trial(kata, work(exit=gate(passes("false"))), stages="build,review")
    trial.decide(0.1, "--yolo")
    trial.do("step complete", *FORCE)
    trial.do("flavor skip", "--reason", "Enough")
    trial.do("stage skip", "--stage", "review", "--reason", "Needless")
    trial.do("run fail", "--reason", "Out of time")
    assert [event["bypass"] for event in events(trial, "bypass")] == trial.do("run status")["bypasses"]
    assert len(trial.bypasses) == 4
    assert [event["reason"] for event in events(trial, "run-failed")] == ["Out of time"]


def test_a_command_that_changes_nothing_adds_no_event(kata):
    trial = Trial(kata)
    trial.do("gate set", "--gate-id", "legal")
    before = events(trial)
    trial.do("gate set", "--gate-id", "legal")
    trial.do("stage start")
    trial.do("step next")
    trial.refused("step complete")
    assert events(trial) == before


def test_an_agent_is_known_by_its_variable_or_its_flag(kata, monkeypatch):
    trial = Trial(kata)
    trial.decide(0.1)
    kata.json("approve", trial.gates[0], "--agent")
    monkeypatch.setenv("KATA_RUN", trial.id)
    trial.do("step start")
    found = events(trial, "gate-raised", "gate-approved", "step-started")
    assert [event["actor"] for event in found] == ["human", "agent", "agent"]


def test_the_driver_records_each_attempt(kata):
    trial = Trial(kata, work(exit=gate(passes("false"))))
    worker = "sh -c 'test -e tried || { touch tried; exit 7; }'"
    trial.refused("run drive", "--exec", worker, "--attempts", 2)
    attempts = events(trial, "attempt-ended")
    assert [(one["attempt"], one["ok"], one["actor"], one["step"]) for one in attempts] == [
        (1, False, "driver", "work"),
        (2, True, "driver", "work"),
    ]
    assert attempts[0]["reason"] == "sh exited 7."
    assert tries(kata) == [("work", 1, 2)]


def test_follow_prints_old_and_new_events_and_ends_with_the_run(kata):
    trial = Trial(kata)
    argv = kata.argv("run", "events", trial.id, "--follow")
    with subprocess.Popen(argv, cwd=kata.root, stdout=subprocess.PIPE, text=True) as follower:
        lines = [follower.stdout.readline() for _ in range(5)]
        trial.do("run fail", "--reason", "Stuck")
        lines += follower.stdout.readlines()
    assert [line.split()[3] for line in lines] == [event["type"] for event in events(trial)]
    assert lines[-1].split()[3:] == ["run-failed", "build", "Stuck"]
    assert follower.returncode == 0


def test_an_event_of_a_later_release_is_read_and_a_broken_one_is_reported(kata):
    trial = Trial(kata)
    log = kata.root / trial.path / "events.jsonl"
    first = log.read_text().splitlines()[0]
    later = first.replace('"run-started"', '"run-paused","until":"Monday"').replace('"id":"', '"id":"x')
    log.write_text(f"{later}\n{first.replace('run-started', 'gate-checked')}\n")
    result = kata("--json", "run", "events", trial.id)
    assert [(event["type"], event["until"]) for event in result.data] == [("run-paused", "Monday")]
    assert "line 2, was skipped" in result.err
    assert "Line 2 is not a valid record" in kata("doctor").out


def test_a_listener_hears_each_event_once_it_is_stored_and_may_write_to_the_run(kata):
    trial = Trial(kata)
    heard = []

    def listen(event, project):
        heard.append((event.type, event.id in {stored.id for stored in project.runs.events(event.run_id)}))
        if event.type == "step-completed":
            project.gates.set(event.run_id, "second-look")

    kata.project(ears=plugin(event=listen)).steps.complete(trial.id)
    assert heard == [(name, True) for name in ("step-started", "gate-checked", "step-completed", "gate-raised")]
    assert trial.gates == ["second-look"]


def test_a_listener_hears_of_a_check_that_failed_and_of_a_new_run(kata):
    trial = Trial(kata, work(exit=gate(passes("false"))))
    add_file(kata, "ears", "@hookimpl\ndef kata_event(event):\n    print('heard', event.type)")
    assert "heard gate-checked" in kata("step", "complete", trial.id).err
    kata.json("cycle", "new")
    kata.json("cycle", "add-bet", "latest", "Another", "--stages", "build")
    assert "heard run-started" in kata("cycle", "start", "latest").err


@pytest.mark.parametrize("required", [[], ["broken"]])
def test_a_listener_that_fails_is_a_warning_and_the_others_still_hear(kata, required):
    trial = Trial(kata)
    trial.configure(plugins={"required": required})
    heard = []
    project = kata.project(ears=plugin(event=lambda event: heard.append(event)), broken=plugin(event=lambda: 1 / 0))
    with pytest.warns(KataWarning, match="'broken' in kata_event: ZeroDivisionError"):
        assert project.runs.fail(trial.id, reason="Stuck").status == "failed"
    assert [event.type for event in heard] == ["run-failed"]


def test_every_view_of_a_run_gives_the_status_that_its_stages_show(kata):
    trial = Trial(kata)
    kata.write(f"{trial.path}/run.json", kata.read(f"{trial.path}/run.json") | {"status": "pending"})
    statuses = [
        kata.project().runs.get(trial.id).status,
        trial.do("run status")["run"]["status"],
        kata.json("run", "list")[0]["status"],
        kata.json("cooldown", "latest", "--dry-run")["runSummaries"][0]["status"],
    ]
    assert statuses == ["running"] * 4


def test_a_bulky_verdict_is_kept_whole(kata):
    trial = Trial(kata, work(exit=gate({"type": "scan"})))
    scan = plugin(check_condition=lambda: {"status": "met", "facts": {"count": 3, "report": "x" * 2_000_000}})
    kata.project(scan=scan).steps.complete(trial.id)
    assert events(trial, "gate-checked")[0]["conditions"][0]["facts"]["count"] == 3
    assert len(trial.steps[0]["exitCheck"]["conditions"][0]["facts"]["report"]) == 2_000_000


def test_the_driver_is_no_human(kata):
    trial = Trial(kata)
    trial.do("gate set", "--gate-id", "legal")
    with pytest.raises(Blocked, match="Only a human"):
        kata.project().acting_as("driver").gates.approve("legal")


def test_a_secret_in_any_plugins_verdict_is_masked(kata, monkeypatch):
    monkeypatch.setenv("DEPLOY_API_TOKEN", "s3cr3t-value-123")
    trial = Trial(kata, work(exit=gate({"type": "scan"})))
    found = {"status": "met", "detail": "Used s3cr3t-value-123.", "facts": {"calls": [{"auth": "s3cr3t-value-123"}]}}
    kata.project(scan=plugin(check_condition=lambda: found)).steps.complete(trial.id)
    assert trial.steps[0]["exitCheck"]["conditions"][0]["detail"] == "Used [redacted]."
    assert not any(b"s3cr3t" in content for content in kata.snapshot().values())
