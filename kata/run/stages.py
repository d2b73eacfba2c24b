"""`project.stages`: start, complete and skip stages and their flavors."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

from kata.contexts.selection import SelectionContext
from kata.errors import Blocked, InvalidInput, KataError, NotFound, nearest, unknown
from kata.git import Git
from kata.models.base import Model, StageName
from kata.models.definitions import Flavor, FlavorHint
from kata.models.frozen import frozen
from kata.models.run import FINISHED, FlavorState, PendingGate, Run, Status
from kata.run.changes import bypass_reason, keep_run, require_kept_flavor, state_to_select, with_kept_steps
from kata.run.editor import RunEditor, edit_run
from kata.run.gates import StepGates
from kata.run.method_edits import require_method_unedited
from kata.run.outputs import missing_syntheses
from kata.run.rules import changed_nothing, require_current, require_no_waiting_gate, require_same_round
from kata.run.state import RunState, StepRef, read_run
from kata.run.trees import known_tree, tree_to_check
from kata.run.verify import LastCheck
from kata.store.copies import keep_as, staged_copy
from kata.store.locks import private_folder
from kata.store.replay import replayable
from kata.store.runs import SYNTHESIS
from kata.store.state import Store
from kata.workspace import ProjectAPI, Workspace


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
    #: What did not block but should be known, such as a build that changed nothing.
    notices: list[str] | None = None


class Stages(ProjectAPI):
    """`stage` defaults to the run's current one."""

    def start(
        self, run: str, *, stage: str | None = None, flavors: Sequence[str] = (), mode: str | None = None
    ) -> StageResult:
        """Start the next stage, or add flavors to it. With none named, the selection hook chooses."""
        workspace = self._workspace
        require_method_unedited(workspace)
        before = read_run(self._store, run)
        name = before.stage(stage).category
        require_current(before, name)
        # Plugins choose before the lock is taken: they may be slow.
        named = [flavor.strip() for flavor in flavors]
        is_started = bool(before.stages[name].selected_flavors)
        chosen = _select_flavors(workspace, before.run, name, named) if named or not is_started else []
        for flavor in chosen:
            _require_known_overrides(self._store, flavor)
        is_persons_choice = bool(named) and not workspace.is_agent
        if not is_started and not is_persons_choice and not _is_hinted(self._store, before.run, name, chosen):
            require_kept_flavor(workspace, before, name, chosen)
        work_dir = tree_to_check(workspace, before)
        with edit_run(workspace, before.id) as editor:
            require_current(editor, name)
            selected = editor.stages[name].selected_flavors
            added = [flavor for flavor in chosen if flavor.name not in selected] if named or not selected else []
            stored = {flavor.name: editor.folder.flavor(name, flavor.name) for flavor in added}
            keep_run(workspace, editor, work_dir)
            editor.start_stage(
                name, [stored[one.name] or state_to_select(workspace, editor, one) for one in added], mode
            )
            private_folder(self._store.files, "scratch")
            for flavor in added:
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
                if staged:
                    keep_as(files, editor.change, staged, editor.folder.folder(name) / SYNTHESIS)
                editor.note_synthesis(name)
                if editor.stages[name].status in FINISHED:
                    editor.follow_stages()  # A merge or another tool may have left `run.json` behind.
                else:
                    editor.complete_stage(name, tree)

            return self._end(run, stage, ("stage", "complete", stage), self._require_work_done, close, force_reason)

    @replayable(StageResult)
    def skip(self, run: str, *, reason: str, stage: str | None = None) -> StageResult:
        """Drop the current stage or a later one. It is recorded as a bypass. A run that does nothing fails."""
        reason = bypass_reason(self._workspace, run, "skip", reason)

        def close(editor: RunEditor, name: StageName, tree: str | None) -> None:
            if editor.stages[name].status == "completed":
                raise KataError(f"The {name} stage is complete, so there is nothing to skip.")
            if editor.stages[name].status != "skipped":
                editor.skip_stage(name, reason, tree)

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
        require_method_unedited(workspace)
        with edit_run(workspace, run, request) as before:
            name = before.stage(stage).category
            if before.stages[name].status in FINISHED:
                close(before, name, None)
                return before.reply(self._result(before, name))
            require(before, name)
            for (where, _), gate in before.ledger.owed_gates.items():
                if where == name:
                    before.raise_gate(name, PendingGate.build(**gate))
        require_no_waiting_gate(before, name)

        # Commands may take minutes, so no lock is held, and afterwards everything is read again.
        work_dir = tree_to_check(workspace, before)
        is_last = _ends_run(before, name)
        tree = Git(work_dir).tree_id() if is_last or before.kind(name) == "build" else None
        last_check = LastCheck(workspace, before, work_dir, tree) if is_last else None

        with edit_run(workspace, before.id, request) as editor:
            refusal = None
            if editor.stages[name].status not in FINISHED:
                require_same_round(editor, before)
                require(editor, name)
                if _ends_run(editor, name) and last_check is None:
                    raise Blocked("The run was moved meanwhile.", "Repeat the command.", code="out-of-order")
                keep_run(workspace, editor, work_dir)
                refusal = last_check.store(editor, name, force_reason) if last_check else None
            if refusal is None:
                close(editor, name, tree)
                return editor.reply(self._result(editor, name))
        raise refusal

    @replayable(FlavorState)
    def skip_flavor(self, run: str, *, reason: str, flavor: str | None = None, stage: str | None = None) -> FlavorState:
        """Drop a flavor of the current stage. It is recorded as a bypass."""
        workspace = self._workspace
        reason = bypass_reason(workspace, run, "skip", reason)
        require_method_unedited(workspace)
        with edit_run(workspace, run, ("flavor", "skip", stage, flavor)) as editor:
            name = editor.stage(stage).category
            state = _flavor_to_skip(editor, name, flavor)
            if state.status == "skipped":
                return state
            require_current(editor, name)
            require_no_waiting_gate(editor, name)
            if workspace.is_agent:
                self._require_no_approval_left(editor, [state])
            return editor.reply(editor.skip_flavor(state, reason))

    def _require_may_skip(self, state: RunState, stage: StageName) -> None:
        require_current(state, state.current or stage)
        require_no_waiting_gate(state, stage)
        if self._workspace.is_agent:
            self._require_no_approval_left(state, state.flavors(stage) or would_select(self._workspace, state, stage))

    def _require_no_approval_left(self, state: RunState, flavors: list[FlavorState]) -> None:
        work_dir = known_tree(self._workspace, state)
        for flavor in (flavor for flavor in flavors if flavor.open_step is not None):
            for index in range(flavor.open_step or 0, len(flavor.steps)):
                gates = StepGates(self._workspace, state, StepRef(flavor, index), work_dir)
                if gates.missing_approval("entry", state) or gates.missing_approval("exit", state):
                    raise Blocked(
                        f"That would drop the approval of step {gates.ref.step.label}, and KATA_RUN is set.",
                        f"Do the step, or say why it should be skipped with `kata ask {state.id} TEXT`.",
                        code="human-required",
                    )

    def _result(self, state: RunState, stage: StageName) -> StageResult:
        sequence, own = state.run.stage_sequence, state.stages[stage]
        later = [other for other in sequence[sequence.index(stage) + 1 :] if state.stages[other].status != "skipped"]
        notices = [changed_nothing(stage)] if own.changed_nothing else []
        if state.run.status == "failed":
            notices.append(f"The run has failed. {state.run.failure_reason}")
        return StageResult(
            run_id=state.id,
            stage=stage,
            status=own.status,
            selected_flavors=own.selected_flavors,
            execution_mode=own.execution_mode,
            next_stage=later[0] if later else None,
            work_dir=str(known_tree(self._workspace, state)),
            notices=notices or None,
        )

    def _require_work_done(self, state: RunState, stage: StageName) -> None:
        require_current(state, stage)
        require_no_waiting_gate(state, stage)
        flavors = state.flavors(stage)
        if not flavors:
            raise Blocked(f"The {stage} stage has not been started.", f"Run `kata stage start {state.id}`.")
        unmet = [f"Flavor {flavor.name} is not finished." for flavor in flavors if flavor.open_step is not None]
        for name, output in missing_syntheses(self._store, state, stage).items():
            unmet.append(f"Flavor {name} has not recorded its synthesis artifact, {output.name}.")
        if unmet:
            raise Blocked(
                f"The {stage} stage is not done:" + "".join(f"\n  - {line}" for line in unmet),
                f"See `kata step next {state.id}`.",
                code="stage-unfinished",
                unmet=[{"type": "flavor-finished", "status": "unmet", "detail": line} for line in unmet],
            )


def _is_hinted(store: Store, run: Run, stage: StageName, chosen: list[Flavor]) -> bool:
    """Whether the run's kata recommends these flavors, as a person planned it."""
    hint = _flavor_hint(store, run, stage)
    return hint is not None and all(flavor.name in hint.recommended for flavor in chosen)


def _flavor_hint(store: Store, run: Run, stage: StageName) -> FlavorHint | None:
    kata = store.definitions.kata(run.kata_pattern) if run.kata_pattern else None
    return (kata.flavor_hints or {}).get(stage) if kata else None


def _select_flavors(workspace: Workspace, run: Run, stage: StageName, named: list[str]) -> list[Flavor]:
    """The `named` flavors, or else those that a plugin chooses. The run's kata may restrict either."""
    definitions, hint = workspace.store.definitions, _flavor_hint(workspace.store, run, stage)
    if not named:
        available = frozen(definitions.flavors(stage))
        context = SelectionContext(run=frozen(run), stage=stage, available=available, hint=frozen(hint))
        named = workspace.host.select_flavors(context) or []
    if not named:
        raise NotFound(f"No flavor was chosen for the {stage} stage.", "Name one with --flavor, or define one.")
    chosen = []
    for name in dict.fromkeys(named):
        flavor = definitions.flavor(stage, name)
        if flavor is None:
            raise unknown(f"{stage} flavor", name, (known.name for known in definitions.flavors(stage)))
        if hint and hint.strategy == "restrict" and name not in hint.recommended:
            allowed = ", ".join(hint.recommended)
            raise InvalidInput(f"Kata {run.kata_pattern} does not allow flavor {name}.", f"Choose from: {allowed}.")
        chosen.append(flavor)
    return chosen


def _flavor_to_skip(state: RunState, stage: StageName, flavor: str | None) -> FlavorState:
    try:
        return state.choose_flavor(stage, flavor)
    except NotFound:
        # A selected flavor whose definition is gone can still be dropped.
        if flavor is None or flavor not in state.stages[stage].selected_flavors:
            raise
        return FlavorState(name=flavor, stage_category=stage)


def _ends_run(state: RunState, stage: StageName) -> bool:
    sequence = state.run.stage_sequence
    left = sequence[sequence.index(state.current or stage) :]
    return all(other == stage or state.stages[other].status in FINISHED for other in left)


def _require_known_overrides(store: Store, flavor: Flavor) -> None:
    """An override that names no step would drop, without a word, the approval that it was meant to add."""
    names = [listed.step_name for listed in flavor.steps]
    for key in flavor.overrides or ():
        if key not in names:
            guess = nearest(key, names)
            raise InvalidInput(
                f"Flavor {flavor.name} has `overrides` for '{key}', which is not one of its steps.",
                (f"Did you mean '{guess}'? " if guess else "") + f"Correct it in {store.definitions.flavors_dir}.",
            )


def would_select(workspace: Workspace, state: RunState, stage: StageName) -> list[FlavorState]:
    """The flavors that the stage would start with."""
    try:
        return [with_kept_steps(state, flavor) for flavor in _select_flavors(workspace, state.run, stage, [])]
    except NotFound:
        return []
