"""The layout of one run's folder, and its reader."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from kata.errors import DamagedFile
from kata.installed import first_answer
from kata.models.artifact import Artifact
from kata.models.base import STAGES, Model, StageName, to_json
from kata.models.parsing import Rejected, parse
from kata.models.run import FlavorState, GateCheck, Run, StageState
from kata.store.files import Files, damaged, read_json
from kata.store.fold import Fold, fold_events, read_events
from kata.store.logs import Log, LogLine
from kata.store.notices import before_use
from kata.store.paths import checked_name, confined

if TYPE_CHECKING:
    from kata.models.decision import Decision, DecisionOutcome
    from kata.models.event import Bypass, Event
    from kata.models.plan import Plan
    from kata.models.usage import Usage

M = TypeVar("M", bound=Model)

STATE = "state.json"
SYNTHESIS = "synthesis.md"
ARTIFACT_INDEX = "artifact-index.jsonl"
#: `run.json` carries this key, so that a run whose events are lost is never taken for one in an older format.
VIEW_MARK = "viewOf"


class RunFolder:
    """Read-only access to `.kata/runs/<id>/`. Logs are streamed; a broken file is `DamagedFile`.

    Every state comes from the run's events. `run.json` and the `state.json` files are only a view of them.
    """

    def __init__(self, run_dir: Path, fold: Fold | None = None) -> None:
        """`fold` is the state of a run that has no files yet."""
        self.path = run_dir
        self.id = run_dir.name
        self._files = Files(run_dir.parent.parent)
        self.run_file = run_dir / "run.json"
        self.decision_log = run_dir / "decisions.jsonl"
        self.outcome_log = run_dir / "decision-outcomes.jsonl"
        self.artifact_log = run_dir / ARTIFACT_INDEX
        self.bypass_log = run_dir / "bypasses.jsonl"
        self.usage_log = run_dir / "usage.jsonl"
        self.event_log = run_dir / "events.jsonl"
        #: For a run in an older format: the event that brings it in, which its next change stores.
        self.unstored_event: str | None = None
        #: The start of each line of the event log that could not be read, as of the last `fold`.
        self.skipped_lines: list[bytes] = []
        self._with_plan = False
        self._folded: tuple[tuple[int, int] | None, Fold] | None = (None, fold) if fold else None

    def folder(self, stage: StageName, flavor: str | None = None) -> Path:
        """The folder of a stage, or of one of its flavors."""
        folder = self.path / "stages" / checked_name(stage, "stage")
        return folder if flavor is None else folder / "flavors" / checked_name(flavor, "flavor")

    def file(self, stored_path: str) -> Path:
        """The file that a stored path, such as an artifact's, stands for."""
        return confined(self._files.safe(self.path / stored_path.replace("\\", "/")), self.path.resolve())

    def stored_path(self, file: Path) -> str:
        """How a record names a file of this run."""
        return file.relative_to(self.path).as_posix()

    def run(self) -> Run:
        """Return the run."""
        return self._record(Run, self.fold().run)

    def stage(self, stage: StageName, *, with_decisions: bool = True) -> StageState:
        """Return a stage's state in the current round. Leaving out the ids of its decisions is quicker."""
        fold = self.fold()
        waiting = _of_stage(fold.waiting, stage)
        holds = {"pendingGate": waiting[0] if waiting else None, "queuedGates": waiting[1:] or None}
        fields = (
            fold.stages.get(stage, {"category": stage}) | holds | {"approvedGates": _of_stage(fold.approvals, stage)}
        )
        state = self._record(StageState, fields)
        return state.model_copy(update={"decisions": self._decision_ids(stage)}) if with_decisions else state

    def flavor(self, stage: StageName, name: str) -> FlavorState | None:
        """Return a flavor's state in the current round, or None if it is not selected."""
        fields = self.fold().flavors.get((stage, name))
        return None if fields is None else self._record(FlavorState, fields)

    def plan(self) -> "Plan | None":
        """Return the plan that the run is held to, or None before its first move."""
        from kata.models.plan import Plan

        self.migrate_plan()
        fields = self.fold().plan
        return None if fields is None else self._record(Plan, fields)

    def checks(self) -> list[GateCheck]:
        """Return the exit checks and the last check that the run now stands on, oldest first."""
        fold = self.fold()
        checks = [step.get("exitCheck") for flavor in fold.flavors.values() for step in flavor["steps"]]
        checks += [stage.get("lastCheck") for stage in fold.stages.values()]
        return sorted((self._record(GateCheck, one) for one in checks if one), key=lambda check: check.checked_at)

    def views(self, decisions: "list[Decision] | None" = None) -> dict[Path, Model]:
        """Return what each state file should hold, by its path. Give the logged `decisions` to list them afresh."""
        fold = self.fold()
        views: dict[Path, Model] = {}
        for name in fold.stages:
            stage = self.stage(name, with_decisions=decisions is None)
            ids = stage.decisions if decisions is None else [one.id for one in decisions if one.stage_category == name]
            views[self.folder(name) / STATE] = stage.model_copy(update={"decisions": ids})
        for place, fields in fold.flavors.items():
            views[self.folder(*place) / STATE] = self._record(FlavorState, fields)
        return views | {self.run_file: self.run().model_copy(update={VIEW_MARK: self.event_log.name})}

    def fold(self) -> Fold:
        """Return the state as plain JSON. The events are read again only if their log has changed."""
        version, known = self._log_version(), self._folded and self._folded[0]
        has_lost_events = (version or (0, 0)) < known if known else not (version or self._folded)
        if has_lost_events:
            before_use(self._files.kata_dir, self.id)
            version = self._log_version()
        if self._folded is None or self._folded[0] != version:
            self.unstored_event, self.skipped_lines = None, []
            try:
                events = read_events(self._files.safe(self.event_log), self.skipped_lines) if version else ()
                fold = fold_events(events)
            except (KeyError, IndexError, TypeError, ValueError, AttributeError):
                raise damaged(self.event_log, "the `state` of its opening event is malformed") from None
            self._folded = (version, fold or self._migrated())
        if self._folded[1].run.get("id") != self.id:
            raise damaged(self.event_log, "the run's `id` must be the folder's name")
        return self._folded[1]

    def _log_version(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            facts = os.stat(self.event_log)
            return facts.st_size, facts.st_mtime_ns
        return None

    def migrate_plan(self) -> None:
        """Have a run in an older format come with its plan. That reads the method, which most readers don't need."""
        if self.unstored_event and not self._with_plan:
            self._folded = None
        self._with_plan = True

    def _migrated(self) -> Fold:
        if event := first_answer("kata_migrate_run", run=self, with_plan=self._with_plan):
            self.unstored_event = json.dumps(event, default=to_json)
            return Fold(json.loads(self.unstored_event)["state"])
        raise damaged(self.event_log, "it is missing, or has lost the event that opens the run")

    def _record(self, model: type[M], fields: dict[str, Any]) -> M:
        try:
            return parse(model, fields)
        except Rejected as cause:
            raise damaged(self.event_log, cause) from None

    def _decision_ids(self, stage: StageName) -> list[str]:
        """Take the ids from the stage's view, which spares reading a long log. They decide nothing."""
        with suppress(DamagedFile, KeyError, TypeError):
            listed = read_json(self._files.safe(self.folder(stage) / STATE))["decisions"]
            if isinstance(listed, list) and set(map(type, listed)) <= {str}:
                return listed
        return [decision.id for decision in self.decisions() if decision.stage_category == stage]

    def synthesis(self, stage: StageName, flavor: str | None = None) -> Path | None:
        """The file that sums up a stage or a flavor, if there is one."""
        path = self._files.safe(self.folder(stage, flavor) / SYNTHESIS)
        return path if path.is_file() else None

    def summing_up(self, stage: StageName) -> list[Path]:
        """The stage's synthesis. Where none was written, its flavors' last artifacts stand in."""
        if own := self.synthesis(stage):
            return [own]
        last = {one.flavor: self.file(one.file_path) for one in self.current_artifacts() if one.stage_category == stage}
        return [file for file in last.values() if file.is_file()]

    def artifacts(self) -> Iterator[Artifact]:
        """Yield every recorded artifact, oldest first."""
        return self._log(self.artifact_log, Artifact).records()

    def current_artifacts(self) -> list[Artifact]:
        """Return the artifacts that can satisfy a gate, oldest first: all but those of work that was sent back."""
        superseded = set(self.fold().superseded)
        return [artifact for artifact in self.artifacts() if artifact.id not in superseded]

    def decisions(self, *, after: int = 0) -> Iterator["Decision"]:
        """Yield the decisions, oldest first, skipping the first `after` lines of the log."""
        from kata.models.decision import Decision

        return self._log(self.decision_log, Decision).records(after=after)

    def outcomes(self) -> dict[str, "DecisionOutcome"]:
        """The newest outcome of each decision, by its id. After a merge, that need not be the last line."""
        from kata.models.decision import DecisionOutcome

        outcomes = self._log(self.outcome_log, DecisionOutcome).records()
        return {outcome.decision_id: outcome for outcome in sorted(outcomes, key=lambda one: one.updated_at)}

    def bypasses(self) -> Iterator["Bypass"]:
        """Yield the run's bypasses, oldest first."""
        from kata.models.event import Bypass

        return (self._record(Bypass, fields) for fields in self.fold().bypasses)

    def usage(self) -> Iterator["Usage"]:
        """Yield the records of what the run has spent, oldest first."""
        from kata.models.usage import Usage

        return self._log(self.usage_log, Usage).records()

    def events(self) -> Iterator["Event"]:
        """Yield the run's events, oldest first, each as the class of its type."""
        from kata.models.event import Event

        return self._log(self.event_log, Event).records()

    def lines(self, log: Path, model: type[M]) -> Iterator[LogLine[M]]:
        """Every line of one of the run's logs, with those that the other readers would skip."""
        return self._log(log, model).lines()

    def _log(self, path: Path, model: type[M]) -> Log[M]:
        if path == self.event_log:
            from kata.models.event import typed_event

            return Log(self._files, path, model, cast(Callable[[M], M], typed_event))
        return Log(self._files, path, model, self._with_known_stage)

    def _with_known_stage(self, record: M) -> M:
        stage = vars(record).get("stage_category")
        if stage is not None and stage not in STAGES and stage not in self.stage_names:
            raise Rejected(f"`stageCategory`: should be one of {', '.join(self.stage_names)}, not {stage!r}")
        return record

    @cached_property
    def stage_names(self) -> tuple[str, ...]:
        """The stages that a line of the run's logs may name."""
        return tuple(dict.fromkeys([*STAGES, *self.fold().stages]))


def _of_stage(holds: list[dict[str, Any]], stage: StageName) -> list[dict[str, Any]]:
    return [{key: value for key, value in hold.items() if key != "stage"} for hold in holds if hold["stage"] == stage]
