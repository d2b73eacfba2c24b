"""`project.steps`: what to do next, and passing a step's gates."""

from typing import TYPE_CHECKING

from kata.engine.lookup import find_run
from kata.engine.run.gates import step_environment
from kata.engine.run.manifest import next_manifest
from kata.engine.run.state import RunState
from kata.engine.workspace import ProjectAPI
from kata.models.manifest import Manifest

if TYPE_CHECKING:
    from kata.engine.run.passage import StepResult


class Steps(ProjectAPI):
    """`stage`, `flavor` and `step` default to the current one where that is unambiguous."""

    def next(self, run: str, *, flavor: str | None = None) -> Manifest:
        """What the run needs now. This writes nothing and runs no command."""
        return next_manifest(self._workspace, RunState(self._store, find_run(self._store, run)), flavor)

    def environment(self, manifest: Manifest) -> dict[str, str]:
        """The variables by which a process that does this step finds its place."""
        place = (manifest.stage or "", manifest.flavor or "", manifest.step or "")
        variables = step_environment(self._store.path, manifest.run_id, *place)
        return variables | {"KATA_OUTPUT_DIR": manifest.output_dir or ""}

    def start(
        self,
        run: str,
        *,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        force: bool = False,
        reason: str | None = None,
    ) -> "StepResult":
        """Check the whole entry gate and store the result. Raises `Blocked` unless it passes."""
        from kata.engine.run.passage import pass_gates

        return pass_gates(self._workspace, "start", run, (stage, flavor, step), force, reason)

    def complete(
        self,
        run: str,
        *,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        force: bool = False,
        reason: str | None = None,
    ) -> "StepResult":
        """Check both gates and finish the step. Raises `Blocked` with each unmet condition."""
        from kata.engine.run.passage import pass_gates

        return pass_gates(self._workspace, "complete", run, (stage, flavor, step), force, reason)
