"""OpenCode: each call to the model ends in a `step_finish` with its own usage."""

import json
import os
from dataclasses import replace
from functools import partial

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset, with_state
from kata_plugins.executors.transcript import Event, Transcript
from kata_plugins.processes.api import run_process

_REFUSALS = ("The user rejected permission", "The user has specified a rule which prevents")
_EXPORT_SECONDS = 60
_STATE = {"XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state", "XDG_CONFIG_HOME": ".config"}


def run(assignment: Assignment) -> WorkReport:
    try:
        own_rules = {**json.loads(os.environ.get("OPENCODE_PERMISSION") or "{}")}
    except (ValueError, TypeError):
        return WorkReport(problem="OPENCODE_PERMISSION does not hold a JSON object.", fatal=True)
    folders = [os.path.join(os.environ.get(name) or usual, "opencode") for name, usual in _STATE.items()]
    assignment = with_state(assignment, *folders)
    # OpenCode merges rules by key, and a key may be a pattern. The star keeps this one from replacing the user's.
    rules = own_rules | {"external_directory*": {f"{assignment.output_dir}/*": "allow"}}
    granted = replace(assignment, env=assignment.env | {"OPENCODE_PERMISSION": json.dumps(rules)})
    # The inherited $PWD is where kata was started, which need not be the tree to work in.
    words = ["opencode", "run", "--format", "json", "--dir", str(assignment.project.work_dir)]
    return run_preset(granted, words, _read, partial(_add_subagents_usage, assignment))


def _read(transcript: Transcript, event: Event) -> None:
    match event.get("type"):
        case "text":
            transcript.final_message = str(event["part"]["text"])
        case "tool_use":
            _read_call(transcript, event["part"])
        case "error":
            _read_error(transcript, event["error"])
        case "step_finish":
            _read_step(transcript, event["part"])


def _read_call(transcript: Transcript, part: Event) -> None:
    state = part["state"]
    given, error = state.get("input") or {}, state.get("error") or ""
    transcript.add_call((part["tool"], given, state.get("output"), error))
    if error.startswith(_REFUSALS):
        transcript.deny(f"No permission for {part['tool']} {given.get('filePath') or given.get('command') or ''}")
    _note_subagent(transcript, part)


def _read_error(transcript: Transcript, error: Event) -> None:
    data = error.get("data") or {}
    message = data.get("message") or str(error)
    if wait := (data.get("responseHeaders") or {}).get("retry-after"):
        message += f" (Retry-After: {wait})"
    transcript.fail(message, data.get("statusCode"))
    transcript.is_finished = False
    if error.get("name") == "ContextOverflowError":
        # It compacts the conversation and carries on, yet exits 1 at the end.
        transcript.good_exit_codes = (0, 1)


def _read_step(transcript: Transcript, part: Event) -> None:
    _add_usage(transcript, part)
    if part.get("reason") == "unknown" and not part["tokens"]["output"]:
        # OpenCode asks again at once, and never gives up.
        transcript.fail("The stream ended with no answer.")
        return
    transcript.recover()
    # Output that ends on a tool call was cut short, as by a refused permission.
    transcript.is_finished = part.get("reason") != "tool-calls"


def _note_subagent(transcript: Transcript, part: Event) -> None:
    match part:
        case {"tool": "task", "state": {"metadata": {"sessionId": str(session)}}}:
            if session not in transcript.uncounted:
                transcript.uncounted.append(session)


def _add_subagents_usage(assignment: Assignment, transcript: Transcript) -> None:
    # The list grows as sub-agents turn out to have had their own.
    for session in transcript.uncounted:
        if assignment.cancelled():
            return
        for message in _export(assignment, session)["messages"]:
            for part in message["parts"]:
                _note_subagent(transcript, part)
                if part["type"] == "step-finish":
                    _add_usage(transcript, part)


def _export(assignment: Assignment, session: str) -> Event:
    printed = bytearray()
    command = ["opencode", "export", session]
    run_process(
        command,
        cwd=assignment.project.work_dir,
        timeout=_EXPORT_SECONDS,
        on_stdout=printed.extend,
        sandbox=assignment.sandbox,
    )
    return dict(json.loads(printed))


def _add_usage(transcript: Transcript, step: Event) -> None:
    tokens = step["tokens"]
    inputs = [tokens["input"], tokens.get("cache", {}).get("write", 0)]
    transcript.add_usage(inputs, [tokens["output"], tokens.get("reasoning", 0)], step.get("cost"))
