"""What to say of an event."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kata import Event, GateEvent, Project
from kata_plugins.processes.api import mask_secrets

_LONGEST_TITLE, _LONGEST_REASON = 80, 300


class Message(NamedTuple):
    title: str
    body: str


class _Wording(NamedTuple):
    #: As a drive's tally has it.
    status: str
    headline: str
    command: str


_WORDINGS = {
    "gate-raised": _Wording("waiting", "Waits for you.", "kata status"),
    "run-blocked": _Wording("blocked", "Blocked.", "kata run status {run}"),
    "run-failed": _Wording("failed", "Failed.", "kata run report {run}"),
    "run-completed": _Wording("completed", "Completed.", "kata run report {run}"),
    "drive-ended": _Wording("", "The drive ended:", "kata status"),
}
_WAITS_TO_LAND = _Wording(
    "completed", "Completed, and waits to land.", "kata run report {run}, then kata run land {run}"
)
#: The ids of the events that this process has told of, and the status that it last gave for each run.
_told_events: set[str] = set()
_told_status: dict[str, str] = {}


def messages_for(event: Event, project: Project, secrets: Iterable[str]) -> Iterator[Message]:
    events = [event]
    if event.type == "attempt-ended":
        # A worker is given no addresses, so its driver tells of what it did.
        logged = project.runs.events(event.run_id)
        events = [other for other in logged if other.actor == "agent" and other.round == event.round]
    for news in events:
        if _is_news(news, project):
            _told_events.add(news.id)
            _told_status[news.run_id] = _WORDINGS[news.type].status
            yield _message(news, project, secrets)


def _is_news(event: Event, project: Project) -> bool:
    if event.type not in _WORDINGS or event.id in _told_events:
        return False
    if isinstance(event, GateEvent):
        return any(gate.gate_id == event.gate.gate_id for gate in project.gates.pending(run=event.run_id))
    if event.type == "drive-ended":
        # The tally of a single run would only repeat that run's own message.
        return event.reason != f"1 {_told_status.pop(event.run_id, '')}"
    return True


def _message(event: Event, project: Project, secrets: Iterable[str]) -> Message:
    wording, reason = _WORDINGS[event.type], event.reason or ""
    if isinstance(event, GateEvent):
        reason = event.gate.reason or f"Gate {event.gate.gate_id} needs approval."
    if event.type == "run-completed" and _waits_to_land(project, event.run_id):
        wording = _WAITS_TO_LAND
    title = project.kata_dir.parent.name
    if event.type != "drive-ended" or re.fullmatch(r"1 \w+", reason):
        title += f": {project.runs.get(event.run_id).title}"
    happened = f"{wording.headline} {_plain(reason, _LONGEST_REASON, secrets)}".rstrip()
    command = wording.command.format(run=event.run_id[:8])
    return Message(_plain(title, _LONGEST_TITLE, secrets), f"{happened}\nRun: {command} (or kata ui)")


def _waits_to_land(project: Project, run_id: str) -> bool:
    """A run with a target is about to get its pull request."""
    status = project.runs.status(run_id)
    return status.waits_to_land and not status.run.target


def _plain(text: str, longest: int, secrets: Iterable[str]) -> str:
    """One short line, with no secret, and nothing that a chat takes for a mention, a tag or a disguised link."""
    for secret in secrets:
        text = text.replace(secret, "[redacted]")
    line = "".join(filter(str.isprintable, " ".join(mask_secrets(text).split())))
    if len(line) > longest:
        line = f"{line[: longest - 1]}…"
    return re.sub(r"[@<]|\](?=\()", "\\g<0>\N{ZERO WIDTH SPACE}", line)
