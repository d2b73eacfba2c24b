"""`project.steps`: what to do next, and taking a step through its gates.

What writes is imported where it is used, so that `step next` does not pay for it.
"""

from __future__ import annotations

from typing import Literal

from kata.models.base import Model, StageName
from kata.models.definitions import Side
from kata.models.manifest import Manifest
from kata.models.run import FINISHED, CheckedCondition, Status, StepState
from kata.run.gates import StepGates, step_environment
from kata.run.manifest import next_manifest
from kata.run.rules import require_same_round, require_turn
from kata.run.state import RunState, StepRef, read_run
from kata.run.trees import tree_to_check
from kata.store.replay import replayable
from kata.workspace import ProjectAPI

Goal = Literal["start", "complete"]
_LONGEST_PROBLEM = 4000


class StepResult(Model):
    """A step that has passed a gate."""

    run_id: str
    stage: StageName
    flavor: str
    step: str
    status: Status
    #: The conditions that `--force` passed.
    forced: list[CheckedCondition] | None = None
    #: What did not block but should be known, such as a review with no verdict.
    notices: list[str] | None = None
    #: Where its commands ran.
    work_dir: str | None = None


class Steps(ProjectAPI):
    """`stage`, `flavor` and `step` default to the current one where that is unambiguous."""

    def next(self, run: str, *, flavor: str | None = None) -> Manifest:
        """What the run needs now. This writes nothing and runs no command."""
        return next_manifest(self._workspace, read_run(self._store, run), flavor)

    def environment(self, manifest: Manifest) -> dict[str, str]:
        """The variables by which a process that does this step finds its place."""
        place = (manifest.stage or "", manifest.flavor or "", manifest.step or "")
        variables = step_environment(self._store.path, manifest.run_id, place, manifest.base_commit)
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
    ) -> StepResult:
        """Check the whole entry gate and store the result. Raises `Blocked` unless it passes."""
        return self._pass_gates("start", run, (stage, flavor, step), force, reason)

    def complete(
        self,
        run: str,
        *,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        force: bool = False,
        reason: str | None = None,
    ) -> StepResult:
        """Check both gates and finish the step. Raises `Blocked` with each unmet condition."""
        return self._pass_gates("complete", run, (stage, flavor, step), force, reason)

    def end_attempt(
        self, manifest: Manifest, *, executor: str, attempt: int, seconds: float, problem: str | None = None
    ) -> None:
        """Record that an executor has finished one try at the manifest's step, and why it failed if it did."""
        from kata.run.editor import edit_run

        if problem is not None:
            problem = problem[:_LONGEST_PROBLEM].encode(errors="replace").decode()
        with edit_run(self._workspace, manifest.run_id) as run:
            ref = run.step_ref(manifest.stage, manifest.flavor, manifest.step_ref)
            run.end_attempt(ref, executor=executor, attempt=attempt, seconds=seconds, problem=problem)

    @replayable(StepResult)
    def _pass_gates(
        self, goal: Goal, run_id: str, place: tuple[str | None, str | None, str | None], force: bool, reason: str | None
    ) -> StepResult:
        from kata.git import Git
        from kata.run.changes import bypass_reason, keep_run
        from kata.run.editor import edit_run
        from kata.run.method_edits import require_method_unedited
        from kata.run.move import StepMove

        workspace, request = self._workspace, ("step", goal, *place)
        force_reason = bypass_reason(workspace, run_id, "force", reason) if force else None
        require_method_unedited(workspace)
        with edit_run(workspace, run_id, request) as before:
            ref = before.step_ref(*place)
            sides = _sides_to_check(ref.step, goal)
            if not sides:
                return _result(before, ref)
            require_turn(before, ref)
            work_dir = tree_to_check(workspace, before)
            keep_run(workspace, before, work_dir)

        # A gate command may take minutes, so no lock is held, and afterwards everything is read again.
        gates = StepGates(workspace, before, ref, work_dir)
        trees, judgements, tree = {}, {}, None
        for side in sides:
            if side == "exit" or gates.declared(side):
                tree = tree or Git(work_dir).tree_id()
            trees[side], judgements[side] = tree, gates.judge(side, dry=False)
            if any(verdict.facts for verdict in judgements[side].checked):
                tree = None  # A command may have changed the files.

        with edit_run(workspace, before.id, request) as run:
            require_same_round(run, before)
            ref = run.reread(ref)
            sides = _sides_to_check(ref.step, goal)
            if not sides:
                return _result(run, ref)
            require_turn(run, ref)
            move = StepMove(run, gates, force_reason, work_dir)
            move.settle_change(is_held_back=any(judgements[side].is_held_back for side in sides))
            for side in sides:
                move.through(side, judgements[side], trees[side])
            if not move.unmet:
                found = {"forced": move.forced or None, "notices": move.notices or None, "work_dir": str(work_dir)}
                return run.reply(_result(run, run.reread(ref)).replace(**found))
        # Raised only now, so that the failed check is stored.
        raise move.refusal()


def _sides_to_check(step: StepState, goal: Goal) -> list[Side]:
    if step.status in FINISHED:
        return []
    entry: list[Side] = [] if step.has_entered else ["entry"]
    return [*entry, "exit"] if goal == "complete" else entry


def _result(state: RunState, ref: StepRef) -> StepResult:
    return StepResult(
        run_id=state.id, stage=ref.stage, flavor=ref.flavor.name, step=ref.step.type, status=ref.step.status
    )
