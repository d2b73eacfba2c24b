"""Run an agent tool on a step, and judge the attempt by both its exit and its events."""

import shutil
from collections.abc import Sequence

from kata import Assignment, WorkReport
from kata_plugins.executors.command import run_program
from kata_plugins.executors.transcript import EventStream, Reader, Transcript


def run_preset(assignment: Assignment, words: Sequence[str], read: Reader) -> WorkReport:
    model = ["--model", assignment.model] if assignment.model else []
    # Apart from stderr, which could split an event; beside the log, so that it can be watched and survives a kill.
    stdout = assignment.log.with_suffix(".stdout")
    stdout.touch()
    # Events are read as they arrive, since the file loses the middle of a long stream.
    events = EventStream(read)
    exited = run_program(assignment, [*words, *model, *assignment.arguments], stdout, events.feed)
    transcript = events.finish()
    with stdout.open("rb") as printed, assignment.log.open("ab") as log:
        shutil.copyfileobj(printed, log)
    stdout.unlink()
    return WorkReport(
        problem=_problem(words[0], transcript, exited),
        fatal=exited.fatal,
        summary=transcript.final_message,
        input_tokens=transcript.input_tokens,
        output_tokens=transcript.output_tokens,
        cost=transcript.cost,
    )


def _problem(name: str, transcript: Transcript, exited: WorkReport) -> str | None:
    if transcript.error is not None:
        return f"{name} reported a failure: {transcript.error}\n{exited.problem or ''}".strip()
    if exited.problem is not None:
        return exited.problem
    if transcript.has_unreadable_event:
        return f"{name} printed an event that kata can't read.\n{exited.summary}".strip()
    if not transcript.is_finished:
        return f"{name} exited 0 without reporting that it had finished.\n{exited.summary}".strip()
    return None
