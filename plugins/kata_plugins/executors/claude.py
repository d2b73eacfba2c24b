"""Run Claude Code. Its `result` event has the outcome and the usage, and earlier events say why a request failed."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.command_rules import NEVER_GRANTED, command_rules
from kata_plugins.executors.faults import fault_in_error
from kata_plugins.executors.preset import has_flag, run_preset, with_state
from kata_plugins.executors.transcript import Event, Spending, Transcript

#: The HTTP status that each `error` of an `assistant` event stands for.
_STATUSES = {
    "authentication_failed": 401,
    "billing_error": 402,
    "oauth_org_not_allowed": 403,
    "model_not_found": 404,
    "rate_limit": 429,
    "invalid_request": 400,
    "max_output_tokens": 400,
    "server_error": 500,
    "overloaded": 529,
}


def run(assignment: Assignment) -> WorkReport:
    # --add-dir and --allowedTools take every word up to the next flag, so one must follow them.
    words = ["claude", "-p", "--add-dir", str(assignment.output_dir), *_permission_flags(assignment)]
    words += ["--output-format", "stream-json", "--verbose"]
    if assignment.sandbox:
        state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        sandbox = assignment.sandbox.allowing("write", Path.home() / ".claude.json")
        # Its temporary files would go in /tmp, whatever TMPDIR is.
        env = assignment.env | {"CLAUDE_CODE_TMPDIR": str(state / "tmp")}
        assignment = with_state(replace(assignment, sandbox=sandbox, env=env), str(state), str(state / "tmp"))
    return run_preset(assignment, words, _Reader().read, lambda conversation: [f"--resume={conversation}"])


def _permission_flags(assignment: Assignment) -> list[str]:
    """Return the flags that permit the grants. A deny rule in any of the user's settings outranks them."""
    grants = assignment.grants
    rules = [f"Bash({rule.text}{' *' if rule.takes_arguments else ''})" for rule in command_rules(grants)]
    rules.append(f"Edit({_files_in(assignment.output_dir)})")
    rules += [f"Read({_files_in(folder)})" for folder in grants.reads]
    denials = [f"Bash({pattern})" for pattern in NEVER_GRANTED]
    # --allowedTools splits its words at commas and spaces, so it serves only when the user has taken --settings.
    if has_flag(assignment, "--settings"):
        flags = ["--disallowedTools", *denials, "--allowedTools", *rules]
    else:
        flags = ["--settings", json.dumps({"permissions": {"allow": rules, "deny": denials}})]
    if not has_flag(assignment, "--permission-mode", "--dangerously-skip-permissions"):
        flags += ["--permission-mode", "acceptEdits" if grants.edits else "dontAsk"]
    return flags


def _files_in(folder: Path) -> str:
    """Return a gitignore pattern, in which Claude Code takes two leading slashes for the root of the file system."""
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(folder)) + "/**"


@dataclass
class _Reader:
    #: The `error` of the newest reply.
    error: str | None = None
    #: The account's limit, while requests are rejected for it.
    limit: Event = field(default_factory=dict)

    def read(self, transcript: Transcript, event: Event) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                transcript.conversation = session
            case {"type": "assistant"} if not event.get("parent_tool_use_id"):
                self.error = event.get("error")
                if not self.error:
                    transcript.recover()
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                self.limit = limit if limit.get("status") == "rejected" else {}
            case {"type": "result"}:
                self._read_result(transcript, event)

    def _read_result(self, transcript: Transcript, result: Event) -> None:
        transcript.is_finished = True
        transcript.final_message = str(result.get("result") or "")
        # An API error has the subtype `success`, and a limit that was reached may lack `is_error`.
        if result.get("is_error") or result["subtype"] != "success":
            message = "; ".join(result.get("errors") or ()) or transcript.final_message or result["subtype"]
            transcript.fail(*self._explain(message, result))
        for denial in result.get("permission_denials") or ():
            given = denial.get("tool_input") or {}
            target = given.get("file_path") or given.get("command") or ""
            transcript.deny(f"No permission for {denial['tool_name']} {target}")
        _read_usage(transcript, result)

    def _explain(self, message: str, result: Event) -> tuple[str, int | None]:
        """Return the failure's message, and the HTTP status that describes it best."""
        named = _STATUSES.get(self.error or "")
        # A billing error may come with the status of a bad request or of a rate limit.
        status = named if self.error == "billing_error" else result.get("api_error_status") or named
        if status == 429 and self.limit.get("errorCode") == "credits_required":
            return message, 402
        if status == 429 and self.limit.get("resetsAt"):
            return f"{message} (resetsAt: {self.limit['resetsAt']})", status
        if status is None and result.get("terminal_reason") == "api_error" and not fault_in_error(message):
            return message, 503  # The request got no answer at all.
        return message, status


def _read_usage(transcript: Transcript, result: Event) -> None:
    usage = result["usage"]
    inputs = [usage["input_tokens"], usage.get("cache_creation_input_tokens") or 0]
    own = Spending.of(inputs, [usage["output_tokens"]])
    # `usage` leaves out subagents. `modelUsage` and the cost have them, and are running totals.
    models = (result.get("modelUsage") or {}).values()
    inputs = [used.get(kind, 0) for used in models for kind in ("inputTokens", "cacheCreationInputTokens")]
    total = Spending.of(inputs, [used["outputTokens"] for used in models]) if models else own
    transcript.add_running_total(Spending.of([total.inputs], [total.outputs], result.get("total_cost_usd")), own)
