"""Codex: a turn ends in `turn.completed`, with tokens but no cost, or in `turn.failed`."""

import json
import os
from pathlib import Path

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset, with_state
from kata_plugins.executors.transcript import Event, Transcript


def run(assignment: Assignment) -> WorkReport:
    # A login shell's profile may reset PATH, and lose the project's tools.
    words = ["codex", "exec", "--json", "--add-dir", str(assignment.output_dir), "-c", "allow_login_shell=false"]
    return run_preset(with_state(assignment, str(_home())), words, _read, _add_stored_usage)


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _read(transcript: Transcript, event: Event) -> None:
    match event.get("type"):
        case "thread.started":
            transcript.uncounted.insert(0, event["thread_id"])
        case "item.started" if event.get("item", {}).get("type") == "command_execution":
            transcript.recover()
        case "item.completed":
            _read_item(transcript, event["item"])
        case "error":
            # A dropped connection is an `error` event even when codex then reconnects.
            transcript.fail(event["message"] or "error")
        case "turn.failed":
            transcript.fail(event["error"]["message"] or "turn.failed")
        case "turn.completed":
            transcript.is_finished = True
            transcript.recover()
            _add_usage(transcript, event["usage"])
            # That was the usage of the main thread, which is listed first.
            del transcript.uncounted[:1]


def _read_item(transcript: Transcript, item: Event) -> None:
    match item.get("type"):
        case "agent_message":
            # Not a recovery: a stream that is then cut can hold a message too.
            transcript.final_message = str(item["text"])
        case "command_execution":
            output = item.get("aggregated_output") or ""
            transcript.recover()
            transcript.add_call((item.get("command"), output))
            if item.get("status") == "declined":
                transcript.deny(f"No permission to run {item['command']}")
            elif item.get("status") == "failed" and "Read-only file system" in output:
                transcript.deny(f"No permission to write, in the read-only sandbox: {item['command']}")
        case "file_change" | "mcp_tool_call" | "web_search" | "collab_tool_call":
            transcript.recover()
            # With its id, so never a repeat: the event of an edit does not show what was changed.
            transcript.add_call(item)
            if item.get("status") in ("failed", "declined"):
                for change in item.get("changes", ()):
                    transcript.deny(f"No permission to edit {change['path']}")
            if item.get("tool") == "spawn_agent":
                transcript.uncounted += item["receiver_thread_ids"]


def _add_stored_usage(transcript: Transcript) -> None:
    """Codex prints no usage for a sub-agent, nor for a turn that fails or is killed. Its session files have it."""
    sessions = _home() / "sessions"
    for thread in transcript.uncounted:
        for file in sessions.glob(f"*/*/*/rollout-*-{thread}.jsonl"):
            if usage := _total_usage(file):
                _add_usage(transcript, usage)


def _total_usage(session: Path) -> Event | None:
    usage: Event | None = None
    with session.open("rb") as lines:
        # A kill can leave the last line unfinished.
        for record in (json.loads(line) for line in lines if line.endswith(b"\n")):
            match record.get("payload"):
                case {"forked_from_id": str()}:
                    return None  # A fork's total may include its parent's.
                case {"type": "token_count", "info": {"total_token_usage": total}} if total["input_tokens"]:
                    # An overflow resets the total to 0.
                    usage = total
    return usage


def _add_usage(transcript: Transcript, usage: Event) -> None:
    transcript.add_usage([usage["input_tokens"] - usage.get("cached_input_tokens", 0)], [usage["output_tokens"]])
