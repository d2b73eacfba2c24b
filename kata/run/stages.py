"""`project.stages`: start, complete and skip stages and their flavors."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from kata.errors import Blocked, InvalidInput, KataError, NotFound
from kata.models.base import Model, StageName
from kata.models.run import FINISHED, FlavorState, PendingGate, Status
from kata.run.checkout import known_tree, prepare, tree_id
from kata.run.checks import lacks_approval
from kata.run.editor import RunEditor, edit_run
from kata.run.outputs import missing_syntheses
from kata.run.plan import SIDES, plan_of
from kata.run.rules import bypass_reason, require_current, require_no_waiting_gate, require_same_round
from kata.run.selection import add_to_plan, has_approval, select_flavors
from kata.run.state import RunState, read_run
from kata.run.verify import last_check, store_last_check
from kata.store.copies import keep_as, staged_copy
from kata.store.locks import private_folder
from kata.store.replay import replayable
from kata.store.runs import SYNTHESIS
from kata.workspace import ProjectAPI


class StageResult(Model):
    """A stage that has been started, completed or skipped."""

    __keeps_null__ = ("next_stage",)

    run_id: str
    stage: StageName
    status: Status
    selected_flavors: list[str]
    execution_mode: str | None = None
    #: The stage after it that is not skipped.
    next_stage: StageName | None = None
    #: Where the run's work is done.
    work_dir: str | None = None
    #: What did not block but should be known, such as that the run has failed.
    notices: list[str] | None = None


class Stages(ProjectAPI):
    """Start, complete and skip a run's stages. `stage` defaults to the current one."""

    def start(
        self, run: str, *, stage: str | None = None, flavors: Sequence[str] = (), mode: str | None = None
    ) -> StageResult:
        """Start the next stage, or add flavors to it. With none named, the selection hook chooses."""
        workspace = self._workspace
        mode = mode and mode.strip().lower()
        if mode not in (None, "parallel", "sequential"):
            raise InvalidInput(f"'{mode}' is not a mode.", "Give `parallel` or `sequential`.")
        workspace.ask("kata_before_move", object)
        before = read_run(self._store, run)
        name = before.stage(stage).category
        require_current(before, name)
        if flavors and not workspace.is_agent:
            add_to_plan(workspace, before.id, name, flavors)
            before = read_run(self._store, before.id)
        # Plugins choose before the lock is taken, since they may be slow.
        is_to_choose = flavors or not before.stages[name].selected_flavors
        chosen = select_flavors(workspace, before, name, flavors) if is_to_choose else []
        with edit_run(workspace, before.id) as editor:
            require_current(editor, name)
            selected = editor.stages[name].selected_flavors
            prepare(workspace, editor)
            editor.begin_stage(name, mode)
            private_folder(self._store.files, "scratch")
            for flavor in chosen if flavors or not selected else ():
                if flavor.name not in selected:
                    steps = [(listed.step_name, listed.step_type) for listed in flavor.steps]
                    editor.emit("flavor-selected", stage=name, flavor=flavor.name, steps=steps)
                    self._store.output_dir(editor.id, name, flavor.name).mkdir(parents=True, exist_ok=True)
        return self._result(editor, name)

    @replayable(StageResult)
    def complete(
        self,
        run: str,
        *,
        stage: str | None = None,
        synthesis: Path | str | None = None,
        force: bool = False,
        reason: str | None = None,
    ) -> StageResult:
        """Finish a stage whose flavors are done, with a `synthesis` file or one that was written in place.

        If that ends the run, its commands must pass on the tree as it now is. `force` passes only that last check.
        """
        workspace, files = self._workspace, self._store.files
        force_reason = bypass_reason(workspace, run, "force", reason) if force else None
        copy = staged_copy(files, workspace.cwd / synthesis, workspace.work_dir) if synthesis else nullcontext()
        with copy as staged:

            def close(editor: RunEditor, name: StageName, tree: str | None) -> None:
                state, file = editor.stages[name], editor.folder.folder(name) / SYNTHESIS
                if staged and staged.exists():
                    keep_as(files, editor.change, staged, file)
                elif synthesis or (editor.folder.synthesis(name) and state.status not in FINISHED):
                    # It was written in place, or its staged copy was removed while the last check ran.
                    with staged_copy(files, workspace.cwd / (synthesis or file), workspace.work_dir) as copied:
                        keep_as(files, editor.change, copied, file)
                path = editor.folder.stored_path(file) if editor.folder.synthesis(name) else None
                if state.status not in FINISHED:
                    editor.emit("stage-completed", stage=name, tree=tree, file=path)
                elif path and not state.synthesis_artifact:
                    editor.emit("synthesis-recorded", stage=name, file=path)
                editor.end_if_finished(tree)

            return self._end(run, stage, ("stage", "complete", stage), self._require_work_done, close, force_reason)

    @replayable(StageResult)
    def skip(self, run: str, *, reason: str, stage: str | None = None) -> StageResult:
        """Drop the current stage or a later one. It is recorded as a bypass. A run that does nothing fails."""
        reason = bypass_reason(self._workspace, run, "skip", reason)

        def close(editor: RunEditor, name: StageName, tree: str | None) -> None:
            if editor.stages[name].status == "completed":
                raise KataError(f"The {name} stage is complete, so there is nothing to skip.")
            if editor.stages[name].status != "skipped":
                editor.bypass(editor.permit(kind="stage-skip", stage_category=name, reason=reason))
                editor.end_if_finished(tree)

        return self._end(run, stage, ("stage", "skip", stage), self._require_may_skip, close, None)

    def _end(
        self,
        run: str,
        stage: str | None,
        request: object,
        require: Callable[[RunState, StageName], None],
        close: Callable[[RunEditor, StageName, str | None], None],
        force_reason: str | None,
    ) -> StageResult:
        """Close a stage, if `require` lets it and, should it be the run's last, the last check passes."""
        workspace = self._workspace
        workspace.ask("kata_before_move", object)
        with edit_run(workspace, run, request) as before:
            name = before.stage(stage).category
            if before.stages[name].status in FINISHED:
                close(before, name, None)
                return before.change.reply(self._result(before, name))
            require(before, name)
            work_dir = prepare(workspace, before)
            for gate in before.fold.rejected:
                if (gate["stage"], gate.get("scope")) == (name, "stage"):
                    before.hold(PendingGate.build(**gate | {"stage": None}), name)
        require_no_waiting_gate(before, name)

        # Checks may take minutes, so no lock is held, and afterwards the run is read again.
        is_last = _ends_run(before, name)
        tree = tree_id(workspace, work_dir) if is_last or before.kind(name) == "build" else None
        result = last_check(workspace, before, work_dir, tree) if is_last else None
        with edit_run(workspace, before.id, request) as editor:
            refusal = None
            if editor.stages[name].status not in FINISHED:
                require_same_round(editor, before)
                require(editor, name)
                if _ends_run(editor, name) and result is None:
                    raise Blocked(
                        "Another command changed the run while this one was checking it.",
                        "Repeat the command.",
                        code="out-of-order",
                    )
                refusal = store_last_check(workspace, editor, name, result, work_dir, force_reason) if result else None
            if refusal is None:
                close(editor, name, tree)
                return editor.change.reply(self._result(editor, name))
        raise refusal

    @replayable(FlavorState)
    def skip_flavor(self, run: str, *, reason: str, flavor: str | None = None, stage: str | None = None) -> FlavorState:
        """Drop a flavor of the current stage. It is recorded as a bypass."""
        workspace = self._workspace
        reason = bypass_reason(workspace, run, "skip", reason)
        workspace.ask("kata_before_move", object)
        with edit_run(workspace, run, ("flavor", "skip", stage, flavor)) as editor:
            name = editor.stage(stage).category
            state = editor.choose_flavor(name, flavor)
            if state.status != "skipped":
                require_current(editor, name)
                require_no_waiting_gate(editor, name)
                self._require_no_approval_dropped(editor, name, [state])
                left = [f"step {step.label}" for step in state.steps if step.status not in FINISHED]
                editor.bypass(
                    editor.permit(kind="flavor-skip", stage_category=name, flavor=state.name, reason=reason, unmet=left)
                )
            return editor.change.reply(editor.flavor(name, state.name))

    def _require_may_skip(self, state: RunState, stage: StageName) -> None:
        require_current(state, state.current or stage)
        require_no_waiting_gate(state, stage)
        self._require_no_approval_dropped(state, stage, state.flavors(stage))

    def _require_no_approval_dropped(self, state: RunState, stage: StageName, flavors: list[FlavorState]) -> None:
        """Refuse an agent's skip of these flavors, or of those that the stage would take, if it drops an approval."""
        if not self._workspace.is_agent:
            return
        plan = plan_of(self._workspace, state)
        left = [ref for ref in state.steps() if ref.flavor in flavors and ref.flavor.open_step is not None]
        names = [
            ref.step.label
            for ref in left
            if ref.step.status not in FINISHED and lacks_approval(state, plan, ref, *SIDES)
        ]
        if not flavors:
            with suppress(NotFound):  # The stage has no flavor to take.
                names = [
                    one.name for one in select_flavors(self._workspace, state, stage, []) if has_approval(plan, one)
                ]
        if names:
            raise Blocked(
                f"That would drop the approval of {names[0]}, and KATA_RUN is set.",
                f"Do the step, or say why it should be skipped with `kata ask {state.id} TEXT`.",
                code="human-required",
            )

    def _result(self, state: RunState, stage: StageName) -> StageResult:
        sequence, own = state.run.stage_sequence, state.stages[stage]
        later = [other for other in sequence[sequence.index(stage) + 1 :] if state.stages[other].status != "skipped"]
        notices = [f"The run has failed. {state.run.failure_reason}"] if state.run.status == "failed" else None
        return StageResult(
            run_id=state.id,
            stage=stage,
            status=own.status,
            selected_flavors=own.selected_flavors,
            execution_mode=own.execution_mode,
            next_stage=later[0] if later else None,
            work_dir=str(known_tree(self._workspace, state)),
            notices=notices,
        )

    def _require_work_done(self, state: RunState, stage: StageName) -> None:
        require_current(state, stage)
        require_no_waiting_gate(state, stage)
        flavors = state.flavors(stage)
        if not flavors:
            raise Blocked(f"The {stage} stage has not been started.", f"Run `kata stage start {state.id}`.")
        unmet = [f"Flavor {flavor.name} is not finished." for flavor in flavors if flavor.open_step is not None]
        for name, output in missing_syntheses(plan_of(self._workspace, state), state, stage).items():
            unmet.append(f"Flavor {name} has not recorded its synthesis artifact, {output.name}.")
        if unmet:
            raise Blocked(
                f"The {stage} stage is not done:" + "".join(f"\n  - {line}" for line in unmet),
                f"See `kata step next {state.id}`.",
                code="stage-unfinished",
                unmet=[{"type": "flavor-finished", "status": "unmet", "detail": line} for line in unmet],
            )


def _ends_run(state: RunState, stage: StageName) -> bool:
    sequence = state.run.stage_sequence
    left = sequence[sequence.index(state.current or stage) :]
    return all(other == stage or state.stages[other].status in FINISHED for other in left)
