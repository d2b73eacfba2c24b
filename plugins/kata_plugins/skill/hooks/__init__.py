"""`kata-hook`: an agent program gives it one event on stdin, and reads one answer from stdout.

It runs before every tool call, so this package imports `kata` only inside the functions that need it.
"""

import json
import os
import sys
from typing import Any

from kata_plugins.skill.hooks import guard, session
from kata_plugins.skill.hooks.tool_call import read_tool_call


def main() -> None:
    try:
        answer = _answer(json.loads(sys.stdin.buffer.read()))
    except Exception as fault:  # Whatever went wrong, the agent must be able to go on.
        print(f"kata-hook did nothing: {type(fault).__name__}: {fault}", file=sys.stderr)
        answer = {}
    print(json.dumps(answer))


def _answer(event: dict[str, Any]) -> dict[str, Any]:
    name, cwd = event["hook_event_name"], event.get("cwd") or os.getcwd()
    # The driver gives its worker the step and checks the result, so only the refusals apply there.
    session_id = None if os.environ.get("KATA_RUN") else event.get("session_id")
    if name in ("PreToolUse", "BeforeTool"):
        call = read_tool_call(event["tool_name"], event["tool_input"], cwd)
        if reason := guard.refusal(call):
            denial = {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason}
            return {"hookSpecificOutput": denial} if name == "PreToolUse" else {"decision": "deny", "reason": reason}
        if session_id:
            session.note_step(session_id, call.kata_commands)
    elif not session_id:
        return {}
    elif name == "SessionStart":
        if context := session.briefing(cwd):
            return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    elif name in ("UserPromptSubmit", "BeforeAgent"):
        # Claude Code also makes prompts of its own, such as the news that a background task has ended.
        if event.get("source") in (None, "user", "sdk"):
            session.note_prompt(session_id, event.get("prompt", ""))
    elif event.get("background_tasks"):
        return {}  # The agent only pauses. It is woken when a task ends, and reminded at its next stop.
    elif name in ("Stop", "AfterAgent") and (reason := session.reminder(session_id)):
        return {"decision": "block", "reason": reason}
    return {}
