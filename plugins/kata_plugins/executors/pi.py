"""Pi: each reply has its own usage, and the last one's `stopReason` tells of a failure that the exit code may not."""

import os

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset, with_state
from kata_plugins.executors.transcript import Event, Transcript


def run(assignment: Assignment) -> WorkReport:
    state = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or ".pi")
    return run_preset(with_state(assignment, state), ["pi", "--print", "--mode", "json"], _read)


def _read(transcript: Transcript, event: Event) -> None:
    # `turn_end` and `agent_end` repeat the replies, with their usage.
    match event:
        case {"type": "message_end"} if event["message"]["role"] == "assistant":
            _read_reply(transcript, event["message"])
        case {"type": "compaction_end", "result": {"usage": dict(usage)}}:
            _add_usage(transcript, usage)
        case {"type": "turn_end", "toolResults": [_, *_] as results}:
            calls = [part["arguments"] for part in event["message"]["content"] if part["type"] == "toolCall"]
            transcript.add_call((calls, [result["content"] for result in results]))


def _read_reply(transcript: Transcript, reply: Event) -> None:
    reason = reply["stopReason"]
    transcript.is_finished = reason == "stop"
    if reason in ("stop", "toolUse"):
        transcript.recover()
    else:
        transcript.fail(reply.get("errorMessage") or reason)
    _add_usage(transcript, reply["usage"])
    transcript.final_message = "\n".join(part["text"] for part in reply["content"] if part["type"] == "text")


def _add_usage(transcript: Transcript, usage: Event) -> None:
    inputs = [usage["input"], usage.get("cacheWrite", 0)]
    transcript.add_usage(inputs, [usage["output"]], usage.get("cost", {}).get("total"))
