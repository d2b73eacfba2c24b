"""OpenCode: each call to the model ends in a `step_finish` with its own usage."""

from kata import Assignment, WorkReport
from kata_plugins.executors.preset import run_preset
from kata_plugins.executors.transcript import Event, Transcript


def run(assignment: Assignment) -> WorkReport:
    # The inherited $PWD is where kata was started, which need not be the tree to work in.
    words = ["opencode", "run", "--format", "json", "--dir", str(assignment.project.work_dir)]
    return run_preset(assignment, words, _read)


def _read(transcript: Transcript, event: Event) -> None:
    match event.get("type"):
        case "text":
            transcript.final_message = str(event["part"]["text"])
        case "error":
            error = event["error"]
            transcript.error = (error.get("data") or {}).get("message") or str(error)
        case "step_finish":
            part = event["part"]
            # Output that ends on a tool call was cut short, as by a refused permission.
            transcript.is_finished = part.get("reason") != "tool-calls"
            tokens = part["tokens"]
            inputs = [tokens["input"], tokens.get("cache", {}).get("write", 0)]
            transcript.add_usage(inputs, [tokens["output"], tokens.get("reasoning", 0)], part.get("cost"))
