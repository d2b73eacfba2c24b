"""What a plugin gets to look at when it judges a gate condition."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kata.models.artifact import Artifact
from kata.models.base import StageName
from kata.models.definitions import Step
from kata.models.run import Run
from kata.store.files import read_json
from kata.store.runs import RunFolder
from kata.store.state import Store


@dataclass(frozen=True, kw_only=True)
class ConditionContext:
    """The step whose gate is being checked, and the run around it."""

    run: Run
    stage: StageName
    flavor: str
    step: Step
    #: The run's artifacts, oldest first, without those of work that was sent back.
    artifacts: list[Artifact]
    #: The types of the run's completed steps.
    completed_steps: frozenset[str]
    #: The project's folder in the run's tree, where commands run.
    work_dir: Path
    run_dir: Path
    #: Variables to add to a command's environment.
    env: dict[str, str]
    #: True when the step is finished, and its check is being made again. One that held only then should answer `met`.
    again: bool = False
    #: What `kata_confine` answered, to give to `run_process` under the same name for whatever runs the tree's code.
    sandbox: Any = None

    def artifact_file(self, name: str) -> Path | None:
        """The newest recorded file of that name that is still there."""
        files = (RunFolder(self.run_dir).file(a.file_path) for a in reversed(self.artifacts) if a.logical_name == name)
        return next((file for file in files if file.is_file()), None)

    def definition_json(self, stored_path: str) -> Any:
        """A JSON file that a step points at, by a path that starts from `.kata/stages/`."""
        return read_json(Store(self.run_dir.parents[1]).definitions.beside_steps(stored_path))
