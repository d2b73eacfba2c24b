"""Make a run's events, tell the plugins of them, and follow them as they come."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from kata.errors import KataError, warn
from kata.models.base import new_id, now
from kata.run.state import RunState, StepRef
from kata.store.runs import RunFolder
from kata.store.state import Store
from kata.workspace import Workspace

if TYPE_CHECKING:
    from kata.models.event import Event

_SECONDS_BETWEEN_LOOKS = 0.2


def new_event(workspace: Workspace, run_id: str, name: str, /, **fields: Any) -> Event:
    from kata.models.event import class_of  # Not before: most records that agents make are no event.

    fields.setdefault("actor", workspace.actor)
    return class_of(name).build(id=new_id(), type=name, at=now(), run_id=run_id, **fields)


def place_of(ref: StepRef) -> dict[str, Any]:
    """The fields by which an event names a step."""
    return {"stage": ref.stage, "flavor": ref.flavor.name, "step": ref.step.type, "step_number": ref.index + 1}


def announce(workspace: Workspace, events: Iterable[Event]) -> None:
    """Call this once the events are stored and the lock is released."""
    try:
        for event in events:
            workspace.host.event(event, workspace.project)
    except KataError as error:
        warn(f"The change is stored, but no plugin was told of it. {error.message}")


def follow(store: Store, folder: RunFolder) -> Iterator[Event]:
    """Each event, old or new, until the run is over."""
    seen: set[str] = set()
    size_read = None
    while True:
        # Under the lock, a run that is over has its last event, and no line is half written.
        with store.read_lock(folder.id) as journal:
            is_over = journal is None and RunState(store, folder).run.is_over
            size = folder.event_log.stat().st_size if folder.event_log.exists() else 0
            fresh = [] if size == size_read else [event for event in folder.events() if event.id not in seen]
        if journal:
            with store.change(folder.id):  # A killed command's events are still in its journal; this writes them.
                pass
        size_read = size
        seen.update(event.id for event in fresh)
        yield from fresh
        if is_over:
            return
        time.sleep(_SECONDS_BETWEEN_LOOKS)
