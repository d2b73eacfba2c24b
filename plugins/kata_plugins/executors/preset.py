"""Run an agent tool on a step, and judge the attempt by both its exit and its events."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.command import describe_exit, run_program
from kata_plugins.executors.faults import OUTAGE, failure, fault_at_start, fault_in_error, fault_in_output
from kata_plugins.executors.transcript import UNREADABLE, EventStream, Reader, Transcript
from kata_plugins.processes.api import ProcessResult


def with_state(assignment: Assignment, *folders: str) -> Assignment:
    """Let a sandboxed tool write its own folders, which are given from the home folder unless absolute."""
    if assignment.sandbox is None:
        return assignment
    paths = [Path.home() / folder for folder in folders]
    for path in paths:
        with suppress(OSError):  # The tool will say what it lacks.
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return replace(assignment, sandbox=assignment.sandbox.allowing("write", *paths))


def has_flag(assignment: Assignment, *flags: str) -> bool:
    """Return whether `--exec` gives one of these flags, in which case the preset leaves that choice to the user."""
    names = (word.partition("=")[0] if word.startswith("--") else word[:2] for word in assignment.arguments)
    return any(name in flags for name in names)


def run_preset(
    assignment: Assignment,
    words: Sequence[str],
    read: Reader,
    resuming: Callable[[str], list[str]],
    add_unprinted: Callable[[Transcript], None] = lambda _: None,
) -> WorkReport:
    """Continue the conversation if there is one, and otherwise start one.

    `read` takes each event. `resuming` gives the last words of the command line, for a conversation's id.
    `add_unprinted` is called once the tool has ended, to add what the events leave out.
    """
    model = ["--model", assignment.model] if assignment.model and not has_flag(assignment, "--model") else []
    words = [*words, *model, *assignment.arguments]
    if assignment.resume:
        transcript = Transcript()
        conversation = transcript.go_on_from(assignment.resume)
        follow_up = replace(assignment, prompt=assignment.resume.message)
        report = _converse(follow_up, [*words, *resuming(conversation)], transcript, read, add_unprinted)
        if transcript.exit_code is None or not transcript.is_lost(report):
            return report
    return _converse(assignment, words, Transcript(), read, add_unprinted)


def _converse(
    assignment: Assignment,
    words: Sequence[str],
    transcript: Transcript,
    read: Reader,
    add_unprinted: Callable[[Transcript], None],
) -> WorkReport:
    # Stdout gets a file of its own, since stderr could split an event. It can be watched there, and survives a kill.
    stdout = assignment.log.with_suffix(".stdout")
    stdout.touch()
    # Events are read as they arrive, since the file loses the middle of a long stream.
    events = EventStream(transcript, read)
    watched = replace(assignment, cancelled=lambda: transcript.is_stuck or assignment.cancelled())
    try:
        result = run_program(watched, words, stdout, events.feed)
    finally:
        with suppress(FileNotFoundError):  # `git clean` may have removed the logs meanwhile.
            with stdout.open("rb") as printed, assignment.log.open("ab") as log:
                shutil.copyfileobj(printed, log)
            stdout.unlink()
    events.end_line()
    transcript.exit_code = result.exit_code
    # The work stands even if the tool's own records are gone or have changed their format.
    with suppress(OSError, *UNREADABLE):
        add_unprinted(transcript)
    return transcript.report(_judge(words[0], transcript, result, assignment.timeout))


def _judge(name: str, transcript: Transcript, result: ProcessResult, timeout: float) -> WorkReport:
    if result.exit_code is None and transcript.is_repeating:
        return WorkReport(problem=f"{name} was stopped: it kept making the same tool call, with the same result.")
    if result.exit_code is None and transcript.is_stuck:
        problem = f"{name} was stopped, since its requests kept failing: {transcript.error}"
        return failure(problem, fault_in_error(transcript.error or "", transcript.status) or OUTAGE)
    has_exited_well = result.exit_code in transcript.good_exit_codes
    ending = "" if has_exited_well else describe_exit(name, result, timeout)
    if transcript.error is not None:
        reported = f"{name} reported a failure: {transcript.error}"
        fault = fault_in_error(transcript.error, transcript.status)
        return failure(reported if fault else f"{reported}\n{ending}".strip(), fault)
    if result.exit_code is None:
        return WorkReport(problem=ending)
    if not has_exited_well:
        fault = fault_in_output(result.output_tail, result.exit_code)
        if fault is None and not transcript.has_events:
            fault = fault_at_start(result.output_tail)
        return failure(ending, fault)
    if transcript.has_unreadable_event:
        return WorkReport(problem=f"{name} printed an event that kata can't read.\n{result.output_tail}".strip())
    if not transcript.is_finished:
        problem = f"{name} exited {result.exit_code} without reporting that it had finished.\n{result.output_tail}"
        return WorkReport(problem=problem.strip())
    return WorkReport()
