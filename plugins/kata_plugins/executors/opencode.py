"""Run OpenCode. Each call to the model ends in a `step_finish` with its own usage."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from kata_plugins.executors.api import Assignment, WorkReport
from kata_plugins.executors.command import describe_exit, run_program
from kata_plugins.executors.faults import failure, fault_at_start
from kata_plugins.executors.opencode_rules import permissions_for
from kata_plugins.executors.preset import run_preset, with_state
from kata_plugins.executors.transcript import UNREADABLE, Event, Transcript

_REFUSALS = ("The user rejected permission", "The user has specified a rule which prevents")
_QUERY_SECONDS = 120
_STATE = {"XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state", "XDG_CONFIG_HOME": ".config"}


def run(assignment: Assignment) -> WorkReport:
    folders = [os.path.join(os.environ.get(name) or usual, "opencode") for name, usual in _STATE.items()]
    return with_grants(with_state(assignment, *folders), _run)


def with_grants(assignment: Assignment, attempt: Callable[[Assignment], WorkReport]) -> WorkReport:
    """Make the attempt with the variables that hold OpenCode to the grants, in whichever mode it is started."""
    try:
        variables = _granting_variables(assignment)
    except UNREADABLE as error:
        problem = f"Kata can't read opencode's config: {error}"
        return failure(problem, fault_at_start(problem), fatal=True)
    return attempt(replace(assignment, env=assignment.env | variables))


def _run(assignment: Assignment) -> WorkReport:
    # The inherited $PWD is where kata was started, which need not be the tree to work in.
    words = ["opencode", "run", "--format", "json", "--dir", str(assignment.project.work_dir)]
    return run_preset(
        assignment, words, _read, lambda session: [f"--session={session}"], partial(_add_subagents_usage, assignment)
    )


def _granting_variables(assignment: Assignment) -> dict[str, str]:
    """Return the variables that permit the grants. Raise `ValueError` if the user's config can't be read."""
    own = _ask(assignment, "debug", "config", "--pure").get("permission") or {}
    content = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
    # Otherwise OpenCode ends its work at the first question that nobody answers.
    content["experimental"] = {"continue_loop_on_deny": True, **content.get("experimental", {})}
    return {
        "OPENCODE_PERMISSION": json.dumps(permissions_for(assignment, own)),
        "OPENCODE_CONFIG_CONTENT": json.dumps(content),
    }


def _read(transcript: Transcript, event: Event) -> None:
    transcript.conversation = transcript.conversation or event.get("sessionID")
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
        for message in _ask(assignment, "export", session)["messages"]:
            for part in message["parts"]:
                _note_subagent(transcript, part)
                if part["type"] == "step-finish":
                    _add_usage(transcript, part)


def _ask(assignment: Assignment, *words: str) -> Event:
    """Return the JSON that one of OpenCode's commands prints. None of it is logged, since it may hold keys."""
    printed = bytearray()
    query = replace(assignment, prompt="", timeout=_QUERY_SECONDS, log=Path(os.devnull))
    result = run_program(query, ["opencode", *words], on_stdout=printed.extend)
    if result.exit_code != 0:
        raise ValueError(describe_exit("opencode", result, _QUERY_SECONDS))
    return dict(json.loads(printed))


def _add_usage(transcript: Transcript, step: Event) -> None:
    tokens = step["tokens"]
    inputs = [tokens["input"], tokens.get("cache", {}).get("write", 0)]
    transcript.add_usage(inputs, [tokens["output"], tokens.get("reasoning", 0)], step.get("cost"))
