"""The layout of one run's folder, and its reader."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from kata.models.artifact import Artifact
from kata.models.base import STAGES, Model, StageName
from kata.models.parsing import Rejected
from kata.models.run import FlavorState, GateCheck, Run, StageState
from kata.store.files import Files, damaged
from kata.store.ledger import Ledger, plain_events
from kata.store.logs import Log, LogLine
from kata.store.paths import checked_name, confined

if TYPE_CHECKING:
    from kata.models.bypass import Bypass
    from kata.models.decision import Decision, DecisionOutcome
    from kata.models.event import Event
    from kata.models.usage import Usage

M = TypeVar("M", bound=Model)

STATE = "state.json"
SYNTHESIS = "synthesis.md"
ROUNDS = "rounds"
ARTIFACT_INDEX = "artifact-index.jsonl"


class RunFolder:
    """Read-only access to `.kata/runs/<id>/`. Logs are streamed; a broken file is `DamagedFile`.

    A state is given as far as the run's events support it: `unsupported` lists where a file claims more.
    """

    def __init__(self, run_dir: Path) -> None:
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
        self._last_ledger: tuple[object, Ledger] = (None, Ledger())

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
        """`run.json`. `project.runs.get` gives the run as its stages show it."""
        return self._run([])

    def stage(self, stage: StageName) -> StageState:
        """A stage's state in the current round; one with no file has not begun."""
        return self._stage(stage, [])

    def flavor(self, stage: StageName, name: str) -> FlavorState | None:
        """A flavor's state in the current round, or None if it has no file."""
        return self._flavor(stage, name, [])

    def checks(self) -> list[GateCheck]:
        """The exit checks and the last check that the run now stands on, oldest first."""
        checks = []
        for stage in map(self.stage, self.run().stage_sequence):
            flavors = [self.flavor(stage.category, name) for name in stage.selected_flavors]
            checks += [step.exit_check for flavor in flavors if flavor for step in flavor.steps]
            checks.append(stage.last_check)
        return sorted(filter(None, checks), key=lambda check: check.checked_at)

    def unsupported(self) -> list[tuple[Path, str]]:
        """Each claim of a state file that the run's events don't support, with that file."""
        faults: defaultdict[Path, list[str]] = defaultdict(list)
        for stage in self._run(faults[self.run_file]).stage_sequence:
            for name in self._stage(stage, faults[self.folder(stage) / STATE]).selected_flavors:
                self._flavor(stage, name, faults[self.folder(stage, name) / STATE])
        return [(file, text) for file, texts in faults.items() for text in texts]

    def earlier_stages(self) -> list[StageState]:
        """The states that stages had when their work was sent back, oldest round first."""
        rounds = [name for name in self._files.names(self.path / ROUNDS) if name.isdecimal()]
        folders = [self.path / ROUNDS / name for name in sorted(rounds, key=int)]
        files = [file for folder in folders for file in sorted(folder.glob(f"stages/*/{STATE}"))]
        return [self._files.record(file, StageState) for file in files]

    def _run(self, faults: list[str]) -> Run:
        run = self._files.record(self.run_file, Run)
        if run.id != self.id or not run.stage_sequence:
            raise damaged(self.run_file, "`id` must be the folder's name, and `stageSequence` must hold a stage")
        return ledger_of(self).believed_run(run, faults)

    def _stage(self, stage: StageName, faults: list[str]) -> StageState:
        path = self.folder(stage) / STATE
        state = self._files.record(path, StageState) if self._files.exists(path) else StageState(category=stage)
        if state.category != stage:
            raise damaged(path, f"`category` should be '{stage}', not '{state.category}'")
        return ledger_of(self).believed_stage(state, faults)

    def _flavor(self, stage: StageName, name: str, faults: list[str]) -> FlavorState | None:
        path = self.folder(stage, name) / STATE
        state = self._files.record(path, FlavorState) if self._files.exists(path) else None
        if state and (state.stage_category, state.name) != (stage, name):
            raise damaged(path, f"`name` and `stageCategory` should be '{name}' and '{stage}'")
        return ledger_of(self).believed_flavor(stage, name, state, faults)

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
        """Oldest first."""
        return self._log(self.artifact_log, Artifact).records()

    def current_artifacts(self) -> list[Artifact]:
        """Oldest first, without those of work that was sent back. Only these satisfy a gate."""
        superseded = ledger_of(self).superseded
        return [artifact for artifact in self.artifacts() if artifact.id not in superseded]

    def decisions(self) -> Iterator["Decision"]:
        """Oldest first."""
        from kata.models.decision import Decision

        return self._log(self.decision_log, Decision).records()

    def decision_rows(self) -> Iterator[Any]:
        """As `decisions`, and quicker for a long log, but each has `Decision`'s fields and none of its methods."""
        from kata.models.decision import Decision

        return self._log(self.decision_log, Decision).rows(lambda: self._stage_names)

    def outcomes(self) -> dict[str, "DecisionOutcome"]:
        """The newest outcome of each decision, by its id. After a merge, that need not be the last line."""
        from kata.models.decision import DecisionOutcome

        outcomes = self._log(self.outcome_log, DecisionOutcome).records()
        return {outcome.decision_id: outcome for outcome in sorted(outcomes, key=lambda one: one.updated_at)}

    def bypasses(self) -> Iterator["Bypass"]:
        """Oldest first."""
        from kata.models.bypass import Bypass

        return self._log(self.bypass_log, Bypass).records()

    def usage(self) -> Iterator["Usage"]:
        """Oldest first."""
        from kata.models.usage import Usage

        return self._log(self.usage_log, Usage).records()

    def events(self) -> Iterator["Event"]:
        """What has happened to the run, oldest first, each as the class of its type. Kata 0.1.0 stored none."""
        from kata.models.event import Event

        return self._log(self.event_log, Event).records()

    def lines(self, log: Path, model: type[M]) -> Iterator[LogLine[M]]:
        """Every line of one of the run's logs, with those that the other readers would skip."""
        return self._log(log, model).lines()

    def _log(self, path: Path, model: type[M]) -> Log[M]:
        if path == self.event_log:
            from kata.models.event import typed

            return Log(self._files, path, model, cast(Callable[[M], M], typed))
        return Log(self._files, path, model, self._with_known_stage)

    def _with_known_stage(self, record: M) -> M:
        stage = vars(record).get("stage_category")
        if stage is not None and stage not in STAGES and stage not in self._stage_names:
            raise Rejected(f"`stageCategory`: should be one of {', '.join(self._stage_names)}, not {stage!r}")
        return record

    @cached_property
    def _stage_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*STAGES, *self.run().stage_sequence]))


def ledger_of(folder: RunFolder) -> Ledger:
    """What the run's events say. They are read again only when the log has changed."""
    try:
        status = os.stat(folder.event_log)
    except (FileNotFoundError, NotADirectoryError):
        return Ledger()
    version = (status.st_size, status.st_mtime_ns)
    if folder._last_ledger[0] != version:
        ledger = Ledger()
        for event in plain_events(folder._files.safe(folder.event_log)):
            ledger.take(event)
        folder._last_ledger = (version, ledger)
    return folder._last_ledger[1]
