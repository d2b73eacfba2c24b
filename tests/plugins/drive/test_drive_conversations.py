"""What the driver grants a worker, and when it has the worker continue a conversation."""

import pytest

from kata import Executor, WorkReport
from kata_plugins.drive.options import DriveOptions
from kata_plugins.drive.schedule import drive_all


@pytest.fixture
def given():
    """Every assignment that the worker got."""
    return []


@pytest.fixture
def drive(kata, method, given):
    """Drive a run with a worker that gives these reports, or calls these functions, and then has no problem."""

    def drive(run, *turns, name="talker"):
        turns = list(turns)

        def work(assignment):
            given.append(assignment)
            (assignment.output_dir / "notes.md").write_text("Notes.")
            turn = turns.pop(0) if turns else WorkReport()
            report = turn() if callable(turn) else turn
            return report.replace(conversation=f"talk-{len(given)}")

        options = DriveOptions(Executor(name, work), [], None, attempts=3, timeout=60)
        [result] = drive_all(kata.project().acting_as("driver"), [run], options)
        return result.status

    return drive


def test_a_retry_continues_with_only_what_is_new_and_the_next_step_starts_fresh(kata, drive, given):
    [run] = kata.start("Cap the fee")

    assert drive(run, *[WorkReport(problem="It is too slow.")] * 2) == "completed"

    assert [one.resume and one.resume.conversation for one in given] == [None, "talk-1", "talk-2", None]
    for retry in given[1:3]:
        assert "It is too slow." in retry.resume.message and "Cap the fee" not in retry.resume.message
        assert "It is too slow." in retry.prompt and "Cap the fee" in retry.prompt


@pytest.mark.parametrize("name", ["talker", "another"])
def test_an_answer_reaches_the_conversation_that_asked_and_no_other_worker_continues_it(kata, drive, given, name):
    [run] = kata.start("Cap the fee")

    def ask():
        kata.json("ask", run, "At what?")
        return WorkReport()

    assert drive(run, ask) == "waiting"
    [gate] = kata.json("gate", "list")
    kata.json("approve", gate["gateId"], "--note", "At five hundred.")
    drive(run, name=name)

    retry = given[1]
    assert "At five hundred." in retry.prompt
    if name == "talker":
        assert "At five hundred." in retry.resume.message and "How This Work Ends" not in retry.resume.message
    else:
        assert retry.resume is None


def test_a_review_always_starts_fresh_and_gets_no_edits(kata, method, drive, given):
    kata.define("look", {"type": "look"}, stage="review")
    project = {"testCommand": "exit 0", "checks": {"lint": "true lint"}}
    gate = {"conditions": [{"type": "command-passes", "command": "true gate"}]}
    method({"type": "one", "exitGate": gate}, flavors={"default": {"build": "work", "review": "look"}}, project=project)
    [run] = kata.start(stages="build,review")

    assert drive(run, WorkReport(), WorkReport(problem="It has no verdict.")) == "completed"

    assert [(one.grants.edits, one.resume) for one in given] == [(True, None), (False, None), (False, None)]
    reading = ("git status", "git diff", "git log", "git show")
    recording = ("kata decision record", "kata gap record", "kata ask")
    assert given[0].grants.commands == ("exit 0", "true lint", "true gate", *reading, "git mv", "git rm", *recording)
    assert given[1].grants.commands == ("exit 0", "true lint", *reading, *recording)


@pytest.mark.parametrize(("denied", "status"), [(2, "completed"), (3, "error")])
def test_a_worker_that_was_denied_something_may_try_another_way_until_its_last_attempt(
    kata, drive, given, denied, status
):
    [run] = kata.start()

    assert drive(run, *[WorkReport(problem="I gave up.", denials=["make clean"])] * denied) == status

    assert "make clean" in given[1].resume.message and "I gave up." in given[1].resume.message
    assert kata.json("gap", "list") == []


def test_a_denial_does_not_turn_a_question_into_an_error(kata, drive):
    [run] = kata.start()
    failure = WorkReport(problem="I stopped.", denials=["make clean"])

    def ask():
        kata.json("ask", run, "May I clean?")
        return failure

    assert drive(run, failure, failure, ask) == "waiting"


@pytest.mark.parametrize("fault", [{"retry_after": 0.01}, {"retry_after": 10**6}, {"fatal": True}])
def test_a_conversation_outlasts_a_usage_cap_or_an_outage(kata, method, given, fault):
    [run] = kata.start()
    reports = [WorkReport(problem="Down.", conversation="talk", **fault), WorkReport(problem="Still down.", **fault)]

    def work(assignment):
        given.append(assignment)
        return reports.pop(0) if reports else WorkReport(problem="Too slow.")

    while len(given) < 3:
        options = DriveOptions(Executor("talker", work), [], None, attempts=1, timeout=60)
        drive_all(kata.project().acting_as("driver"), [run], options)

    assert [one.resume and one.resume.conversation for one in given] == [None, "talk", "talk"]
