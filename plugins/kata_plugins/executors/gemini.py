"""Run Gemini CLI. One `result` event holds the outcome and the tokens, but no cost."""

import os
import re
from pathlib import Path
from tempfile import NamedTemporaryFile

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.gemini_policy import own_policy_paths, policy_for
from kata_plugins.executors.preset import has_flag, run_preset, with_state
from kata_plugins.executors.transcript import Event, Transcript

#: A tool that would need approval is not offered at all.
_WITHHELD_TOOL = re.compile(r'Tool "(write_file|replace|run_shell_command)" not found')


def run(assignment: Assignment) -> WorkReport:
    state = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    # The policy goes in Gemini's own folder, which it can read in a sandbox too.
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", encoding="utf-8", dir=state, prefix="kata-", suffix=".toml") as policy:
        policy.write(policy_for(assignment))
        policy.flush()
        # --policy replaces the user's policies, so they are named again. Between equal priorities, the first wins.
        own = [] if has_flag(assignment, "--policy") else own_policy_paths(state, assignment.project.work_dir)
        words = ["gemini", *(f"--policy={path}" for path in (*own, policy.name))]
        words += [f"--include-directories={path}" for path in (assignment.output_dir, *assignment.grants.reads)]
        # Without a terminal, Gemini refuses to start in a folder that it has not been told to trust.
        words += ["--skip-trust", "--output-format", "stream-json"]
        assignment = with_state(assignment, str(state))
        return run_preset(assignment, words, _read, lambda session: [f"--resume={session}"], _add_status)


def _read(transcript: Transcript, event: Event) -> None:
    match event:
        case {"type": "init", "session_id": str(session)}:
            transcript.conversation = session
        case {"type": "message", "role": "assistant"}:
            transcript.has_answered = True
            transcript.final_message += event["content"]
        case {"type": "tool_use"}:
            transcript.has_answered = True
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
