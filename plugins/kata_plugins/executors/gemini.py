"""Gemini CLI: one `result` event holds the outcome and the tokens, but no cost."""

import os
import re

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset, with_state
from kata_plugins.executors.transcript import Event, Transcript

#: A tool that would need approval is not offered at all.
_WITHHELD_TOOL = re.compile(r'Tool "(write_file|replace|run_shell_command)" not found')


def run(assignment: Assignment) -> WorkReport:
    # --include-directories takes every word up to the next flag, so one must follow it.
    words = ["gemini", "--include-directories", str(assignment.output_dir), "--output-format", "stream-json"]
    state = os.path.join(os.environ.get("GEMINI_CLI_HOME", ""), ".gemini")
    return run_preset(with_state(assignment, state), words, _read, _add_status)


def _read(transcript: Transcript, event: Event) -> None:
    match event:
        case {"type": "message", "role": "assistant"}:
            transcript.final_message += event["content"]
        case {"type": "tool_use"}:
            transcript.final_message = ""
        case {"type": "tool_result", "error": {"type": kind, "message": message}}:
            if withheld := _WITHHELD_TOOL.search(message):
                transcript.deny(f"No permission for {withheld[1]}")
            elif kind in ("policy_violation", "path_not_in_workspace"):
                transcript.deny(f"No permission: {message}")
        case {"type": "error", "severity": "error"}:
            transcript.fail(event["message"])
        case {"type": "result"}:
            transcript.is_finished = True
            if event["status"] != "success":
                transcript.fail(event.get("error", {}).get("message") or transcript.error or event["status"])
            stats = event["stats"]
            # `output_tokens` leaves out thoughts.
            outputs = max(stats["output_tokens"], stats["total_tokens"] - stats["input_tokens"])
            transcript.add_usage([stats["input_tokens"] - stats.get("cached", 0)], [outputs])


def _add_status(transcript: Transcript) -> None:
    """Gemini exits with the HTTP status of a failed request, of which the system keeps one byte: 401 becomes 145."""
    if transcript.exit_code is not None and transcript.exit_code >= 400 % 256:
        transcript.status = transcript.exit_code % 256 + 256
