"""Read a run's events, or follow them as they are stored."""

import time
from collections.abc import Iterator

from kata import Event, Project, RunFolder, Store

_SECONDS_BETWEEN_LOOKS = 0.2


def run_events(project: Project, run: str, *, follow: bool = False) -> Iterator[Event]:
    """Yield the run's events, oldest first. With `follow`, wait for more until the run is over."""
    folder = project.runs.folder(run)
    return _follow(project.store, folder) if follow else folder.events()


def _follow(store: Store, folder: RunFolder) -> Iterator[Event]:
    seen: set[str] = set()
    while True:
        # Under the lock, a run that is over has its last event, and no line is half written.
        with store.read_lock(folder.id) as journal:
            is_over = journal is None and folder.run().is_over
            fresh = [event for event in folder.events() if event.id not in seen]
        if journal:
            with store.change(folder.id):  # A killed command's events are in its journal. This writes them.
                pass
        seen.update(event.id for event in fresh)
        yield from fresh
        if is_over:
            return
        time.sleep(_SECONDS_BETWEEN_LOOKS)
