"""What an agent is told when its session starts, and when it stops with its step unfinished.

A note in the user's cache folder holds the step that a session took up. It lasts until the person's next prompt.
"""

import json
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kata_plugins.skill.hooks.commands import (
    FINISHES_A_STEP,
    HANDS_OUT_THE_NEXT,
    STARTS_A_RUN,
    TAKES_UP_A_STEP,
    KataCommand,
)

if TYPE_CHECKING:
    from kata import Manifest, Project
    from kata_plugins.overview.api import RunRow

_MOST_REMINDERS = 3
_MOST_RUNS_SHOWN = 5
_REMINDER = "The kata step that you took up is unfinished"


def briefing(cwd: str) -> str | None:
    from kata import Project

    project = Project(cwd)
    runs = _active_runs(project)
    if not runs:
        return None
    lines = ["This project has active kata runs:"]
    for run in runs[:_MOST_RUNS_SHOWN]:
        manifest = project.steps.next(run.id)
        state = f"at step {manifest.step} of {manifest.stage}" if manifest.status == "ready" else manifest.message
        lines.append(f"- {run.short_id} ({run.title}): {state}")
    if len(runs) > _MOST_RUNS_SHOWN:
        lines.append("- `kata status` lists the rest.")
    lines.append("If you are asked to work on one, `kata next RUN` says what to do.")
    return "\n".join(lines)


def note_step(session_id: str, commands: list[KataCommand]) -> None:
    finishing = 0
    for command in commands:
        entry = command.entry_in(TAKES_UP_A_STEP)
        if not entry or "--help" in command.options:
            continue
        path, now = _note_file(session_id), time.time()
        note = json.loads(path.read_bytes()) if path.exists() else {"first_at": now, "reminders": 0, "run": None}
        run = "".join(command.words[len(entry.split()) :][:1])
        if entry in STARTS_A_RUN:
            note["run"] = None
        elif re.fullmatch(r"[0-9a-f-]+|latest", run, re.IGNORECASE):
            note["run"] = run
        finishing += entry in HANDS_OUT_THE_NEXT
        # In `kata step complete RUN && kata step next RUN`, the step that is taken up is the second to be completed.
        note |= {"at": now, "earlier_steps": finishing, "cwd": command.cwd, "flavor": command.options.get("--flavor")}
        finishing += entry in FINISHES_A_STEP
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(note))


def note_prompt(session_id: str, prompt: str) -> None:
    """Forget the step when a person writes, since the subject may change. Kata's own reminder does not count."""
    if _REMINDER not in prompt:
        _note_file(session_id).unlink(missing_ok=True)


def reminder(session_id: str) -> str | None:
    path = _note_file(session_id)
    if not path.exists():
        return None
    text = path.read_bytes()
    path.unlink()
    note = json.loads(text)
    manifest = _unfinished_step(note) if note["reminders"] < _MOST_REMINDERS else None
    if manifest is None:
        return None
    path.write_text(json.dumps(note | {"reminders": note["reminders"] + 1}))
    run = manifest.run_id[:8]
    return (
        f"{_REMINDER}: {manifest.step}, in run {run}. `kata next {run}` says what is left. "
        f"If you need a person, or it can't be done honestly, run `kata ask {run} TEXT` and stop."
    )


def _unfinished_step(note: dict[str, Any]) -> "Manifest | None":
    from kata import Project

    project = Project(note["cwd"])
    run = note["run"] or _implied_run(project, note["first_at"])
    if run is None:
        return None
    manifest = project.steps.next(run, flavor=note["flavor"] or None)
    if manifest.status != "ready" or manifest.for_human:
        return None
    completed = 0
    for event in project.runs.events(run):
        is_since = event.type == "step-completed" and event.at.timestamp() > note["at"]
        if is_since and (not note["flavor"] or event.flavor == note["flavor"]):
            completed += 1
    return manifest if completed <= note["earlier_steps"] else None


def _implied_run(project: "Project", since: float) -> str | None:
    """Return the run that the session began, or else the only open one."""
    runs = _active_runs(project)
    candidates = [run for run in runs if run.started_at.timestamp() >= since] or runs
    return candidates[0].id if len(candidates) == 1 else None


def _active_runs(project: "Project") -> "list[RunRow]":
    from kata_plugins.overview.api import overview

    return [run for run in overview(project).runs if run.status not in ("completed", "failed")]


def _note_file(session_id: str) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("kata") / "hooks" / f"{session_id.encode().hex()[-200:]}.json"
