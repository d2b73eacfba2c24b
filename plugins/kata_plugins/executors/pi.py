"""Pi: each reply has its own usage, and the last one's `stopReason` tells of a failure that the exit code may not."""

from kata import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset
from kata_plugins.executors.transcript import Event, Transcript


def run(assignment: Assignment) -> WorkReport:
    return run_preset(assignment, ["pi", "--print", "--mode", "json"], _read)


def _read(transcript: Transcript, event: Event) -> None:
    # `turn_end` and `agent_end` repeat the replies, with their usage.
    if event.get("type") != "message_end" or event["message"]["role"] != "assistant":
        return
    reply = event["message"]
    usage, reason = reply["usage"], reply["stopReason"]
    transcript.is_finished = reason == "stop"
    # Pi retries by itself, so a good reply cancels an earlier failure.
    transcript.error = None if reason in ("stop", "toolUse") else reply.get("errorMessage") or reason
    transcript.add_usage(
        [usage["input"], usage.get("cacheWrite", 0)], [usage["output"]], usage.get("cost", {}).get("total")
    )
    transcript.final_message = "\n".join(part["text"] for part in reply["content"] if part["type"] == "text")
