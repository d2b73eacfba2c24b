"""The first page: all that waits for a person, oldest first."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from threading import Lock

from kata import Project, Run
from kata_plugins.ui.standing import Standing, own_events, read_standing, waits_since, why_stopped
from kata_plugins.ui.visit import Visit

_RUNS_ON_A_PAGE = 10
#: A change writes several files, so a run that was written a moment ago may have been read halfway.
_SECONDS_TO_SETTLE = 5


@dataclass(frozen=True)
class _Seen:
    """What a run was found to be, when it was at `version`."""

    version: object
    #: None if it waits for nobody.
    waits_since: datetime | None = None


class Inbox:
    """Every change that makes a run wait is an event. So a run that did not wait is read again only after one."""

    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = {}
        self._lock = Lock()

    def page(self, visit: Visit) -> dict[str, object]:
        with self._lock:
            waiting, damaged = self._look(visit.project)
            cards: dict[str, Standing] = {}
            while True:
                portion = visit.portion("waiting", waiting, _RUNS_ON_A_PAGE)
                run_id = next((one for one in portion.items if one not in cards), None)
                if run_id is None:
                    break
                if card := self._card(visit.project, run_id, damaged):
                    cards[run_id] = card
                else:
                    waiting.remove(run_id)
        return {
            "cards": [cards[run_id] for run_id in portion.items],
            "portion": portion,
            "total": len(waiting),
            "damaged": damaged,
            "has_runs": bool(self._seen),
        }

    def _look(self, project: Project) -> tuple[list[str], dict[str, str]]:
        """The ids of the runs that wait, oldest first, and what is wrong with each that can't be read."""
        waiting, damaged = [], {}
        for run_id, version in _versions(project).items():
            try:
                if run_id not in self._seen or self._seen[run_id].version != version:
                    self._seen[run_id] = _Seen(version, _read_waits_since(project, run_id))
            except Exception as error:  # Whatever is wrong with one run, the others must be shown.
                damaged[run_id] = str(error)
                continue
            if since := self._seen[run_id].waits_since:
                waiting.append((since, run_id))
        return [run_id for _, run_id in sorted(waiting)], damaged

    def _card(self, project: Project, run_id: str, damaged: dict[str, str]) -> Standing | None:
        try:
            standing = read_standing(project, run_id)
            if (standing.gates or standing.stopped or standing.can_land) and not _is_abandoned(project, standing.run):
                return standing
            # Landing makes no event.
            self._seen[run_id] = _Seen(self._seen[run_id].version)
        except Exception as error:
            damaged[run_id] = str(error)
        return None


def _versions(project: Project) -> dict[str, object]:
    """Return, for each run, a value that changes when it gets an event."""
    now, versions = time.time(), dict[str, object]()
    with suppress(FileNotFoundError), os.scandir(project.kata_dir / "runs") as entries:
        for entry in entries:
            if entry.is_dir():
                written_at = _written_at(f"{entry.path}/events.jsonl")
                versions[entry.name] = now if abs(now - written_at) < _SECONDS_TO_SETTLE else written_at
    return versions


def _written_at(file: str) -> float:
    try:
        return os.stat(file).st_mtime
    except OSError:
        return 0


def _read_waits_since(project: Project, run_id: str) -> datetime | None:
    run, events, gates = project.runs.get(run_id), own_events(project, run_id), project.gates.pending(run=run_id)
    has_worktree = run.work_dir != "." and run.status == "completed"
    can_land = has_worktree and project.runs.status(run_id).waits_to_land
    if gates or can_land or why_stopped(project, events):
        return waits_since(run, gates, events)
    return None


def _is_abandoned(project: Project, run: Run) -> bool:
    return any(bet.id == run.bet_id and bet.outcome == "abandoned" for bet in project.cycles.get(run.cycle_id).bets)
