"""`project.stages`: start, complete and skip stages and their flavors."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from kata.engine.lookup import find_run
from kata.engine.run.outputs import missing_syntheses
from kata.engine.run.rules import (
    begun,
    record_bypass,
    require_current,
    require_no_waiting_gate,
    save_run,
    stated_reason,
)
from kata.engine.run.selection import select_flavors
from kata.engine.run.state import RunState, fresh_state
from kata.engine.workspace import ProjectAPI
from kata.errors import Blocked, KataError, NotFound
from kata.models.base import Model, StageCategory, now
from kata.models.run import FINISHED, FlavorState, StageState, Status
from kata.store.copies import keep_as, staged_copy
from kata.store.locks import private_folder
from kata.store.runs import SYNTHESIS
from kata.store.transaction import Transaction


class StageResult(Model):
    __keeps_null__ = ("next_stage",)

    run_id: str
    stage: StageCategory
    status: Status
    selected_flavors: list[str]
    execution_mode: str | None = None
    next_stage: StageCategory | None = None


class Stages(ProjectAPI):
    def start(
        self, run: str, *, stage: str | None = None, flavors: Sequence[str] = (), mode: str | None = None
    ) -> StageResult:
        """Start the next stage, or add flavors to it. With none named, the selection hook chooses."""
        folder = find_run(self._store, run)
        position = RunState(self._store, folder)
        category = position.stage(stage).category
        require_current(position, category)
        # Plugins choose before the lock is taken: they may be slow.
        named = [name.strip() for name in flavors]
        is_started = bool(position.stages[category].selected_flavors)
        chosen = select_flavors(self._workspace, position.run, category, named) if named or not is_started else []
        with self._store.change(folder.id) as change:
            position = RunState(self._store, folder)
            require_current(position, category)
            state = position.stages[category]
            if state.selected_flavors and not named:
                chosen = []
            added = [flavor for flavor in chosen if flavor.name not in state.selected_flavors]
            private_folder(self._store.files, "scratch")
            for flavor in added:
                position.save_flavor(change, folder.flavor(category, flavor.name) or fresh_state(flavor))
                self._store.output_dir(folder.id, category, flavor.name).mkdir(parents=True, exist_ok=True)
            state = begun(state).replace(
                selected_flavors=[*state.selected_flavors, *(flavor.name for flavor in added)],
                execution_mode=mode or state.execution_mode or "parallel",
            )
            position.save_stage(change, state)
            save_run(position, change)
        return _result(position, state)

    def complete(self, run: str, *, stage: str | None = None, synthesis: Path | str | None = None) -> StageResult:
        """Finish a stage whose flavors are done, with a `synthesis` file or one that was written in place."""
        folder, files = find_run(self._store, run), self._store.files
        workspace = self._workspace
        copy = staged_copy(files, workspace.cwd / synthesis, workspace.work_dir) if synthesis else nullcontext()
        with copy as staged, self._store.change(folder.id, ("stage", "complete", stage)) as change:
            position = RunState(self._store, folder)
            if change.interrupted_reply:
                return StageResult.model_validate(change.interrupted_reply)
            state = position.stage(stage)
            if state.status not in FINISHED:
                self._require_work_done(position, state.category)
                state = state.replace(status="completed", completed_at=now())
            place = folder.folder(state.category) / SYNTHESIS
            if staged:
                keep_as(files, change, staged, place)
            if folder.synthesis(state.category):
                state = state.replace(synthesis_artifact=folder.stored_path(place))
            return _close(position, change, state)

    def skip(self, run: str, *, reason: str, stage: str | None = None) -> StageResult:
        """Drop the current stage or a later one. It is recorded as a bypass."""
        reason = self._may_skip(reason)
        folder = find_run(self._store, run)
        with self._store.change(folder.id, ("stage", "skip", stage)) as change:
            position = RunState(self._store, folder)
            if change.interrupted_reply:
                return StageResult.model_validate(change.interrupted_reply)
            state = position.stage(stage)
            if state.status == "skipped":
                return _result(position, state)
            if state.status == "completed":
                raise KataError(f"The {state.category} stage is complete, so there is nothing to skip.")
            require_current(position, position.current or state.category)
            require_no_waiting_gate(position, state.category)
            record_bypass(position, change, kind="stage-skip", stage_category=state.category, reason=reason)
            return _close(position, change, state.replace(status="skipped", completed_at=now()))

    def skip_flavor(self, run: str, *, reason: str, flavor: str | None = None, stage: str | None = None) -> FlavorState:
        """Drop a flavor of the current stage. It is recorded as a bypass."""
        reason = self._may_skip(reason)
        folder = find_run(self._store, run)
        with self._store.change(folder.id, ("flavor", "skip", stage, flavor)) as change:
            position = RunState(self._store, folder)
            if change.interrupted_reply:
                return FlavorState.model_validate(change.interrupted_reply)
            category = position.stage(stage).category
            try:
                state = position.choose_flavor(category, flavor)
            except NotFound:
                # A selected flavor whose definition is gone can still be dropped.
                if flavor is None or flavor not in position.stages[category].selected_flavors:
                    raise
                state = FlavorState(name=flavor, stage_category=category)
            if state.status == "skipped":
                return state
            require_current(position, category)
            require_no_waiting_gate(position, category)
            left = [f"step {step.label}" for step in state.steps if step.status not in FINISHED]
            where = {"stage_category": category, "flavor": state.name}
            record_bypass(position, change, kind="flavor-skip", reason=reason, unmet=left, **where)
            change.reply = state = state.replace(status="skipped", current_step=None)
            position.save_flavor(change, state)
        return state

    def _may_skip(self, reason: str) -> str:
        if not self._workspace.config.gates.allow_skip:
            raise KataError("This project does not allow skipping.", "See `gates.allowSkip`.", code="skip-disabled")
        return stated_reason(reason, "Skipping")

    def _require_work_done(self, position: RunState, stage: StageCategory) -> None:
        run_id = position.run.id
        require_current(position, stage)
        require_no_waiting_gate(position, stage)
        if not (flavors := position.flavors(stage)):
            raise Blocked(f"The {stage} stage has not been started.", f"Run `kata stage start {run_id}`.")
        unmet = [f"Flavor {flavor.name} is not finished." for flavor in flavors if flavor.open_step is not None]
        for name, output in missing_syntheses(self._store, position, stage).items():
            unmet.append(f"Flavor {name} has not recorded its synthesis artifact, {output.name}.")
        if unmet:
            raise Blocked(
                f"The {stage} stage is not done:" + "".join(f"\n  - {line}" for line in unmet),
                f"See `kata step next {run_id}`.",
                code="stage-unfinished",
                unmet=[{"type": "flavor-finished", "status": "unmet", "detail": line} for line in unmet],
            )


def _close(position: RunState, change: Transaction, state: StageState) -> StageResult:
    position.save_stage(change, state)
    save_run(position, change)
    change.reply = result = _result(position, state)
    return result


def _result(position: RunState, state: StageState) -> StageResult:
    sequence = position.run.stage_sequence
    later = (
        stage for stage in sequence[sequence.index(state.category) + 1 :] if position.stages[stage].status != "skipped"
    )
    return StageResult(
        run_id=position.run.id,
        stage=state.category,
        status=state.status,
        selected_flavors=state.selected_flavors,
        execution_mode=state.execution_mode,
        next_stage=next(later, None),
    )
