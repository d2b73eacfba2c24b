"""Run Codex. A turn ends in `turn.completed`, with tokens but no cost, or in `turn.failed`."""

import json
import os
import re
import tomllib
from pathlib import Path

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.preset import has_flag, run_preset, with_state
from kata_plugins.executors.transcript import Event, Spending, Transcript

#: With any of these, the user has chosen the sandbox.
_SANDBOX_FLAGS = ("--sandbox", "-s", "--approve-for-me", "--full-auto", "--dangerously-bypass-approvals-and-sandbox")
_SANDBOX_SETTING = re.compile(r"--yolo|(-c|--config=)?(sandbox_mode|default_permissions) *=")


def run(assignment: Assignment) -> WorkReport:
    # A login shell's profile may reset PATH, and lose the project's tools.
    words = ["codex", "exec", "--json", "--add-dir", str(assignment.output_dir), "-c", "allow_login_shell=false"]
    if not has_flag(assignment, "--skip-git-repo-check"):
        words.append("--skip-git-repo-check")
    if not has_flag(assignment, *_SANDBOX_FLAGS) and not any(map(_SANDBOX_SETTING.match, assignment.arguments)):
        words += _sandbox_flags(assignment)
    assignment = with_state(assignment, str(_home()))
    return run_preset(assignment, words, _read, lambda thread: ["resume", thread, "-"], _add_stored_usage)


def _sandbox_flags(assignment: Assignment) -> list[str]:
    """Return the flags that say where commands may write. Codex runs any command, but inside its sandbox."""
    own_profile = _own_profile()
    if assignment.grants.edits and not own_profile:
        return ["--sandbox", "workspace-write"]
    # --sandbox would set aside the user's profile with its denials, and has no mode for the output folder alone.
    base, output_dir = (_quoted(text) for text in (own_profile or ":workspace", str(assignment.output_dir)))
    tree = "write" if assignment.grants.edits else "read"
    profile = f'{{extends={base}, filesystem={{":workspace_roots"={{"."="{tree}"}}, {output_dir}="write"}}}}'
    return ["-c", 'default_permissions="kata-step"', "-c", f"permissions.kata-step={profile}"]


def _own_profile() -> str | None:
    """Return the permission profile that the user's config defines and selects, if it has one."""
    try:
        name = str(tomllib.loads((_home() / "config.toml").read_text("utf-8-sig")).get("default_permissions", ":"))
    except (OSError, ValueError):
        return None  # Codex will say what is wrong with the file.
    return None if name.startswith(":") else name


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _read(transcript: Transcript, event: Event) -> None:
    match event.get("type"):
        case "thread.started":
            transcript.conversation = event["thread_id"]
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
            transcript.add_running_total(_spending(event["usage"]))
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
            usage = _total_usage(file)
            if usage and thread == transcript.conversation:
                transcript.add_running_total(_spending(usage))
            elif usage:
                spent = _spending(usage)
                transcript.add_usage([spent.inputs], [spent.outputs])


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


def _spending(usage: Event) -> Spending:
    return Spending.of([usage["input_tokens"] - usage.get("cached_input_tokens", 0)], [usage["output_tokens"]])
