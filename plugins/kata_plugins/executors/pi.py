"""Run pi. Each reply has its own usage. The last one's `stopReason` shows a failure even if pi exits 0."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from kata_plugins.executors.api import Assignment, Grants, WorkReport
from kata_plugins.executors.command_rules import NEVER_GRANTED, command_rules
from kata_plugins.executors.preset import has_flag, run_preset, with_state
from kata_plugins.executors.transcript import Event, Transcript

#: Words and quoted text that start no other command and write no file.
_ARGUMENTS = r"""(?: (?:2>&1|\\[^]|'[^']*'|"(?:\\[^]|\$(?=\w)|[^"\\`$])*"|\$(?=\w)|[^;&|<>()`$#'"\\\n])*)?"""


def run(assignment: Assignment) -> WorkReport:
    words = ["pi", "--print", "--mode", "json"]
    if not has_flag(assignment, "--tools", "-t"):
        words += ["--extension", str(Path(__file__).with_name("pi_grants.js"))]
        folders = [assignment.output_dir, *([assignment.project.work_dir] if assignment.grants.edits else [])]
        grants = {"folders": list(map(str, folders)), "commands": _command_pattern(assignment.grants)}
        assignment = replace(assignment, env=assignment.env | {"KATA_PI_GRANTS": json.dumps(grants)})
    state = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or ".pi")
    return run_preset(with_state(assignment, state), words, _read, lambda session: ["--session", session])


def _command_pattern(grants: Grants) -> str:
    """Return a regular expression, for JavaScript, that matches granted commands alone or in a row."""
    rules = [re.escape(rule.text) + (_ARGUMENTS if rule.takes_arguments else "") for rule in command_rules(grants)]
    never = "|".join(re.escape(pattern).replace(r"\*", ".*") for pattern in NEVER_GRANTED)
    return rf"^(?:(?!{never})(?:{'|'.join(rules)}) *(?:(?:&&|;|\n)\s*|$))+$"


def _read(transcript: Transcript, event: Event) -> None:
    # `turn_end` and `agent_end` repeat the replies, with their usage.
    match event:
        case {"type": "session", "id": str(session)}:
            transcript.conversation = session
        case {"type": "tool_execution_end", "isError": True, "result": {"content": [{"text": str(text)}]}}:
            if text.startswith("No permission to "):
                transcript.deny(text)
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
