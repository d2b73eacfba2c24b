"""Find the runs that are not over, without reading again those that were found to be."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kata import Cycle, KataError, Landing, Project, Run, RunState, replace_file
from kata_plugins.overview.drivers import live_activities
from kata_plugins.overview.standing import RunFacts, Standing

#: This file in `locks/` has, by cycle id, the stamp of the cycle's file, the stamps of its runs that are over, and
#: the branch and the tip of each of those that has one.
_OVER = "over.json"


def standing_of(project: Project, run_id: str) -> Standing:
    """Return how a run stands. One that can't be read is `damaged`."""
    return Survey(project).standings([project.runs.folder(run_id).id])[0]


def open_standings(project: Project) -> list[Standing]:
    """Return how each run that is not over stands, with the one that has stood so for longest first."""
    return Survey(project).open_standings()


class Survey:
    """One look at a project, which reads each run at most once."""

    def __init__(self, project: Project) -> None:
        self._project = project
        # This is read before the runs, so that a run whose driver ends meanwhile is not taken for idle.
        self._activities = live_activities(project)
        self._cycles: dict[str, Cycle | None] = {}
        #: The runs that have been read, and whether the work of each has landed.
        self.states: dict[str, RunState] = {}
        self.landings: dict[str, Landing] = {}
        #: What is wrong with each run that could not be read.
        self.problems: dict[str, str] = {}

    def read(self, run_ids: Iterable[str]) -> None:
        """Add these runs to `states` and `landings`, or else to `problems`."""
        store, fresh = self._project.store, []
        for run_id in run_ids:
            if run_id not in self.states:
                try:
                    self.states[run_id] = RunState(store, store.run(run_id))
                    fresh.append(self.states[run_id].run)
                except KataError as error:
                    self.problems[run_id] = error.message
        self.landings |= self._project.runs.landings(fresh)

    def standings(self, run_ids: list[str]) -> list[Standing]:
        self.read(run_ids)
        return [self._standing(run_id) for run_id in run_ids]

    def open_standings(self) -> list[Standing]:
        store = self._project.store
        # The stamps are taken before the files are read, so that a change in between is seen the next time.
        cycles = _stamps(store.cycles_dir, store.cycle_ids(), ".json")
        runs = _stamps(store.runs_dir, store.files.names(store.runs_dir), "/events.jsonl")
        known = self._known_over()
        over: dict[str, Any] = {}
        moved = self._with_new_tip({run_id: tip for *_, tips in known.values() for run_id, tip in tips.items()})
        for cycle_id, (stamp, its_runs, tips) in known.items():
            if stamp == cycles.get(cycle_id):
                same = {run_id: one for run_id, one in its_runs.items() & runs.items() if run_id not in moved}
                over[cycle_id] = [stamp, same, {run_id: tip for run_id, tip in tips.items() if run_id in same}]
        settled = set[str]().union(*(its_runs for _, its_runs, _ in over.values())) - self._activities.keys()
        standings = self.standings(sorted(filter(store.run_exists, runs.keys() - settled)))
        for run_id in (one.run_id for one in standings if self._stays_over(one)):
            cycle_id = self.states[run_id].run.cycle_id
            _, its_runs, tips = over.setdefault(cycle_id, [cycles.get(cycle_id), {}, {}])
            its_runs[run_id] = runs[run_id]
            if landing := self.landings.get(run_id):
                tips[run_id] = [landing.branch, landing.tip]
        locks = store.path / "locks"
        # Only a command that writes makes the folder. If this did, `git stash --all` could not be popped afterwards.
        if over != known and (locks / ".gitignore").exists():
            with suppress(OSError, KataError):  # The project may be read-only.
                replace_file(store.files.safe(locks / _OVER), json.dumps(over).encode())
        return sorted((one for one in standings if one.state != "over"), key=lambda one: one.since)

    def _known_over(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads((self._project.kata_dir / "locks" / _OVER).read_bytes())
            return {cycle_id: [stamp, dict(runs), dict(tips)] for cycle_id, (stamp, runs, tips) in stored.items()}
        return {}

    def _with_new_tip(self, tips: dict[str, list[str]]) -> set[str]:
        """Return the runs whose branch has moved. Git is asked only about the work after each tip, which is quick."""
        later_work = [
            Run.model_construct(id=run_id, status="completed", work_dir=run_id, branch=branch, base_commit=tip)
            for run_id, (branch, tip) in tips.items()
        ]
        landings = self._project.runs.landings(later_work)
        return {run.id for run in later_work if run.id not in landings or landings[run.id].tip != run.base_commit}

    def _stays_over(self, standing: Standing) -> bool:
        """Return whether to cache that the run is over. Until its cycle ends, a merge may be taken back."""
        if standing.state != "over" or standing.is_driven:
            return False
        run = self.states[standing.run_id].run
        if run.id not in self.landings:
            return run.branch is None or run.work_dir == "."  # Otherwise git could not answer this time.
        cycle = self._cycle(run.cycle_id)
        return cycle is not None and cycle.state == "complete"

    def _standing(self, run_id: str) -> Standing:
        title, problem = f"Run {run_id[:8]}", self.problems.get(run_id, "")
        if state := self.states.get(run_id):
            cycle, activity = self._cycle(state.run.cycle_id), self._activities.get(run_id)
            try:
                return RunFacts(self._project, state, cycle, self.landings.get(run_id), activity).standing()
            except (KataError, KeyError, TypeError, ValueError) as error:
                title = state.run.title
                problem = error.message if isinstance(error, KataError) else f"An event is malformed: {error!r}."
        since = datetime.fromtimestamp(0, UTC)
        with suppress(OSError):
            since = datetime.fromtimestamp(os.stat(self._project.store.runs_dir / run_id).st_mtime, UTC)
        found = {"state": "needs-you", "kind": "damaged", "text": problem, "command": "kata doctor"}
        return Standing.build(run_id=run_id, title=title, since=since, **found)

    def _cycle(self, cycle_id: str) -> Cycle | None:
        if cycle_id not in self._cycles:
            self._cycles[cycle_id] = None
            with suppress(KataError):  # A damaged cycle must not hide its runs.
                self._cycles[cycle_id] = self._project.store.cycle(cycle_id)
        return self._cycles[cycle_id]


def _stamps(folder: Path, names: list[str], suffix: str) -> dict[str, int | None]:
    """Return, for each name, a number that changes when its file does. A missing file has None."""
    stamps: dict[str, int | None] = dict.fromkeys(names)
    if not names:
        return stamps
    descriptor = os.open(folder, os.O_RDONLY)  # This spares resolving the whole path for each file.
    try:
        for name in names:
            try:
                facts = os.stat(name + suffix, dir_fd=descriptor)
            except OSError:
                continue
            stamps[name] = facts.st_mtime_ns + facts.st_size
    finally:
        os.close(descriptor)
    return stamps
