"""Codex: a turn ends in `turn.completed`, with tokens but no cost, or in `turn.failed`."""

from kata import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset
from kata_plugins.executors.transcript import Event, Transcript


def run(assignment: Assignment) -> WorkReport:
    return run_preset(assignment, ["codex", "exec", "--json", "--add-dir", str(assignment.output_dir)], _read)


def _read(transcript: Transcript, event: Event) -> None:
    match event.get("type"):
        case "item.completed" if event["item"].get("type") == "agent_message":
            transcript.final_message = str(event["item"]["text"])
        case "error":
            transcript.error = event["message"] or "error"
        case "turn.failed":
            transcript.error = event["error"]["message"] or "turn.failed"
        case "turn.completed":
            # A dropped connection is an `error` event even when codex then reconnects.
            transcript.is_finished, transcript.error = True, None
            usage = event["usage"]
            uncached = usage["input_tokens"] - usage.get("cached_input_tokens", 0)
            transcript.add_usage([uncached], [usage["output_tokens"]])
