"""`project.steps`: what to do next, and taking a step through its gates."""

from typing import Literal

from kata.models.base import Model, StageName
from kata.models.definitions import Contribution, Flavor, Resources, Side
from kata.models.manifest import Manifest
from kata.models.run import FINISHED, CheckedCondition, GateCheck, Status
from kata.run.checkout import prepare
from kata.run.checks import approval_of, check_step, step_environment
from kata.run.editor import RunEditor, edit_run
from kata.run.manifest import after_run, gather_resources, next_manifest
from kata.run.plan import plan_of, replan_hint
from kata.run.results import store_result, unmet_in
from kata.run.rules import after_needs_work, bypass_reason, refusal, require_same_round, require_turn
from kata.run.state import RunState, StepRef, read_run
from kata.store.replay import replayable
from kata.workspace import ProjectAPI

Goal = Literal["start", "complete"]
Place = tuple[str | None, str | None, str | None]


class StepResult(Model):
    """A step that has passed a gate."""

    run_id: str
    stage: StageName
    flavor: str
    step: str
    status: Status
    #: The conditions that `--force` passed.
    forced: list[CheckedCondition] | None = None
    #: What did not block but should be known, such as a check that already failed.
    notices: list[str] | None = None
    #: Where its commands ran.
    work_dir: str | None = None


class Steps(ProjectAPI):
    """A run's steps. `stage`, `flavor` and `step` default to the current one where that is unambiguous."""

    def next(self, run: str, *, flavor: str | None = None) -> Manifest:
        """Return what the run needs now. This writes nothing and runs no command."""
        state = read_run(self._store, run)
        manifest = next_manifest(self._workspace, state, flavor)
        # Finding the next open run reads the cycle's other runs, which `advance` is spared.
        if not state.run.is_over:
            return manifest
        onward = after_run(self._store, state.run)
        return manifest.model_copy(update={"actions": onward, "next": [one.command for one in onward]})

    def environment(self, manifest: Manifest) -> dict[str, str]:
        """Return the variables by which a process that does this step finds its place."""
        place = (manifest.stage or "", manifest.flavor or "", manifest.step or "")
        variables = step_environment(read_run(self._store, manifest.run_id), *place)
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

    @replayable(StepResult)
    def _pass_gates(self, goal: Goal, run: str, place: Place, force: bool, reason: str | None) -> StepResult:
        workspace, request = self._workspace, ("step", goal, *place)
        force_reason = bypass_reason(workspace, run, "force", reason) if force else None
        workspace.ask("kata_before_move", object)
        with edit_run(workspace, run, request) as before:
            ref = before.step_ref(*place)
            if not _sides_to_check(before, ref, goal):
                return _result(before, ref)
            work_dir = prepare(workspace, before)

        # A check may take minutes, so no lock is held, and afterwards the run is read again.
        sides = _sides_to_check(before, ref, goal)
        results = {side: check_step(workspace, before, ref, side, work_dir) for side in sides}

        with edit_run(workspace, before.id, request) as editor:
            require_same_round(editor, before)
            stored = self._store_results(editor, editor.reread(ref), goal, results, force_reason)
            if all(result.passed for result in stored):
                forced = [failure for result in stored for failure in result.failures]
                notices = [one.notice for result in stored for one in result.conditions if one.notice]
                found = {"forced": forced or None, "notices": notices or None, "work_dir": str(work_dir)}
                return editor.change.reply(_result(editor, editor.reread(ref)).replace(**found))

        # The refusal is raised only now, so that the failed check is stored.
        unmet = unmet_in(stored, is_forcing=force)
        listing = "".join(f"\n  - {condition.report}" for condition in unmet)
        hint, offers = f"Mend that, then repeat the command.{replan_hint(workspace, editor)}", []
        if any(condition.send_back for condition in unmet):
            offers = [after_needs_work(editor, ref, unmet)]
            hint = f"{'A person may accept it' if offers[0].for_human else 'Send the work back'}: {offers[0].command}"
        message = f"The work in {work_dir} does not pass yet:{listing}"
        raise refusal(editor, ref.stage, message, hint, offers, code="gate-unmet", unmet=unmet, workDir=work_dir)

    def _store_results(
        self, editor: RunEditor, ref: StepRef, goal: Goal, results: dict[Side, GateCheck], force_reason: str | None
    ) -> list[GateCheck]:
        """Store the result of each side that is still to be passed, and move the step as far as they allow."""
        plan, stored = plan_of(self._workspace, editor), list[GateCheck]()
        for side in _sides_to_check(editor, ref, goal):
            editor.begin_stage(ref.stage)
            approval, is_refused = approval_of(editor, plan, ref, side), not all(one.passed for one in stored)
            stored.append(store_result(editor, ref, side, results[side], force_reason, approval, is_refused=is_refused))
            if stored[-1].passed:
                editor.emit("step-started" if side == "entry" else "step-completed", **ref.place)
        return stored

    def resources(self, flavor: Flavor) -> tuple[list[Contribution], Resources]:
        """Return the resources that are offered for a flavor, and the set that they are merged into."""
        return gather_resources(self._workspace, flavor, None)


def _sides_to_check(state: RunState, ref: StepRef, goal: Goal) -> list[Side]:
    """Return the gates that lie between a step and the goal. Raise if there are some and it is not the step's turn."""
    sides: list[Side] = []
    if ref.step.status not in FINISHED:
        sides += [] if ref.step.has_entered else ["entry"]
        sides += ["exit"] if goal == "complete" else []
    if sides:
        require_turn(state, ref)
    return sides


def _result(state: RunState, ref: StepRef) -> StepResult:
    return StepResult(
        run_id=state.id, stage=ref.stage, flavor=ref.flavor.name, step=ref.step.type, status=ref.step.status
    )
