"""`project.stages`: start, complete and skip stages and their flavors."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from kata.contexts.selection import SelectionContext
from kata.engine.run.editor import edit_run
from kata.engine.run.outputs import missing_syntheses
from kata.engine.run.rules import require_current, require_no_waiting_gate, stated_reason
from kata.engine.run.state import RunState, read_run
from kata.engine.workspace import ProjectAPI
from kata.errors import Blocked, InvalidInput, KataError, NotFound, unknown
from kata.models.base import Model, StageName
from kata.models.definitions import Flavor
from kata.models.frozen import frozen
from kata.models.run import FINISHED, FlavorState, Run, Status
from kata.store.copies import keep_as, staged_copy
from kata.store.locks import private_folder
from kata.store.replay import replayable
from kata.store.runs import SYNTHESIS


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


class Stages(ProjectAPI):
    """`stage` defaults to the run's current one."""

    def start(
        self, run: str, *, stage: str | None = None, flavors: Sequence[str] = (), mode: str | None = None
    ) -> StageResult:
        """Start the next stage, or add flavors to it. With none named, the selection hook chooses."""
        before = read_run(self._store, run)
        name = before.stage(stage).category
        require_current(before, name)
        # Plugins choose before the lock is taken: they may be slow.
        named = [flavor.strip() for flavor in flavors]
        is_started = bool(before.stages[name].selected_flavors)
        chosen = self._select_flavors(before.run, name, named) if named or not is_started else []
        with edit_run(self._workspace, before.id) as editor:
            require_current(editor, name)
            if editor.stages[name].selected_flavors and not named:
                chosen = []
            editor.start_stage(name, chosen, mode)
            private_folder(self._store.files, "scratch")
            for flavor in chosen:
                self._store.output_dir(editor.id, name, flavor.name).mkdir(parents=True, exist_ok=True)
        return _result(editor, name)

    @replayable(StageResult)
    def complete(self, run: str, *, stage: str | None = None, synthesis: Path | str | None = None) -> StageResult:
        """Finish a stage whose flavors are done, with a `synthesis` file or one that was written in place."""
        workspace, files = self._workspace, self._store.files
        copy = staged_copy(files, workspace.cwd / synthesis, workspace.work_dir) if synthesis else nullcontext()
        with copy as staged, edit_run(workspace, run, ("stage", "complete", stage)) as editor:
            state = editor.stage(stage)
            name = state.category
            is_open = state.status not in FINISHED
            if is_open:
                self._require_work_done(editor, name)
            if staged:
                keep_as(files, editor.change, staged, editor.folder.folder(name) / SYNTHESIS)
            editor.note_synthesis(name)
            if is_open:
                editor.complete_stage(name)
            else:
                editor.follow_stages()  # A merge or another tool may have left `run.json` behind.
            return editor.reply(_result(editor, name))

    @replayable(StageResult)
    def skip(self, run: str, *, reason: str, stage: str | None = None) -> StageResult:
        """Drop the current stage or a later one. It is recorded as a bypass."""
        reason = self._skip_reason(reason)
        with edit_run(self._workspace, run, ("stage", "skip", stage)) as editor:
            state = editor.stage(stage)
            name = state.category
            if state.status == "completed":
                raise KataError(f"The {name} stage is complete, so there is nothing to skip.")
            if state.status != "skipped":
                require_current(editor, editor.current or name)
                require_no_waiting_gate(editor, name)
                editor.skip_stage(name, reason)
            return editor.reply(_result(editor, name))

    @replayable(FlavorState)
    def skip_flavor(self, run: str, *, reason: str, flavor: str | None = None, stage: str | None = None) -> FlavorState:
        """Drop a flavor of the current stage. It is recorded as a bypass."""
        reason = self._skip_reason(reason)
        with edit_run(self._workspace, run, ("flavor", "skip", stage, flavor)) as editor:
            name = editor.stage(stage).category
            state = _flavor_to_skip(editor, name, flavor)
            if state.status == "skipped":
                return state
            require_current(editor, name)
            require_no_waiting_gate(editor, name)
            return editor.reply(editor.skip_flavor(state, reason))

    def _skip_reason(self, reason: str) -> str:
        if not self._workspace.config.gates.allow_skip:
            raise KataError("This project does not allow skipping.", "See `gates.allowSkip`.", code="skip-disabled")
        return stated_reason(reason, "Skipping")

    def _select_flavors(self, run: Run, stage: StageName, named: list[str]) -> list[Flavor]:
        """The `named` flavors, or else those that a plugin chooses. The run's kata may restrict either."""
        definitions = self._store.definitions
        kata = definitions.kata(run.kata_pattern) if run.kata_pattern else None
        hint = (kata.flavor_hints or {}).get(stage) if kata else None
        if not named:
            available = frozen(definitions.flavors(stage))
            context = SelectionContext(run=frozen(run), stage=stage, available=available, hint=frozen(hint))
            named = self._workspace.host.select_flavors(context) or []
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


def _flavor_to_skip(state: RunState, stage: StageName, flavor: str | None) -> FlavorState:
    try:
        return state.choose_flavor(stage, flavor)
    except NotFound:
        # A selected flavor whose definition is gone can still be dropped.
        if flavor is None or flavor not in state.stages[stage].selected_flavors:
            raise
        return FlavorState(name=flavor, stage_category=stage)


def _result(state: RunState, stage: StageName) -> StageResult:
    sequence, own = state.run.stage_sequence, state.stages[stage]
    later = [other for other in sequence[sequence.index(stage) + 1 :] if state.stages[other].status != "skipped"]
    return StageResult(
        run_id=state.id,
        stage=stage,
        status=own.status,
        selected_flavors=own.selected_flavors,
        execution_mode=own.execution_mode,
        next_stage=later[0] if later else None,
    )
