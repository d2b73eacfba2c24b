"""Decide which events a person is notified of, and write the notification."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kata import Event, GateEvent, Project
from kata_plugins.overview.api import Standing, standing_of
from kata_plugins.processes.api import mask_secrets

_LONGEST_TITLE, _LONGEST_REASON = 80, 300


class Message(NamedTuple):
    title: str
    body: str


#: For each event, the status that a drive's tally has for it, and the message's first words.
_WORDINGS = {
    "gate-raised": ("waiting", "Waits for you."),
    "run-blocked": ("blocked", "Blocked."),
    "landing-refused": ("waiting", "Could not land."),
    "run-failed": ("failed", "Failed."),
    "run-completed": ("completed", "Completed."),
    "drive-ended": ("", "The drive ended:"),
}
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
            _told_status[news.run_id], _ = _WORDINGS[news.type]
            yield _message(news, project, secrets)


def _is_news(event: Event, project: Project) -> bool:
    if event.type not in _WORDINGS or event.id in _told_events:
        return False
    if isinstance(event, GateEvent):
        is_pending = any(gate.gate_id == event.gate.gate_id for gate in project.gates.pending(run=event.run_id))
        return is_pending and standing_of(project, event.run_id).state != "over"
    if event.type == "drive-ended":
        # The tally of a single run would only repeat that run's own message.
        return event.reason != f"1 {_told_status.pop(event.run_id, '')}"
    return True


def _message(event: Event, project: Project, secrets: Iterable[str]) -> Message:
    standing, reason = standing_of(project, event.run_id), event.reason or ""
    _, headline = _WORDINGS[event.type]
    if isinstance(event, GateEvent):
        reason = event.gate.reason or f"Gate {event.gate.gate_id} needs approval."
    if event.type == "run-completed" and standing.kind == "land":
        headline = "Completed, and waits to land."
    title = project.kata_dir.parent.name
    if event.type != "drive-ended" or re.fullmatch(r"1 \w+", reason):
        title += f": {standing.title}"
    happened = f"{headline} {_plain(reason, _LONGEST_REASON, secrets)}".rstrip()
    return Message(_plain(title, _LONGEST_TITLE, secrets), f"{happened}\nRun: {_command(event, standing)} (or kata ui)")


def _command(event: Event, standing: Standing) -> str:
    """A gate can be answered in more than one way, and a drive has many runs, so for those it is `kata status`."""
    if event.type in ("gate-raised", "drive-ended") or standing.kind == "gate":
        return "kata status"
    report = f"kata run report {standing.run_id[:8]}"
    return f"{report}, then {standing.command}" if standing.state == "needs-you" else report


def _plain(text: str, longest: int, secrets: Iterable[str]) -> str:
    """Return one short line with no secret, and nothing that a chat takes for a mention, a tag or a link."""
    for secret in secrets:
        text = text.replace(secret, "[redacted]")
    line = "".join(filter(str.isprintable, " ".join(mask_secrets(text).split())))
    if len(line) > longest:
        line = f"{line[: longest - 1]}…"
    return re.sub(r"[@<]|\](?=\()", "\\g<0>\N{ZERO WIDTH SPACE}", line)
