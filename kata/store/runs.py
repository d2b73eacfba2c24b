"""The layout of one run's folder, and its reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kata.models.artifact import Artifact
from kata.models.base import StageCategory
from kata.models.run import FlavorState, Run, StageState
from kata.store import logs
from kata.store.files import Files, damaged
from kata.store.paths import checked_name, confined

if TYPE_CHECKING:
    from kata.models.bypass import Bypass
    from kata.models.decision import Decision, DecisionOutcome
    from kata.models.usage import Usage

STATE = "state.json"
SYNTHESIS = "synthesis.md"
ARTIFACT_INDEX = "artifact-index.jsonl"


class RunFolder:
    """Read-only access to `.kata/runs/<id>/`. Logs are streamed; a broken file is `DamagedFile`."""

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

    def folder(self, stage: StageCategory, flavor: str | None = None) -> Path:
        """The folder of a stage, or of one of its flavors."""
        folder = self.path / "stages" / checked_name(stage, "stage")
        return folder if flavor is None else folder / "flavors" / checked_name(flavor, "flavor")

    def file(self, stored_path: str) -> Path:
        """The file that a stored path, such as an artifact's, stands for."""
        return confined(self._files.safe(self.path / stored_path.replace("\\", "/")), self.path.resolve())

    def stored_path(self, file: Path) -> str:
        return file.relative_to(self.path).as_posix()

    def run(self) -> Run:
        run = self._files.record(self.run_file, Run)
        if run.id != self.id or not run.stage_sequence:
            raise damaged(self.run_file, "`id` must be the folder's name, and `stageSequence` must hold a stage")
        return run

    def stage(self, stage: StageCategory) -> StageState:
        """A stage's state; one with no file has not begun."""
        path = self.folder(stage) / STATE
        state = self._files.record(path, StageState) if self._files.exists(path) else StageState(category=stage)
        if state.category != stage:
            raise damaged(path, f"`category` should be '{stage}', not '{state.category}'")
        return state

    def flavor(self, stage: StageCategory, name: str) -> FlavorState | None:
        path = self.folder(stage, name) / STATE
        if not self._files.exists(path):
            return None
        state = self._files.record(path, FlavorState)
        if (state.stage_category, state.name) != (stage, name):
            raise damaged(path, f"`name` and `stageCategory` should be '{name}' and '{stage}'")
        return state

    def synthesis(self, stage: StageCategory, flavor: str | None = None) -> Path | None:
        path = self._files.safe(self.folder(stage, flavor) / SYNTHESIS)
        return path if path.is_file() else None

    def artifacts(self) -> Iterator[Artifact]:
        return logs.records(self._files, self.artifact_log, Artifact)

    def decisions(self) -> Iterator["Decision"]:
        from kata.models.decision import Decision

        return logs.records(self._files, self.decision_log, Decision)

    def decision_rows(self) -> Iterator[Any]:
        """As `decisions`, and quicker for a long log, but each has `Decision`'s fields and none of its methods."""
        from kata.models.decision import Decision

        return logs.rows(self._files, self.decision_log, Decision)

    def outcomes(self) -> dict[str, "DecisionOutcome"]:
        """The newest outcome of each decision, by its id. After a merge, that need not be the last line."""
        from kata.models.decision import DecisionOutcome

        in_time_order = sorted(logs.records(self._files, self.outcome_log, DecisionOutcome), key=lambda o: o.updated_at)
        return {outcome.decision_id: outcome for outcome in in_time_order}

    def bypasses(self) -> Iterator["Bypass"]:
        from kata.models.bypass import Bypass

        return logs.records(self._files, self.bypass_log, Bypass)

    def usage(self) -> Iterator["Usage"]:
        from kata.models.usage import Usage

        return logs.records(self._files, self.usage_log, Usage)
