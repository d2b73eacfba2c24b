"""Claude Code: one `result` event holds the outcome and the usage."""

import os
from dataclasses import replace
from pathlib import Path

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset, with_state
from kata_plugins.executors.transcript import Event, Transcript


def run(assignment: Assignment) -> WorkReport:
    # --add-dir takes every word up to the next flag, so one must follow it.
    words = ["claude", "-p", "--add-dir", str(assignment.output_dir), "--output-format", "json"]
    if assignment.sandbox:
        state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        sandbox = assignment.sandbox.allowing("write", Path.home() / ".claude.json")
        # Its temporary files would go in /tmp, whatever TMPDIR is.
        env = assignment.env | {"CLAUDE_CODE_TMPDIR": str(state / "tmp")}
        assignment = with_state(replace(assignment, sandbox=sandbox, env=env), str(state), str(state / "tmp"))
    return run_preset(assignment, words, _read)


def _read(transcript: Transcript, event: Event) -> None:
    if event.get("type") != "result":
        return
    transcript.is_finished = True
    transcript.final_message = str(event.get("result") or "")
    # An API error has the subtype `success`, and a limit that was reached may lack `is_error`.
    if event.get("is_error") or event["subtype"] != "success":
        message = "; ".join(event.get("errors") or ()) or transcript.final_message or event["subtype"]
        transcript.fail(message, event.get("api_error_status"))
    for denial in event.get("permission_denials") or ():
        given = denial.get("tool_input") or {}
        target = given.get("file_path") or given.get("command") or ""
        transcript.deny(f"No permission for {denial['tool_name']} {target}")
    # `usage` leaves out subagents.
    if models := event.get("modelUsage"):
        inputs, outputs = [], []
        for used in models.values():
            inputs += [used.get("inputTokens", 0), used.get("cacheCreationInputTokens", 0)]
            outputs.append(used["outputTokens"])
    else:
        usage = event["usage"]
        inputs = [usage["input_tokens"], usage.get("cache_creation_input_tokens") or 0]
        outputs = [usage["output_tokens"]]
    transcript.add_usage(inputs, outputs, event.get("total_cost_usd"))
