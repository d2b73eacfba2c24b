"""Tell a person when a run waits, is blocked or is over, and when a drive ends."""

from __future__ import annotations

from typing import TYPE_CHECKING

import kata

if TYPE_CHECKING:
    from kata import Event, Project

_MAY_BE_NEWS = (
    "gate-raised",
    "run-blocked",
    "landing-refused",
    "run-failed",
    "run-completed",
    "drive-ended",
    "attempt-ended",
)


@kata.hookimpl
def kata_event(event: Event, project: Project) -> None:
    if event.type not in _MAY_BE_NEWS:
        return
    from kata_plugins.notify.addresses import read_addresses

    if addresses := read_addresses():
        from kata_plugins.notify.delivery import send
        from kata_plugins.notify.messages import messages_for

        for message in messages_for(event, project, addresses):
            send(message, addresses)
